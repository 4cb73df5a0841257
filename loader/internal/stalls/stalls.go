// Package stalls finds the unfinished calls that no probe saw begin: those
// from before the attach, and those of layers that are not traced.
package stalls

import (
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/handles"
	"iotrace/loader/internal/running"
	"iotrace/loader/internal/stacks"
	"iotrace/symbols/catalog"
)

// beforeAttach is the moment of the look that comes before a process is traced.
const beforeAttach = -1

// A Watcher looks at processes now and then. It is safe for concurrent use.
type Watcher struct {
	layers   []string
	reader   *stacks.Reader
	syscalls map[int]*catalog.Function

	mutex     sync.Mutex
	processes map[int]*watched
	// underWay holds the names of the traced library calls that were found at an attach.
	underWay map[string]bool
	nextLook time.Time
}

type watched struct {
	hasLibraries bool
	handles      []handles.Handle
	threads      map[int][]sighting
	// busy is each thread's time in traced calls, as of the last look.
	busy map[int]int64
	// start tells the image from a later one with its pid, once the part has given it.
	start int64
}

// New returns a watcher for a tracer of the given layers.
func New(layers []string) *Watcher {
	functions, _ := catalog.Select(append(catalog.DefaultLayers(), profile.LayerMPI)) // These layers exist.
	functions = slices.DeleteFunc(functions, func(f catalog.Function) bool { return f.Flags&(catalog.FlagSilent|catalog.FlagOnlyIfBusy) != 0 })
	return &Watcher{
		layers: layers, reader: stacks.NewReader(functions), syscalls: syscallsOf(functions),
		processes: map[int]*watched{}, underWay: map[string]bool{},
	}
}

func (w *Watcher) traces(function *catalog.Function) bool {
	return slices.Contains(w.layers, function.Layer)
}

// Begin looks at a process that is about to be traced, and returns what to call once it is.
func (w *Watcher) Begin(process *running.Process, hasLibraries bool, open []handles.Handle) (traced func()) {
	state := &watched{hasLibraries: hasLibraries, handles: open, start: beforeAttach}
	w.look(process, state, beforeAttach)
	return func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.processes[process.PID] = state
		for _, calls := range state.threads {
			for _, call := range calls {
				if !call.isSyscall() && w.traces(call.Function) {
					w.underWay[call.Function.Name] = true
				}
			}
		}
	}
}

// UnderWay names the traced library calls that had begun when a process was attached.
func (w *Watcher) UnderWay() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Collect(maps.Keys(w.underWay))
}

// Complete adds what it finds to the calls in flight of a part's living ranks, which open gives or refuses.
// Unless the part is final, it spends at most a tenth of the time on looking. It reports whether it added any.
func (w *Watcher) Complete(part *profile.Part, usesLibraries map[int]bool, open func(pid int) *running.Process) (added bool) {
	const atOnce, restPerLook = 8, 10
	w.mutex.Lock()
	defer w.mutex.Unlock()
	maps.DeleteFunc(w.processes, func(pid int, _ *watched) bool { _, lives := usesLibraries[pid]; return !lives })
	start := time.Now()
	looks := part.Final || start.After(w.nextLook)
	var group errgroup.Group
	group.SetLimit(atOnce)
	living := map[*profile.Process]*watched{}
	for i := range part.Processes {
		record := &part.Processes[i]
		if _, lives := usesLibraries[record.PID]; !lives || record.End < part.Duration || record.Rank == profile.NoRank {
			continue
		}
		state := w.stateOf(record)
		living[record], state.hasLibraries = state, state.hasLibraries || usesLibraries[record.PID]
		state.forgetLeft(part, record, w.traces)
		if looks && (len(state.threads) > 0 || isQuiet(part, record)) {
			group.Go(func() error {
				if process := open(record.PID); process != nil {
					defer process.Close()
					w.look(process, state, part.Duration)
				}
				return nil
			})
		}
	}
	if _ = group.Wait(); looks {
		w.nextLook = time.Now().Add(restPerLook * time.Since(start))
	}
	for i := range part.Processes {
		if state := living[&part.Processes[i]]; state != nil {
			added = state.addTo(part, &part.Processes[i]) || added
		}
	}
	return added
}

func (w *Watcher) stateOf(record *profile.Process) *watched {
	state := w.processes[record.PID]
	if state == nil || state.start != beforeAttach && state.start != record.Start {
		state = &watched{}
		w.processes[record.PID] = state
	}
	state.start = record.Start
	return state
}

// isQuiet is true if no call of the process has ended lately. One that gets on needs no look.
func isQuiet(part *profile.Part, record *profile.Process) bool {
	const lately = 100 * time.Millisecond
	return !slices.ContainsFunc(record.Rows, func(row profile.Row) bool { return part.Duration-row.Last < int64(lately) })
}
