package loader

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/running"
	"iotrace/loader/internal/stalls"
)

// adoption is what a tracer keeps about the processes that it was attached to.
type adoption struct {
	once    sync.Once
	watcher atomic.Pointer[stalls.Watcher]
	// began is the first attach, in clock ticks since boot.
	began uint64
	// late holds the pids of processes that were born after that, and yet ran unseen. It needs the tracer's mutex.
	late map[int]bool
}

func (a *adoption) begin(layers []string) *stalls.Watcher {
	a.once.Do(func() {
		const tick = 10 * time.Millisecond
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // This clock always exists.
		a.began, a.late = uint64(now.Nano()/int64(tick)), map[int]bool{}
		a.watcher.Store(stalls.New(layers))
	})
	return a.watcher.Load()
}

func (a *adoption) noteAge(process *running.Process) {
	stat, _ := process.Stat() // One that has ended counts as old.
	a.late[process.PID] = stat.Starttime >= a.began
}

func (t *Tracer) isAttached() bool { return t.adoption.watcher.Load() != nil }

// finishAttached ends the counting at once, as the job is expected to run on.
func (t *Tracer) finishAttached() *profile.Part {
	t.guardian.Forbid()
	t.prober.Settle()
	fault := t.kernel.Freeze()
	part := t.count(true)
	if fault != nil {
		part.Warnings = append(part.Warnings, incomplete("The counters were read while they changed: %v.", fault))
	}
	return t.withUnseenCalls(part)
}

// withUnseenCalls adds what is known of the calls whose beginning no probe saw.
func (t *Tracer) withUnseenCalls(part *profile.Part) *profile.Part {
	if !t.isAttached() {
		return part
	}
	usesLibraries := map[int]bool{}
	var late []string
	t.mutex.Lock()
	for _, image := range t.ledger.Running() {
		usesLibraries[image.PID] = image.UsesMPI || image.UsesLibrary
	}
	for i := range part.Processes {
		if process := &part.Processes[i]; t.adoption.late[process.PID] && process.Rank != profile.NoRank {
			late = append(late, process.Program)
		}
	}
	t.mutex.Unlock()

	dropCPUTimes(part)
	watcher := t.adoption.watcher.Load()
	warnings := []profile.Warning{{Text: "Tracing began while the job ran, so earlier calls are not counted."}}
	if watcher.Complete(part, usesLibraries, t.openTraced) {
		warnings = append(warnings, profile.Warning{Text: "Some unfinished calls began before the attach or are not traced. " +
			"They were found by looking at the threads, and are timed from the first look."})
	}
	if calls := watcher.UnderWay(); len(calls) > 0 {
		warnings = append(warnings, incomplete("Calls of %s were under way at the attach. They are not counted, and the calls inside lack them in their paths.", some(calls)))
	}
	if len(late) > 0 {
		warnings = append(warnings, incomplete("Processes of %s joined later and were found by polling, so their first calls may be missing.", some(late)))
	}
	part.Warnings = slices.Concat(warnings, part.Warnings)
	return part
}

// dropCPUTimes leaves them unknown. They are read at calls, and so lack the time before a thread's first and after its last.
func dropCPUTimes(part *profile.Part) {
	for i := range part.Processes {
		process := &part.Processes[i]
		process.CPUTime, process.Threads = 0, slices.Clone(process.Threads)
		for thread := range process.Threads {
			process.Threads[thread].ComputeCPU = 0
		}
	}
}

// openTraced asks only after opening, so that the answer is for the process that was opened.
func (t *Tracer) openTraced(pid int) *running.Process {
	process, err := running.OpenPID(pid, t.options.AsUser)
	if err == nil && !t.traces(pid) {
		process.Close()
		return nil
	}
	return process
}
