package guardian

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// permit is the key without which no process is held. Its value counts the tracer's releases.
const permit = int32(0)

// holds is the kernel's map from a stopped process to the number of files that it waits for.
// A process that is being continued stands under its negated pid.
type holds struct{ *ebpf.Map }

func (h holds) count(pid int32) (files uint8) {
	_ = h.Lookup(pid, &files) // No entry means no hold.
	return files
}

// keys lists all entries but the permit.
func (h holds) keys() (keys []int32) {
	var key int32
	var value uint8
	for entries := h.Iterate(); entries.Next(&key, &value); {
		if key != permit {
			keys = append(keys, key)
		}
	}
	return keys
}

// end continues a process if it is still held. Its entry must go first, as the
// process may at once make a new one, and so a second entry covers the gap.
func (h holds) end(pid int32) {
	_ = h.Put(-pid, uint8(0))
	if !errors.Is(h.Delete(pid), ebpf.ErrKeyNotExist) {
		resume(int(pid))
	}
	_ = h.Delete(-pid)
}

// endAll continues every process, and stops further holding.
func (h holds) endAll() {
	_ = h.Delete(permit) // It may be gone already.
	for _, key := range h.keys() {
		if key > 0 {
			h.end(key)
		} else if h.Delete(key) == nil {
			resume(int(-key))
		}
	}
}

// resume undoes the tracer's stop and no other. SIGCONT discards the stop
// signals that came during the hold, as from Ctrl-Z or a scheduler.
func resume(pid int) {
	status := readStatus(pid)
	if status.stopped && status.pendsForProcess(unix.SIGSTOP) {
		return
	}
	_ = unix.Kill(pid, unix.SIGCONT) // The process may have been killed.
	for _, stop := range []unix.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		if status.pendsForProcess(stop) {
			_ = unix.Kill(pid, stop)
		}
	}
}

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
