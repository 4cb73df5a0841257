package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/handles"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/running"
)

// Attach traces a running process from now on, and all that it starts later.
// Its present children need a call each, after their parent's. A process that
// is traced already is left alone, and one that has ended gives os.ErrProcessDone.
func (t *Tracer) Attach(pid int) error {
	folder, err := os.Open(fmt.Sprint("/proc/", pid))
	if errors.Is(err, fs.ErrNotExist) {
		err = os.ErrProcessDone
	}
	if err != nil {
		return fmt.Errorf("attach to process %d: %w", pid, err)
	}
	return t.AttachFolder(pid, folder)
}

// AttachFolder is Attach for a process whose /proc folder is open, so that the
// caller's checks hold even if the pid is used again. It takes over the folder.
func (t *Tracer) AttachFolder(pid int, folder *os.File) error {
	process, err := running.Open(folder, pid, t.options.AsUser)
	if err == nil {
		defer process.Close()
		err = t.adopt(process)
	}
	if err != nil {
		return fmt.Errorf("attach to process %d: %w", pid, err)
	}
	return nil
}

func (t *Tracer) adopt(process *running.Process) error {
	if err := t.guardian.AwaitReady(); err != nil || t.traces(process.PID) {
		return err
	}
	// Probes come first, or system calls would be counted without the library calls around them.
	code := process.Code()
	libraries := t.prober.Adopt(process, code)
	var places []handles.Place
	if libraries.Any {
		places = handles.Scan(process)
	}
	noteUnderWay := t.adoption.begin(t.options.Layers).Begin(process, libraries.Any, handles.Resolve(process, places))
	flags, key := holdingFlags(process), rand.Uint64()|1
	t.setHandles(key, handles.Resolve(process, places))
	if err := t.kernel.Adopt(process.Folder, flags, key); err != nil {
		t.prober.Exited(int32(process.PID))
		return errors.Join(err, t.kernel.Forget(map[uint64]bool{key: len(places) > 0}))
	}
	noteUnderWay()
	loadedMeanwhile := slices.DeleteFunc(process.Code(), func(mapping running.Mapping) bool { return slices.Contains(code, mapping) })
	usesMPI := t.prober.Adopt(process, loadedMeanwhile).MPI || libraries.MPI

	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.readNotes()
	if usesMPI {
		t.ledger.MarkMPI(process.PID)
	}
	t.adoption.noteAge(process)
	return nil
}

// holdingFlags stand in for the calls by which the programs would have learnt who notices a stop.
func holdingFlags(process *running.Process) (flags uint64) {
	if process.WatchesChildren() {
		flags |= records.MemberWary
	}
	if process.IsWatched() {
		flags |= records.MemberWatched
	}
	return flags
}

func (t *Tracer) setHandles(key uint64, open []handles.Handle) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, found := range open {
		handle := records.Handle{File: t.ledger.Names.Learn(records.FormSyscallArgument, found.File), ExtraReferences: found.References - 1}
		if found.Object != "" {
			handle.Object = t.ledger.Names.Learn(records.FormObject, found.Object)
		} else if found.HasObject() {
			handle.Object = records.NameUnknown
		}
		t.kernel.SetHandle(records.HandleKey{Process: key, Table: uint64(found.Table), Value: found.Value}, handle)
	}
}

func (t *Tracer) traces(pid int) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.readNotes()
	return t.ledger.Traces(pid)
}

// NeverPause keeps the tracer from stopping any process, even for a moment.
// The first calls in a library that is loaded later may then be missed.
func (t *Tracer) NeverPause() { t.guardian.Forbid() }

// Glance is Snapshot for a view that runs for long: a process that has ended is
// given in full at least once, and then forgotten. It does not go with OnEvent.
func (t *Tracer) Glance() *profile.Part {
	// A thread's last note can follow that of its process's end.
	const lateNotes = time.Second
	part := t.Snapshot()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.ledger.DropEnded(part.Duration - int64(lateNotes))
	return part
}
