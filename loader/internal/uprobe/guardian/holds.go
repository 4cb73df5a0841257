package guardian

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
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

// These fields of a status hold the pending signals. A hold is sent to one thread, and others' signals to the process.
const forThread, forProcess = "SigPnd", "ShdPnd"

// resume undoes the tracer's stop and no other. SIGCONT discards the stop
// signals that came during the hold, as from Ctrl-Z or a scheduler.
func resume(pid int) {
	status := linux.Status(pid)
	if isStopped(status) && status.HasSignal(forProcess, unix.SIGSTOP) {
		return
	}
	_ = unix.Kill(pid, unix.SIGCONT) // The process may have been killed.
	for _, stop := range []unix.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		if status.HasSignal(forProcess, stop) {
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
	if unix.Sendmsg(f[2], []byte{0}, unix.UnixRights(f[:2]...), nil, unix.MSG_DONTWAIT) == nil {
		_ = linux.ContinueOnClose([2]int(f), int(pid)) // The process may have been killed.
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

func isStopped(status linux.Fields) bool { return strings.Contains(status["State"], "stop") }

// isStopping is true from when a thread of the process is sent SIGSTOP until the process is continued.
func isStopping(pid int) bool {
	threads := linux.Numbered(fmt.Sprintf("/proc/%d/task", pid))
	hasStop := func(tid int) bool {
		status := linux.Status(tid)
		return isStopped(status) || status.HasSignal(forThread, unix.SIGSTOP) ||
			status.HasSignal(forProcess, unix.SIGSTOP)
	}
	// The state is read before the signals, so one pass can miss a thread that is just stopping.
	return slices.ContainsFunc(slices.Repeat(threads, 2), hasStop)
}
