package uprobe

import (
	"errors"
	"iter"
	"os"
	"slices"
	"sync"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/prober"
)

// startReading takes the notes out of their ring as they come, and starts the governor.
func (e *Engine) startReading() error {
	// The programs wake the reader when a process waits for it or the ring fills. The ledger asks for the rest.
	const period = time.Minute
	stopped, stop, err := os.Pipe()
	if err != nil {
		return err
	}
	done := make(chan struct{})
	e.stopReading = func() error {
		close(done)
		err := stop.Close()
		e.workers.Wait()
		return errors.Join(err, stopped.Close())
	}
	e.workers.Go(func() {
		for !e.kernel.Notes.Await(period, stopped.Fd()) {
			e.mutex.Lock()
			e.readNotes()
			e.mutex.Unlock()
		}
	})
	if e.governor != nil {
		e.workers.Go(func() { e.governor.run(e.Info, done) })
	}
	return nil
}

// readNotes needs the mutex.
func (e *Engine) readNotes() { e.kernel.Notes.Read(e.kernel.Notes.Backlog(), e.takeNote) }

// takeNote acts on the notes that are meant for the engine, and keeps the others for the ledger.
func (e *Engine) takeNote(note []byte) {
	e.processes.Add(note)
	switch head := records.Decode[records.ProcessNote](note); head.Kind {
	case records.NoteMapping:
		e.probeMapping(records.Decode[records.MappingNote](note))
		return
	case records.NoteOverBudget:
		e.governor.alarm(records.Decode[records.Sample](note))
		return
	case records.NoteManyRows:
		e.workers.Go(e.kernel.AddRows)
		return
	case records.NoteName:
		e.rememberName(note)
	case records.NoteStack:
		e.noteCode(records.Decode[records.StackHead](note))
	case records.NoteAdopt:
		e.probing.add(e.prober.WatchRefusals)
	case records.NoteFollow:
		e.followed[head.Process] = true
	case records.NoteExit:
		delete(e.followed, head.Process)
		delete(e.code, head.Process)
		delete(e.holdsBegan, head.Pid)
		e.probing.add(func() { e.prober.Exited(head.Pid) })
	case records.NoteExec:
		delete(e.code, head.Parent)
		if size := e.processes.WorldSize(head.Process); size > 0 {
			world := records.HandleKey{Process: head.Process, Value: records.GroupWorld}
			e.kernel.SetHandle(world, records.Handle{Number: int64(size)})
		}
	}
	e.notes = append(e.notes, slices.Clone(note))
}

// rememberName keeps a file's name for the request to probe it, which follows at once.
func (e *Engine) rememberName(note []byte) {
	const generation = 1024
	if head := records.Decode[records.NameHead](note); head.Form == records.FormKernelPath {
		if e.paths[0] == nil || len(e.paths[0]) >= generation {
			e.paths = [2]map[uint64][]byte{{}, e.paths[0]}
		}
		e.paths[0][head.Id] = slices.Clone(note)
	}
}

// probeMapping has the prober serve a process, and then releases that.
func (e *Engine) probeMapping(note records.MappingNote) {
	var cause prober.Cause
	if image := e.processes[note.Process]; image != nil && image.Parent != nil {
		cause = prober.Cause{Name: image.Program, Parent: int32(image.Parent.PID), IsLauncher: image.IsLauncher()}
	}
	for _, generation := range e.paths {
		if name := generation[note.Name]; name != nil {
			cause.Name = names.KernelPath(name)
		}
	}
	if note.Held == 1 {
		e.guardian.Guard(note.Pid)
		e.holdsBegan[note.Pid] = note.Time
	}
	e.probing.add(func() {
		defer func() { e.guardian.Release(note.Pid, e.isLatestHold(note)) }()
		// A new program loads its libraries at once, and only the system calls' programs see that.
		if note.Descriptor == records.MappingExec && e.governor != nil {
			e.governor.resume()
		}
		if e.prober.Serve(note, cause); e.governor != nil {
			e.governor.setCallCost(e.callCost(prober.Traps{Entries: 1}, e.prober.OtherUsers()))
		}
	})
}

