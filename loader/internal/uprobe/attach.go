package uprobe

import (
	"errors"
	"math/rand/v2"
	"slices"

	"iotrace/loader/internal/adopt"
	"iotrace/loader/internal/adopt/handles"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/records"
)

// Attach implements engine.Attacher.
func (e *Engine) Attach(pid int) error {
	process, err := running.OpenPID(pid, e.options.AsUser)
	if err != nil {
		return err
	}
	defer process.Close()
	if err := e.guardian.AwaitReady(); err != nil || e.traces(pid) {
		return err
	}
	// Probes come first, or system calls would be counted without the library calls around them.
	code := process.Code()
	libraries := e.prober.Adopt(process, code)
	var places []handles.Place
	if libraries.Any {
		places = handles.Scan(process)
	}
	if e.adopter.Load() == nil {
		e.adopter.CompareAndSwap(nil, adopt.New(e.options.Layers))
	}
	traced := e.adopter.Load().Begin(process, libraries.Any, handles.Resolve(process, places))
	flags, key := holdingFlags(process), rand.Uint64()|1
	e.setHandles(key, handles.Resolve(process, places))
	if err := e.kernel.Adopt(process.Folder, flags, key); err != nil {
		e.prober.Exited(int32(pid))
		return errors.Join(err, e.kernel.Forget(map[uint64]bool{key: len(places) > 0}))
	}
	traced()
	loadedMeanwhile := slices.DeleteFunc(process.Code(), func(m running.Mapping) bool {
		return slices.Contains(code, m)
	})
	usesMPI := e.prober.Adopt(process, loadedMeanwhile).MPI || libraries.MPI

	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.readNotes(); usesMPI && e.processes[key] != nil {
		// Without times, the note says only that the process uses MPI.
		e.takeNote(records.Encode(&records.ProcessNote{Kind: records.NoteInit, Pid: int32(pid), Process: key}))
	}
	return nil
}

// holdingFlags stand in for the calls by which the programs would have learnt who notices a stop.
func holdingFlags(process *running.Process) (flags uint64) {
	if process.WatchesChildren() {
		flags |= records.MemberNoticesStops
	}
	if process.WouldBeInterrupted() {
		flags |= records.MemberWaits
	}
	if process.IsWatched() {
		flags |= records.MemberWatched
	}
	return flags
}

func (e *Engine) setHandles(key uint64, open []handles.Handle) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	name := func(form uint32, text string) uint64 {
		id, note := names.Note(form, text)
		e.takeNote(note)
		return id
	}
	for _, found := range open {
		handle := records.Handle{File: name(records.FormSyscallArgument, found.File),
			ExtraReferences: found.References - 1}
		if found.Object != "" {
			handle.Object = name(records.FormObject, found.Object)
		} else if found.HasObject() {
			handle.Object = records.NameUnknown
		}
		e.kernel.SetHandle(records.HandleKey{Process: key, Table: uint64(found.Table), Value: found.Value}, handle)
	}
}

// traces is true if the process is running and its calls are counted.
func (e *Engine) traces(pid int) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.readNotes()
	for key, image := range e.processes {
		if image.PID == pid && !e.followed[key] {
			return true
		}
	}
	return false
}

// Unseen implements engine.Source.
func (e *Engine) Unseen(ranks []engine.Progress, now int64, final bool) map[int][]engine.UnseenCall {
	// Asking only after opening makes the answer hold for the process that was opened.
	return e.adopter.Load().Unseen(ranks, now, final, func(pid int) *running.Process {
		process, err := running.OpenPID(pid, e.options.AsUser)
		if err == nil && !e.traces(pid) {
			process.Close()
			return nil
		}
		return process
	})
}
