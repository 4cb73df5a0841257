// Package linux holds the uses of files, sockets and processes that the standard library lacks, and that several
// parts of iotrace need.
package linux

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// PathOf names an open file, even one that has been deleted.
func PathOf(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

// ErrNotRegular is for devices, pipes and folders.
var ErrNotRegular = errors.New("it is not a regular file")

// OpenRegular opens a file for reading. It looks first, as opening a device can act on it, and a pipe can block.
// Its errors do not name the file.
func OpenRegular(path string) (*os.File, *syscall.Stat_t, error) {
	place, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	defer place.Close()
	stat := new(syscall.Stat_t)
	if err := syscall.Fstat(int(place.Fd()), stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, nil, cmp.Or(err, ErrNotRegular)
	}
	// Nor may another process's lease make it wait.
	file, err := os.OpenFile(PathOf(place), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	_ = syscall.Fstat(int(file.Fd()), stat) // NFS renews a file's status only when it is opened.
	return file, stat, nil
}

// MemoryFile returns an empty file that lies in no folder, and can be sealed.
func MemoryFile(name string) (*os.File, error) {
	descriptor, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(descriptor), name), nil
}

// Fields holds the lines of a file such as /proc/meminfo, by their first word without its colon.
type Fields map[string]string

// ReadFields gives none for a file that cannot be read, as that of a process that has ended.
func ReadFields(path string) Fields {
	text, _ := os.ReadFile(path)
	fields := Fields{}
	for line := range strings.Lines(string(text)) {
		if end := strings.IndexAny(line, ": "); end > 0 {
			fields[line[:end]] = strings.TrimSpace(line[end+1:])
		}
	}
	return fields
}

// Number leaves out the unit kB. It is 0 for a missing field.
func (f Fields) Number(name string) int64 {
	number, _ := strconv.ParseInt(strings.TrimSuffix(f[name], " kB"), 10, 64)
	return number
}

// HasSignal reads a field of a process's status that is a set of signals.
func (f Fields) HasSignal(name string, signal unix.Signal) bool {
	set, _ := strconv.ParseUint(f[name], 16, 64)
	return set&(1<<(signal-1)) != 0
}
