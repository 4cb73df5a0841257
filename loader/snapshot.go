package loader

import (
	"runtime/debug"
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/ranks"
)

// Snapshot returns all that has been recorded so far. It leaves the header's
// Run, Command, ExitStatus, Version and Final to the caller.
func (t *Tracer) Snapshot() *profile.Part {
	// Between snapshots nothing is allocated, so the collector would not run by itself.
	time.AfterFunc(time.Second, debug.FreeOSMemory)
	return t.withUnseenCalls(t.count(false))
}

func (t *Tracer) count(final bool) *profile.Part {
	t.snapshots.Lock()
	defer t.snapshots.Unlock()
	if t.options.OnEvent != nil {
		t.readEvents()
	}
	t.mutex.Lock()
	t.readNotes()
	ended := t.ledger.Ended()
	t.mutex.Unlock()

	counters, err := t.kernel.Counters()
	if err == nil && !final {
		counters.Ended = ended
		err = t.kernel.Forget(ended)
	}
	probed := t.prober.Status()

	t.mutex.Lock()
	defer t.mutex.Unlock()
	// The names and processes of the counters were sent before those were read.
	t.readNotes()
	t.header.Sequence++
	t.header.Final = final
	t.header.Duration = int64(monotonic() - t.ledger.Epoch)
	t.ledger.Untimed = probed.Untimed
	var part *profile.Part
	t.options.AsUser(func() { part = t.ledger.Part(t.header, counters) })
	part.Warnings = slices.Concat(probed.Warnings, t.lossWarnings(err), partWarnings(part, probed))
	return part
}

// Finish is Snapshot for the end of a command. It gives the command's last
// processes a moment to end, and warns of those that do not. After an
// Attach it ends the counting instead. Only Close may follow.
func (t *Tracer) Finish() *profile.Part {
	// Detaching waits for the kernel, which it can do while the profile is written.
	defer func() { go t.closed() }() //nolint:errcheck // Close returns the same error.
	if t.isAttached() {
		return t.finishAttached()
	}
	const grace, step = 200 * time.Millisecond, 2 * time.Millisecond
	running := t.runningPrograms()
	for deadline := time.Now().Add(grace); len(running) > 0 && time.Now().Before(deadline); running = t.runningPrograms() {
		time.Sleep(step)
	}
	t.kernel.IgnoreSyscalls()
	t.prober.Settle()
	part := t.count(true)
	if len(running) > 0 {
		part.Warnings = append(part.Warnings, outlivedWarning(running))
	}
	return part
}

// runningPrograms leaves out the daemons that launchers leave behind.
func (t *Tracer) runningPrograms() (programs []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.readNotes()
	for _, image := range t.ledger.Running() {
		if !image.IsLauncher() && !ranks.IsLaunchersHelper(image.Program) {
			programs = append(programs, image.Program)
		}
	}
	return programs
}
