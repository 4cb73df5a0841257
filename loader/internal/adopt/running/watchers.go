package running

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/internal/launchers"
)

// relays pass a child's stop on.
var relays = append(launchers.ParentsThatNoticeStops(), "screen", "SCREEN", "tmux: server")

func (p *Process) statusField(name string) string {
	text, _ := os.ReadFile(p.path("status")) // A process that has ended has no fields.
	_, rest, _ := strings.Cut(string(text), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// WatchesChildren is true if the process shows signs that it would notice a child that stops.
func (p *Process) WatchesChildren() bool {
	stat, err := p.Stat()
	if err != nil {
		return true
	}
	// A shell with job control ignores the terminal's stop signal, and sudo or tmux passes stops on.
	ignored, _ := strconv.ParseUint(p.statusField("SigIgn"), 16, 64)
	if stat.TTY != 0 && ignored&(1<<(unix.SIGTSTP-1)) != 0 || slices.Contains(relays, stat.Comm) {
		return true
	}
	return slices.ContainsFunc(p.Threads(), func(tid int) bool {
		wait, _ := p.Waiting(tid)
		return wait.Syscall == unix.SYS_WAIT4 && wait.Args[2]&unix.WUNTRACED != 0 || wait.Syscall == unix.SYS_WAITID && wait.Args[3]&unix.WSTOPPED != 0
	})
}

// IsWatched is true if the process's parent or debugger would notice if it stopped, or if that cannot be told.
func (p *Process) IsWatched() bool {
	stat, err := p.Stat()
	if err != nil || p.statusField("TracerPid") != "0" {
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
