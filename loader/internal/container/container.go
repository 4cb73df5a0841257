// Package container reaches the files of a rootless container. Its FUSE mounts admit only their own user namespace or
// their own user, and not even root. Others may read a descriptor from there, but can neither open nor stat one.
package container

import (
	"cmp"
	"errors"
	"hash/crc64"
	"io"
	"math"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

// Readable returns the file itself or, if its status is withheld, a copy in memory that the caller closes too. The
// copy's time of modification is the content's checksum.
func Readable(file *os.File) (*os.File, error) {
	if _, err := file.Stat(); !errors.Is(err, unix.EACCES) {
		return file, nil
	}
	copied, err := linux.MemoryFile("copy")
	if err != nil {
		return nil, err
	}
	sum := crc64.New(crc64.MakeTable(crc64.ECMA))
	_, err = io.Copy(io.MultiWriter(copied, sum), io.NewSectionReader(file, 0, math.MaxInt64))
	stamp := time.Unix(0, int64(sum.Sum64()>>2))
	if err := cmp.Or(err, os.Chtimes(linux.PathOf(copied), stamp, stamp)); err != nil {
		return nil, errors.Join(err, copied.Close())
	}
	return copied, nil
}

// An openRequest says which file a child is to open, and holds the result. Parent and child share its memory.
type openRequest struct {
	// The child joins the namespace, unless that is -1, and otherwise takes the ids.
	namespace, user, group int
	path                   [unix.PathMax]byte
	// descriptor is the number under which the child leaves the file.
	descriptor int
	stat       syscall.Stat_t
	isOpen     bool
}

// Open is linux.OpenRegular for a file that a process has, given that process's folder in /proc. If it must, it opens
// the file as the process's container would, and the result is then for Readable.
func Open(process, path string) (*os.File, *syscall.Stat_t, error) {
	if file, stat, err := linux.OpenRegular(path); !errors.Is(err, unix.EACCES) {
		return file, stat, err
	}
	var owner unix.Stat_t
	if unix.Stat(process, &owner) != nil || len(path) >= unix.PathMax {
		return nil, nil, unix.EACCES
	}
	namespace, err := os.Open(process + "/ns/user")
	if err != nil {
		return nil, nil, unix.EACCES
	}
	defer namespace.Close()
	memory, err := unix.Mmap(-1, 0, int(unsafe.Sizeof(openRequest{})), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, nil, unix.EACCES
	}
	defer unix.Munmap(memory) //nolint:errcheck // It was mapped.
	r := (*openRequest)(unsafe.Pointer(&memory[0]))
	if r.descriptor, err = unix.FcntlInt(namespace.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return nil, nil, unix.EACCES
	}
	copy(r.path[:], path)
	r.user, r.group = int(owner.Uid), int(owner.Gid)
	for _, r.namespace = range []int{int(namespace.Fd()), -1} {
		if r.runInChild(); r.isOpen {
			return os.NewFile(uintptr(r.descriptor), path), new(r.stat), nil
		}
	}
	_ = unix.Close(r.descriptor) // It is only a placeholder.
	return nil, nil, unix.EACCES
}

// runInChild needs a process of its own, as one with several threads cannot join a user namespace.
func (r *openRequest) runInChild() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The child has no Go runtime with which to handle a signal.
	var all, usual unix.Sigset_t
	all.Val[0] = math.MaxUint64
	if unix.PthreadSigmask(unix.SIG_SETMASK, &all, &usual) != nil {
		return
	}
	child := r.fork()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &usual, nil) // It worked before.
	for err := error(unix.EINTR); child > 0 && errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(child, nil, unix.WALL, nil)
	}
}

// fork returns only in the parent. The child shares its descriptors, and must neither allocate nor grow its stack.
//
//go:nosplit
//go:norace
func (r *openRequest) fork() (child int) {
	pid, _, failure := syscall.RawSyscall6(unix.SYS_CLONE, unix.CLONE_FILES, 0, 0, 0, 0, 0)
	if failure != 0 {
		return 0
	} else if pid != 0 {
		return int(pid)
	}
	// What is refused here shows when the file is opened.
	if user, group := uintptr(r.user), uintptr(r.group); r.namespace >= 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_SETNS, uintptr(r.namespace), unix.CLONE_NEWUSER, 0, 0, 0, 0)
	} else {
		_, _, _ = syscall.RawSyscall6(unix.SYS_SETRESGID, group, group, group, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_SETRESUID, user, user, user, 0, 0, 0)
	}
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	path, stat := uintptr(unsafe.Pointer(&r.path)), uintptr(unsafe.Pointer(&r.stat))
	// The path is absolute. Looking comes first, as opening a device can act on it.
	if _, _, failure = syscall.RawSyscall6(unix.SYS_NEWFSTATAT, 0, path, stat, 0, 0, 0); failure == 0 &&
		r.stat.Mode&unix.S_IFMT == unix.S_IFREG {
		if file, _, failure := syscall.RawSyscall6(unix.SYS_OPENAT, 0, path, flags, 0, 0, 0); failure == 0 {
			_, _, failure = syscall.RawSyscall6(unix.SYS_DUP3, file, uintptr(r.descriptor), unix.O_CLOEXEC, 0, 0, 0)
			_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, file, 0, 0, 0, 0, 0)
			r.isOpen = failure == 0
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT, 0, 0, 0, 0, 0, 0)
	}
}
