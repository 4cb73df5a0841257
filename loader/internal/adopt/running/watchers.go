package running

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/internal/launchers"
	"iotrace/internal/linux"
)

// relays pass a child's stop on.
var relays = append(launchers.ParentsThatNoticeStops(), "screen", "SCREEN", "tmux: server")

func (p *Process) status() linux.Fields { return linux.ReadFields(p.path("status")) }

// WatchesChildren is true if the process shows signs that it would notice a child that stops.
func (p *Process) WatchesChildren() bool {
	stat, err := p.Stat()
	if err != nil {
		return true
	}
	// A shell with job control ignores the terminal's stop signal, and sudo or tmux passes stops on.
	if stat.TTY != 0 && p.status().HasSignal("SigIgn", unix.SIGTSTP) || slices.Contains(relays, stat.Comm) {
		return true
	}
	return slices.ContainsFunc(p.Threads(), func(tid int) bool {
		wait, _ := p.Waiting(tid)
		return wait.Syscall == unix.SYS_WAIT4 && wait.Args[2]&unix.WUNTRACED != 0 ||
			wait.Syscall == unix.SYS_WAITID && wait.Args[3]&unix.WSTOPPED != 0
	})
}

// IsWatched is true if the process's parent or debugger would notice if it stopped, or if that cannot be told.
func (p *Process) IsWatched() bool {
	stat, err := p.Stat()
	if err != nil || p.status()["TracerPid"] != "0" {
		return true
	}
	if stat.PPID <= 1 {
		return false
	}
	parent, err := OpenPID(stat.PPID, p.asUser)
	if err != nil {
		return true
	}
	defer parent.Close()
	return parent.WatchesChildren()
}

// InterruptedWaits lists the system calls that fail with EINTR if their process is stopped and continued.
func InterruptedWaits() []int {
	return []int{unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_IO_GETEVENTS,
		unix.SYS_IO_URING_ENTER, unix.SYS_EPOLL_PWAIT2}
}

// EpollWaits lists those that do so unless their fourth argument, the milliseconds to wait, is 0.
func EpollWaits() []int {
	const epollWaitOnAMD64 = 232
	if runtime.GOARCH == "amd64" {
		return []int{unix.SYS_EPOLL_PWAIT, epollWaitOnAMD64}
	}
	return []int{unix.SYS_EPOLL_PWAIT}
}

// WouldBeInterrupted is true if a thread is in one of these calls now.
func (p *Process) WouldBeInterrupted() bool {
	waits := append(InterruptedWaits(), EpollWaits()...)
	return slices.ContainsFunc(p.Threads(), func(tid int) bool {
		wait, isWaiting := p.Waiting(tid)
		return isWaiting && slices.Contains(waits, wait.Syscall)
	})
}

// Debugger names the program that controls the process through ptrace, or is empty.
func (p *Process) Debugger() string {
	tracer := p.status()["TracerPid"]
	if tracer == "" || tracer == "0" {
		return ""
	}
	name, _ := os.ReadFile("/proc/" + tracer + "/comm") // It may be hidden from this user.
	return cmp.Or(strings.TrimSpace(string(name)), "a debugger")
}
