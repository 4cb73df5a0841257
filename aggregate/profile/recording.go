package profile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"iotrace/aggregate/internal/output"
)

// A Recording keeps the profile of a running tracer on disk. Its methods may be
// called from different goroutines.
type Recording struct {
	path  string
	spool *spool

	mutex sync.Mutex
	// places holds the path, a fresh name beside it, and fresh names in the temporary and home folders.
	places   []*journal
	sequence int
	last     *Part
	closed   bool
}

// NewRecording fails at once if path cannot be written, or holds something other than a profile. It neither creates
// nor changes a file there before the first Save.
func NewRecording(path string) (*Recording, error) {
	target, err := output.FindForProfile(path)
	if err != nil {
		return nil, err
	}
	file, err := target.Scratch()
	if err != nil {
		return nil, err
	}
	return &Recording{path: path, spool: newSpool(file), places: placesFor(target)}, nil
}

// ErrOccupied is wrapped by the errors for a file that a profile must not replace.
var ErrOccupied = output.ErrOccupied

func placesFor(target output.Target) []*journal {
	// The names are fresh, as other jobs and users share the folders.
	fresh := "-" + strings.ToLower(rand.Text()[:8]) + Extension
	folder, name := filepath.Split(strings.TrimSuffix(target.Path, Extension))
	if target.Stream {
		folder, name = "", "trace"
	}
	places := []*journal{{target: target}, {target: output.Target{Path: fmt.Sprintf("%s%.50s%s", folder, name, fresh)}}}
	home, _ := os.UserHomeDir()
	for _, folder := range []string{os.TempDir(), home} {
		if folder != "" {
			places = append(places,
				&journal{target: output.Target{Path: filepath.Join(folder, "rescued"+fresh), Private: true}})
		}
	}
	return places
}

// AddEvent adds an event to all later saves. Those that cannot be written are
// counted in a warning.
func (r *Recording) AddEvent(event Event) { r.spool.add(event) }

// Save replaces the profile by part and the events so far, and returns where it
// is. A part that cannot go to the recording's path gets a fresh name beside it,
// or in the temporary folder, or in the home folder. Save raises a Sequence that
// has not grown, and does not read part.Events.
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
	if !s.final && r.places[0].target.Stream {
		return r.path, nil
	}
	where, err = r.saveAnywhere(s)
	if err != nil && s.final && len(s.events.frames) > 0 {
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
		part.warn(fmt.Sprintf("%d events could not be written (%v); the totals still include those calls.",
			s.events.lost, cause))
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

func (r *Recording) saveAnywhere(s snapshot) (where string, fault error) {
	for i, place := range r.places {
		// The job may yet create or append to a file whose name is not a profile's.
		if i == 0 && !s.final && filepath.Ext(r.path) != Extension {
			continue
		}
		err := place.save(s)
		if err == nil {
			// An older snapshot stays at the path, as that may be the only folder that other nodes see.
			for _, other := range r.places[1:] {
				if other != place {
					other.discard()
				}
			}
			return r.nameOf(i), nil
		}
		// The servers of a network file system tell of a quota only by refusing a write.
		if errors.Is(err, errNearlyFull) || !s.final && errors.Is(err, syscall.EDQUOT) {
			place.discard()
		}
		fault = cmp.Or(fault, err)
	}
	return "", fault
}

func (r *Recording) nameOf(place int) string {
	if place == 0 {
		return r.path
	}
	return r.places[place].target.Path
}

// SaveAll is for a recording of no part of its own. It saves a whole profile at the path or, if someone has written
// there in the meantime, beside it.
func (r *Recording) SaveAll(p Profile) (where string, err error) {
	place := 0
	if r.places[0].target.CheckUnchanged() != nil {
		place = 1
	}
	return r.nameOf(place), r.places[place].target.Replace(func(w io.Writer) error { return Write(w, p) })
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

// DropPart frees the memory of the part last given to Save. Profile is then empty until the next.
func (r *Recording) DropPart() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.last = nil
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
