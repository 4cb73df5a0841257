package loader

import (
	"errors"
	"os"
	"time"

	"iotrace/loader/internal/prober"
	"iotrace/loader/internal/records"
)

// The programs wake the loader only when a process waits for it or a ring fills.
const notesPeriod, eventsPeriod = 500 * time.Millisecond, 25 * time.Millisecond

func (t *Tracer) startReaders() error {
	stopped, stop, err := os.Pipe()
	if err != nil {
		return err
	}
	done := make(chan struct{})
	t.stop = func() error {
		close(done)
		err := stop.Close()
		t.readers.Wait()
		return errors.Join(err, stopped.Close())
	}
	t.readers.Go(func() {
		for !t.kernel.Notes.Await(notesPeriod, stopped.Fd()) {
			t.mutex.Lock()
			t.readNotes()
			t.mutex.Unlock()
		}
	})
	if t.governor != nil {
		t.readers.Go(func() { t.governor.run(done) })
	}
	if t.options.OnEvent != nil {
		t.readers.Go(func() {
			for tick := time.Tick(eventsPeriod); ; {
				select {
				case <-done:
					return
				case <-tick:
					t.readEvents()
				}
			}
		})
	}
	return nil
}

// readNotes needs the mutex.
func (t *Tracer) readNotes() {
	t.kernel.Notes.Read(t.kernel.Notes.Backlog(), func(note []byte) {
		kind := records.Decode[uint32](note)
		switch kind {
		case records.NoteMapping:
			mapping := records.Decode[records.MappingNote](note)
			var user prober.User
			user.Parent, user.IsLauncher = t.ledger.Origin(mapping.Process)
			t.prober.Mapped(mapping, t.ledger.Names.KernelPath(mapping.Name), user)
			return
		case records.NoteOverBudget:
			t.governor.alarm(records.Decode[records.Sample](note))
			return
		case records.NoteManyRows:
			t.growing.Go(t.kernel.AddRows)
			return
		case records.NoteAdopt:
			t.prober.WatchRefusals()
		case records.NoteExit:
			t.prober.Exited(records.Decode[records.ProcessNote](note).Pid)
		}
		t.ledger.Add(kind, note)
		if kind == records.NoteExec {
			process := records.Decode[records.ProcessNote](note).Process
			if size := t.ledger.WorldSize(process); size > 0 {
				t.kernel.SetHandle(records.HandleKey{Process: process, Value: records.GroupWorld}, records.Handle{Number: int64(size)})
			}
		}
	})
}

// readEvents works in slices, so that a held process never waits long for the mutex.
func (t *Tracer) readEvents() {
	const slice = 256 << 10
	for left := t.kernel.Events.Backlog(); left > 0; left -= slice {
		t.mutex.Lock()
		// An event's names were sent before it.
		ready := min(t.kernel.Events.Backlog(), slice)
		t.readNotes()
		t.options.AsUser(func() {
			t.kernel.Events.Read(ready, func(record []byte) {
				raw := records.Decode[records.Event](record)
				if event, shown := t.ledger.Event(&raw); shown {
					t.options.OnEvent(event)
				}
			})
		})
		t.mutex.Unlock()
	}
}
