package profile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"iotrace/aggregate/internal/output"
)

// A Recording keeps the profile of a running tracer on disk. Its methods may be
// called from different goroutines.
type Recording struct {
	path  string
	spool *spool

	mutex    sync.Mutex
	journal  journal
	sequence int
	last     *Part
	closed   bool
}

// NewRecording fails at once if path cannot be written. It neither creates nor
// changes a file there before the first Save.
func NewRecording(path string) (*Recording, error) {
	target, err := output.Find(path)
	if err != nil {
		return nil, err
	}
	file, err := target.Scratch()
	if err != nil {
		return nil, err
	}
	return &Recording{path: path, spool: newSpool(file), journal: journal{target: target}}, nil
}

// AddEvent adds an event to all later saves. Those that cannot be written are
// counted in a warning.
func (r *Recording) AddEvent(event Event) { r.spool.add(event) }

// Save replaces the profile by part and the events so far, and returns where it
// is. A Final part that cannot go to the recording's path goes to the temporary
// folder, or else the home folder. Save raises a Sequence that has not grown,
// and does not read part.Events.
func (r *Recording) Save(part *Part) (where string, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.closed {
		return "", os.ErrClosed
	}
	s, err := r.prepare(*part)
	if err != nil {
		return "", err
	}
	if !s.final {
		if r.journal.target.Stream {
			return r.path, nil
		}
		return r.path, r.journal.save(s)
	}
	where, err = r.saveAnywhere(s)
	if err != nil && len(s.events.frames) > 0 {
		// The totals may fit where the events do not, or the spool may be what failed.
		totals := *r.last
		totals.HasEvents = false
		totals.warn(fmt.Sprintf("The events could not be saved: %v.", err))
		if frames, err := encodePart(&totals, 0); err == nil {
			return r.saveAnywhere(snapshot{final: true, spool: s.spool, frames: frames})
		}
	}
	return where, err
}

func (r *Recording) prepare(part Part) (snapshot, error) {
	s := snapshot{final: part.Final, spool: &source{name: r.path, reader: r.spool.file}, events: r.spool.flush()}
	part.Sequence = max(part.Sequence, r.sequence)
	r.sequence = part.Sequence + 1
	part.HasEvents = part.HasEvents || s.events.needed != tableSizes{}
	if cause := s.events.cause; cause != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
			cause = pathErr.Err
		}
		part.warn(fmt.Sprintf("%d events could not be written (%v); the totals still include those calls.", s.events.lost, cause))
	}
	if part.Final && !part.tableSizes().cover(s.events.needed) {
		part.warn("Events of unknown processes, calls or files were left out.")
	}
	part.Events = nil
	if part.HasEvents {
		stored := storedPart{header: part.Header, source: s.spool, events: s.events.frames}
		part.Events = stored.decodeEvents(part.tableSizes())
	}
	r.last = &part

	var err error
	s.frames, err = encodePart(&part, s.events.repaired)
	return s, err
}

func (r *Recording) saveAnywhere(s snapshot) (where string, err error) {
	if err = r.journal.save(s); err == nil {
		return r.path, nil
	}
	folders := []string{os.TempDir()}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, home)
	}
	for _, folder := range folders {
		// The name is fresh, as other jobs and users share the folder.
		where = filepath.Join(folder, "rescued-"+rand.Text()[:12]+Extension)
		elsewhere := journal{target: output.Target{Path: where, Private: true}}
		if elsewhere.replace(s) == nil {
			return where, nil
		}
	}
	return "", err
}

// Profile returns the part last given to Save, with the warnings and events that
// Save added, even if no file could be written. It is valid until Close.
func (r *Recording) Profile() Profile {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.last == nil {
		return Of()
	}
	return Of(r.last)
}

// Close frees the recording's disk space. It saves nothing.
func (r *Recording) Close() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	return r.spool.close()
}
