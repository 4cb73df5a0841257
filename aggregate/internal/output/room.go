package output

import (
	"os"

	"golang.org/x/sys/unix"
)

// HasRoom says whether a file's disk can take more bytes and still keep a
// reserve for the job: a tenth of the disk, or 1 GiB if that is less.
func HasRoom(file *os.File, bytes int64) bool {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &disk) != nil || disk.Blocks == 0 {
		return true
	}
	reserve := min(int64(disk.Blocks)*disk.Bsize/10, 1<<30)
	return int64(disk.Bavail)*disk.Bsize-bytes >= reserve
}
