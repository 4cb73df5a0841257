package guardian

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"iotrace/loader/internal/uprobe/attach"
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

// A failsafe is a pair of sockets. When the tracer's death closes one of them, the kernel announces that to the other's
// owner, which is a held process, and the signal that it is told to use is SIGCONT. Copies of both wait in the queue of
// a second pair. That makes them close after the tracer's links, whose programs would only stop the process again.
type failsafe []int

// newFailsafe returns nil if descriptors are short. The guardian is then the only safeguard.
func newFailsafe(pid int32) (f failsafe) {
	for range 2 {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			f, err = append(f, pair[:]...), attach.CheckReserve(pair[1]+probesDescriptors)
		}
		if err != nil {
			f.discard()
			return nil
		}
	}
	err := unix.Sendmsg(f[2], []byte{0}, unix.UnixRights(f[:2]...), nil, unix.MSG_DONTWAIT)
	for _, end := range f[:2] {
		_, owner := unix.FcntlInt(uintptr(end), unix.F_SETOWN, int(pid))
		_, signal := unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGCONT))
		if err = errors.Join(err, owner, signal); err == nil {
			_, err = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
		}
	}
	return f
}

// probesDescriptors are left to the probes that a held process waits for.
const probesDescriptors = 512

// discard sends no signal.
func (f failsafe) discard() {
	for _, end := range f {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, 0) // The socket is open.
	}
	for _, end := range f {
		_ = unix.Close(end)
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
