package output

import (
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An allowance is the bytes that a disk or a quota has in all, and has left. It is no limit if its total is 0.
type allowance struct{ total, left int64 }

// keepsReserve is true if writing so many bytes leaves a tenth free, or 1 GiB, and in any case the least bytes.
func (a allowance) keepsReserve(bytes, least int64) bool {
	return a.total == 0 || a.left-bytes >= max(min(a.total/10, 1<<30), least)
}

// HasRoom says whether the disk of an open file, and the user's quotas there, can take more bytes and still keep a
// reserve for the job.
func HasRoom(file *os.File, bytes int64) bool { return hasRoom(int(file.Fd()), bytes, 0) }

// HasRoomToSpare is like HasRoom, but also refuses a small disk. It is for data that could go elsewhere.
func (t Target) HasRoomToSpare(bytes int64) bool {
	folder, err := unix.Open(filepath.Dir(t.Path), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return true // Writing will say what is wrong.
	}
	defer unix.Close(folder)
	return hasRoom(folder, bytes, 64<<20)
}

// hasRoom leaves the quota of a project to statfs, which shows that in place of the disk.
func hasRoom(descriptor int, bytes, least int64) bool {
	const userQuota, groupQuota = 0, 1
	var disk unix.Statfs_t
	var stat unix.Stat_t
	if unix.Fstatfs(descriptor, &disk) != nil || unix.Fstat(descriptor, &stat) != nil {
		return true
	}
	// These calls change nothing, and return the ids that own this thread's new files.
	user, _ := unix.SetfsuidRetUid(-1)
	group, _ := unix.SetfsgidRetGid(-1)
	if stat.Mode&unix.S_IFMT == unix.S_IFREG || stat.Mode&unix.S_ISGID != 0 {
		group = int(stat.Gid)
	}
	return allowance{int64(disk.Blocks) * disk.Bsize, int64(disk.Bavail) * disk.Bsize}.keepsReserve(bytes, least) &&
		readQuota(descriptor, userQuota, user).allowance().keepsReserve(bytes, least) &&
		readQuota(descriptor, groupQuota, group).allowance().keepsReserve(bytes, least)
}

// A quota is the kernel's struct if_dqblk. Its limits count blocks of 1 KiB, and are 0 if they are not set.
type quota struct {
	hardLimit, softLimit, usedBytes int64
	_                               [6]uint64
}

// readQuota gives no limits where the file system has none, or does not tell the kernel of them.
func readQuota(descriptor, kind, id int) (q quota) {
	const getQuota = 0x800007 << 8
	_, _, _ = unix.Syscall6(unix.SYS_QUOTACTL_FD, uintptr(descriptor), uintptr(getQuota|kind), uintptr(id),
		uintptr(unsafe.Pointer(&q)), 0, 0)
	return q
}

// allowance goes by the soft limit if there is one, as that becomes hard once its grace has run out.
func (q quota) allowance() allowance {
	limit := q.hardLimit
	if q.softLimit > 0 && (limit == 0 || q.softLimit < limit) {
		limit = q.softLimit
	}
	return allowance{limit << 10, limit<<10 - q.usedBytes}
}
