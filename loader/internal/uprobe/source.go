package uprobe

import (
	"errors"
	"iter"
	"os"
	"slices"
	"time"

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/prober"
)

// startReading takes the notes out of their ring as they come, and starts the governor.
func (e *Engine) startReading() error {
	// The programs wake the reader only when a process waits for it or the ring fills.
	const period = 500 * time.Millisecond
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
		if records.Decode[records.NameHead](note).Form == records.FormKernelPath {
			e.paths.Add(note)
		}
	case records.NoteAdopt:
		e.probing.add(e.prober.WatchRefusals)
	case records.NoteFollow:
		e.followed[head.Process] = true
	case records.NoteExit:
		delete(e.followed, head.Process)
		e.probing.add(func() { e.prober.Exited(head.Pid) })
	case records.NoteExec:
		if size := e.processes.WorldSize(head.Process); size > 0 {
			world := records.HandleKey{Process: head.Process, Value: records.GroupWorld}
			e.kernel.SetHandle(world, records.Handle{Number: int64(size)})
		}
	}
	e.notes = append(e.notes, slices.Clone(note))
}

// probeMapping has a file probed, and then releases the process that waits for it.
func (e *Engine) probeMapping(note records.MappingNote) {
	var user prober.User
	if image := e.processes[note.Process]; image != nil && image.Parent != nil {
		user = prober.User{Parent: int32(image.Parent.PID), IsLauncher: image.IsLauncher()}
	}
	name := e.paths.KernelPath(note.Name)
	e.probing.add(func() {
		defer e.guardian.Release(note.Pid, note.Held != 0)
		// A new program loads its libraries at once, and only the system calls' programs see that.
		if note.Descriptor == records.MappingExec && e.governor != nil {
			e.governor.resume()
		}
		e.prober.Mapped(note, name, user)
	})
}

// Info implements engine.Source.
func (e *Engine) Info() engine.Info {
	info := engine.Info{
		Engine: "bpf", Method: string(e.kernel.Attacher.Method), CallCost: e.costs.Call, SyscallCost: e.costs.Syscall,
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
			e.kernel.Events.Read(batchBytes, func(raw []byte) { batch = append(batch, records.Decode[records.Event](raw)) })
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
		counters.Warnings, counters.Late = adopter.Warnings(), adopter.Late()
	}
	probed := e.prober.Status()
	counters.Untimed = probed.Untimed
	counters.Warnings = slices.Concat(counters.Warnings, probed.Warnings, e.tables.Warnings())
	if e.governor != nil {
		err = errors.Join(err, e.governor.lastFault())
	}
	if err != nil {
		counters.Warnings = append(counters.Warnings, engine.Incomplete("Some counters could not be read: %v.", err))
	}
	if skipped := e.kernel.SkippedRuns(); skipped > 0 {
		counters.Warnings = append(counters.Warnings,
			engine.Incomplete("The kernel skipped the tracer %d times, so calls may be missing.", skipped))
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.freezeFault != nil {
		counters.Warnings = append(counters.Warnings,
			engine.Incomplete("The counters were read while they changed: %v.", e.freezeFault))
	}
	return counters
}

// Path implements engine.Source.
func (e *Engine) Path(id uint64) (records.CallPath, bool) { return e.kernel.FindPath(id) }

// Forget implements engine.Source.
func (e *Engine) Forget(processes map[uint64]bool) error { return e.kernel.Forget(processes) }
