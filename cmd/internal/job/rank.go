package job

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Become replaces this process by a command, and returns only if that fails.
func Become(path string, command, env []string) error {
	keepIgnoredSignals()
	err := syscall.Exec(path, command, env)
	if errors.Is(err, unix.ENOEXEC) {
		err = syscall.Exec("/bin/sh", slices.Concat([]string{"sh", path}, command[1:]), env)
	}
	return &StartError{command[0], err}
}

// HasAncestor tells whether this process descends from the one with the given pid.
func HasAncestor(pid int) bool {
	return slices.ContainsFunc(slices.Collect(ancestors), func(process procfs.Proc) bool { return process.PID == pid })
}

// AwaitSignal waits for the command to end, and returns the signal that killed it or 0. Wait must follow.
func (j *Job) AwaitSignal() unix.Signal {
	// This is siginfo_t as waitid fills it in, on a 64-bit machine.
	var info struct {
		_, _, code, _, _, _, status int32
		_                           [100]byte
	}
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		err = unix.Waitid(unix.P_PID, j.process.Pid, (*unix.Siginfo)(unsafe.Pointer(&info)), unix.WEXITED|unix.WNOWAIT, nil)
	}
	const exited = 1
	if info.code == exited {
		return 0
	}
	return unix.Signal(info.status)
}

// DieOf ends this process as the rank ended, because launchers treat a signal and an exit status differently.
func DieOf(number unix.Signal) {
	// The rank's core file must not be replaced.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	// The Go runtime never gives a signal its default action back.
	var defaultAction [4]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), number)
}

// Attributes make a further process the user's.
func (u *User) Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: u.credential()}
}
