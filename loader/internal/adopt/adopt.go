// Package adopt finds out what a process did before it was attached to: the handles that it has open, and its
// unfinished calls. It also finds the unfinished calls of layers that are not traced.
package adopt

import (
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/adopt/handles"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/adopt/stacks"
	"iotrace/loader/internal/engine"
	"iotrace/symbols/catalog"
)

// beforeAttach is the moment of the look that comes before a process is traced.
const beforeAttach = -1

// An Adopter looks at processes now and then. It is safe for concurrent use.
type Adopter struct {
	// began is the first attach, in clock ticks since boot.
	began    uint64
	layers   []string
	reader   *stacks.Reader
	syscalls map[int]*catalog.Function

	mutex     sync.Mutex
	processes map[int]*watched
	// underWay holds the names of the traced library calls that were found at an attach.
	underWay map[string]bool
	nextLook time.Time
	// late holds the pids of processes that were born after the first attach, and yet ran unseen.
	late map[int]bool
}

type watched struct {
	hasLibraries bool
	handles      []handles.Handle
	threads      map[int][]foundCall
	// busy is each thread's time in traced calls, as of the last look.
	busy map[int]int64
	// start tells the image from a later one with its pid, once the part has given it.
	start int64
}

// New returns an adopter for a tracer of the given layers.
func New(layers []string) *Adopter {
	const tick = 10 * time.Millisecond
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)                                  // This clock always exists.
	functions, _ := catalog.Select(append(catalog.DefaultLayers(), profile.LayerMPI)) // These layers exist.
	functions = slices.DeleteFunc(functions, func(f catalog.Function) bool {
		return f.Flags&(catalog.FlagSilent|catalog.FlagOnlyIfBusy) != 0
	})
	return &Adopter{
		began: uint64(now.Nano() / int64(tick)), late: map[int]bool{},
		layers: layers, reader: stacks.NewReader(functions), syscalls: syscallsOf(functions),
		processes: map[int]*watched{}, underWay: map[string]bool{},
	}
}

func (a *Adopter) traces(function *catalog.Function) bool {
	return slices.Contains(a.layers, function.Layer)
}

// Begin looks at a process that is about to be traced, and returns what to call once it is.
func (a *Adopter) Begin(process *running.Process, hasLibraries bool, open []handles.Handle) (traced func()) {
	state := &watched{hasLibraries: hasLibraries, handles: open, start: beforeAttach}
	a.look(process, state, beforeAttach)
	return func() {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		stat, _ := process.Stat() // One that has ended counts as old.
		a.processes[process.PID], a.late[process.PID] = state, stat.Starttime >= a.began
		for _, calls := range state.threads {
			for _, call := range calls {
				if !call.isSyscall() && a.traces(call.Function) {
					a.underWay[call.Function.Name] = true
				}
			}
		}
	}
}

// Missed says what the attach has missed. late holds the pids of the processes that were born after the first attach,
// and yet ran unseen.
func (a *Adopter) Missed() (warnings []profile.Warning, late map[int]bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	warnings = []profile.Warning{{Text: "Tracing began while the job ran, so earlier calls are not counted."}}
	if len(a.underWay) > 0 {
		warnings = append(warnings, profile.Incomplete("Calls of %s were under way at the attach. They are "+
			"not counted, and do not appear in the paths of the calls inside them.",
			engine.List(slices.Collect(maps.Keys(a.underWay)))))
	}
	return warnings, maps.Clone(a.late)
}

// Unseen serves engine.Source. open gives or refuses each process.
// Unless the reading is final, it spends at most a tenth of the time on looking.
func (a *Adopter) Unseen(
	ranks []engine.Progress, now int64, final bool, open func(pid int) *running.Process,
) map[int][]engine.UnseenCall {
	const atOnce, pausePerLook = 8, 10
	a.mutex.Lock()
	defer a.mutex.Unlock()
	start := time.Now()
	looks := final || start.After(a.nextLook)
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range ranks {
		rank := &ranks[i]
		state := a.stateOf(rank)
		state.forgetEnded(rank, a.traces)
		if looks && (len(state.threads) > 0 || isQuiet(rank, now)) {
			group.Go(func() error {
				if process := open(rank.PID); process != nil {
					defer process.Close()
					a.look(process, state, now)
				}
				return nil
			})
		}
	}
	if _ = group.Wait(); looks {
		a.nextLook = time.Now().Add(pausePerLook * time.Since(start))
	}
	unseen := map[int][]engine.UnseenCall{}
	for _, rank := range ranks {
		unseen[rank.PID] = a.processes[rank.PID].calls()
	}
	// A process that is no rank yet keeps what was found at its attach.
	maps.DeleteFunc(a.processes, func(pid int, _ *watched) bool {
		_, isRank := unseen[pid]
		return !isRank && unix.Kill(pid, 0) == unix.ESRCH
	})
	return unseen
}

func (a *Adopter) stateOf(rank *engine.Progress) *watched {
	state := a.processes[rank.PID]
	if state == nil || state.start != beforeAttach && state.start != rank.Start {
		state = &watched{}
		a.processes[rank.PID] = state
	}
	state.start, state.hasLibraries = rank.Start, state.hasLibraries || rank.UsesLibraries
	return state
}

// isQuiet is true if no call of the rank has ended lately. One that makes progress needs no look.
func isQuiet(rank *engine.Progress, now int64) bool {
	const lately = 100 * time.Millisecond
	for _, end := range rank.LastEnd {
		if now-end < int64(lately) {
			return false
		}
	}
	return true
}

// forgetEnded drops the found calls that the probes show to be over, so that a
// later call from the same place is not taken for the same call.
func (state *watched) forgetEnded(rank *engine.Progress, traces func(*catalog.Function) bool) {
	for tid, calls := range state.threads {
		progressed := rank.Busy[tid] != state.busy[tid]
		hasEnded := func(call foundCall) bool {
			if call.isSyscall() || !traces(call.Function) {
				return progressed
			}
			end, wasCalled := rank.LastEnd[call.Function.Name]
			return slices.Contains(rank.InFlight[tid], call.Function.Name) ||
				progressed && wasCalled && end > call.since
		}
		if at := slices.IndexFunc(calls, hasEnded); at == 0 {
			delete(state.threads, tid)
		} else if at > 0 {
			state.threads[tid] = calls[:at]
		}
	}
	state.busy = rank.Busy
}

func (state *watched) calls() (calls []engine.UnseenCall) {
	for _, tid := range slices.Sorted(maps.Keys(state.threads)) {
		for _, s := range state.threads[tid] {
			calls = append(calls, engine.UnseenCall{TID: tid, Function: s.Function, File: s.file, Object: s.object,
				Since: s.since})
		}
	}
	return calls
}
