package linux

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"

	"golang.org/x/sys/unix"
)

// Status reads that of a process or thread.
func Status(pid int) Fields { return ReadFields(fmt.Sprint("/proc/", pid, "/status")) }

// Numbered lists a folder such as /proc/PID/task or /proc/PID/fd.
func Numbered(folder string) (numbers []int) {
	entries, _ := os.ReadDir(folder) // A process that has ended has none.
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Helper prepares a small copy of this program, which is told its role by its name.
func Helper(role string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{role}, Dir: "/", Env: []string{"GOMAXPROCS=1"}}
}

// IgnoreJobSignals lets a helper outlast what a terminal or a scheduler sends to every process of a job.
func IgnoreJobSignals() {
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGPIPE, unix.SIGXCPU, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
}

// CloseInherited closes the descriptors past the last that is wanted. It spares the Go runtime's own, which are those
// that close on exec.
func CloseInherited(last int) {
	for _, descriptor := range Numbered("/proc/self/fd") {
		if flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0); err == nil && flags == 0 &&
			descriptor > last {
			_ = unix.Close(descriptor)
		}
	}
}

// ContinueOnClose has the kernel send SIGCONT to a process when a pair of sockets closes, as it does even if this
// process is killed. Whichever end closes first, the other's owner is told of it with that signal.
func ContinueOnClose(pair [2]int, pid int) error {
	steps := [][2]int{{unix.F_SETOWN, pid}, {unix.F_SETSIG, int(unix.SIGCONT)}, {unix.F_SETFL, unix.O_ASYNC}}
	for _, end := range pair {
		for _, step := range steps {
			if _, err := unix.FcntlInt(uintptr(end), step[0], step[1]); err != nil {
				return err
			}
		}
	}
	return nil
}