// HasWaited implements prober.Holds.
func (e *Engine) HasWaited(note records.MappingNote) bool {
	return note.Held != 0 && e.guardian.Holds(note.Pid) && e.isLatestHold(note)
}

// isLatestHold is false if the process was continued early, and has since been stopped for something else.
func (e *Engine) isLatestHold(note records.MappingNote) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.readNotes()
	return note.Held != 0 && e.holdsBegan[note.Pid] <= note.Time
}

// callCost adds the steps, and the links of the other processes that the kernel passes over at the entry and the exit.
func (e *Engine) callCost(traps prober.Traps, others int) int64 {
	return e.costs.Call + int64(traps.Steps)*e.costs.Step + int64(others+others/traps.Entries)*e.costs.Link
}

// Info implements engine.Source.
func (e *Engine) Info() engine.Info {
	info := engine.Info{
		Engine: "bpf", Method: string(e.kernel.Method), CallCost: e.costs.Call, SyscallCost: e.costs.Syscall,
		Functions: e.tables.Functions(), Attached: e.adopter.Load() != nil,
	}
	if e.governor != nil {
		info.Shedding = *e.governor.shedding.Load()
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	info.Clock = e.clock
	return info
}

// Notes implements engine.Source.
func (e *Engine) Notes() (notes [][]byte) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.readNotes()
	notes, e.notes = e.notes, nil
	return notes
}

// Events implements engine.Source.
func (e *Engine) Events() iter.Seq[[]records.Event] {
	const batchBytes = 256 << 10
	return func(yield func([]records.Event) bool) {
		var batch []records.Event
		for left := e.kernel.Events.Backlog(); left > 0; left -= batchBytes {
			batch = batch[:0]
			e.kernel.Events.Read(batchBytes, func(raw []byte) {
				batch = append(batch, records.Decode[records.Event](raw))
			})
			if !yield(batch) {
				return
			}
		}
	}
}

// Read implements engine.Source.
func (e *Engine) Read() *engine.Counters {
	counters, err := e.kernel.Counters()
	if adopter := e.adopter.Load(); adopter != nil {
		counters.Warnings, counters.Late = adopter.Missed()
	}
	probed := e.prober.Status()
	counters.Untimed, counters.CallCosts = probed.Untimed, map[uint16]int64{}
	others := e.prober.OtherUsers()
	for number, traps := range probed.Traps {
		counters.CallCosts[number] = e.callCost(traps, others)
	}
	counters.Warnings = slices.Concat(counters.Warnings, probed.Warnings, e.tables.Warnings())
	if e.governor != nil {
		err = errors.Join(err, e.governor.lastFault())
	}
	if err != nil {
		counters.Warnings = append(counters.Warnings, profile.Incomplete("Some counters could not be read: %v.", err))
	}
	if skipped := e.kernel.SkippedRuns(); skipped > 0 {
		counters.Warnings = append(counters.Warnings,
			profile.Incomplete("The kernel skipped the tracer %d times, so calls may be missing.", skipped))
	}
	return counters
}

// Path implements engine.Source.
func (e *Engine) Path(id uint64) (records.CallPath, bool) { return e.kernel.FindPath(id) }

// Forget implements engine.Source.
func (e *Engine) Forget(processes map[uint64]bool) error { return e.kernel.Forget(processes) }

// A queue runs tasks in order. Adding one never blocks, as the reader of the notes must not wait.
type queue struct {
	mutex sync.Mutex
	// last is closed when the last task is done.
	last chan struct{}
}

func (q *queue) add(task func()) (done chan struct{}) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	previous, done := q.last, make(chan struct{})
	q.last = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		task()
	}()
	return done
}

func (q *queue) wait() { <-q.add(func() {}) }
