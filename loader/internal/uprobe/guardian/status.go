package guardian

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A status is what /proc says of a thread's stops. That of a thread that has gone is empty.
type status struct {
	stopped bool
	// The masks of pending signals. A hold is sent to one thread, and others' signals to the process.
	threadSignals, processSignals uint64
}

func readStatus(tid int) status {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	field := func(name string) string {
		_, rest, _ := strings.Cut(string(text), "\n"+name+":\t")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	s := status{stopped: strings.Contains(field("State"), "stop")}
	s.threadSignals, _ = strconv.ParseUint(field("SigPnd"), 16, 64)
	s.processSignals, _ = strconv.ParseUint(field("ShdPnd"), 16, 64)
	return s
}

func bit(signal unix.Signal) uint64 { return 1 << (signal - 1) }

func (s status) pendsForProcess(signal unix.Signal) bool { return s.processSignals&bit(signal) != 0 }

// isStopping is true from when a thread of the process is sent SIGSTOP until the process is continued.
func isStopping(pid int) bool {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	// The state is read before the signals, so one pass can miss a thread that is just stopping.
	for range 2 {
		for _, thread := range threads {
			tid, _ := strconv.Atoi(thread.Name())
			if s := readStatus(tid); s.stopped || (s.threadSignals|s.processSignals)&bit(unix.SIGSTOP) != 0 {
				return true
			}
		}
	}
	return false
}
