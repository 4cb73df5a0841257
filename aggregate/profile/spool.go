package profile

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"

	"iotrace/aggregate/internal/frame"
	"iotrace/aggregate/internal/output"
)

// spareChunks is how far the disk may fall behind before AddEvent waits.
const spareChunks = 32

var errNearlyFull = errors.New("the disk is nearly full, and the rest is left to the job")

// A spool streams events to a nameless file, which no crash leaves behind.
type spool struct {
	file *os.File

	mutex sync.Mutex
	chunk *eventChunk
	// needed is the least that the tables must hold for all events so far.
	needed tableSizes
	closed bool

	jobs  chan spoolJob
	spare chan *eventChunk
}

// A spoolJob is a chunk to write. If done is set, it gets the state after that.
type spoolJob struct {
	chunk *eventChunk
	done  chan<- spooled
}

// spooled describes all the events that a spool was given up to some moment.
type spooled struct {
	frames   []frame.Ref
	size     int64
	repaired int
	lost     int64
	cause    error
	needed   tableSizes
}

func newSpool(file *os.File) *spool {
	s := &spool{
		file: file, chunk: new(eventChunk),
		jobs: make(chan spoolJob, spareChunks), spare: make(chan *eventChunk, spareChunks+3),
	}
	go s.write()
	return s
}

func (s *spool) add(e Event) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return
	}
	s.needed.grow(&e)
	if s.chunk.add(e) {
		s.submit(nil)
	}
}

func (s *spool) submit(done chan<- spooled) {
	s.jobs <- spoolJob{s.chunk, done}
	select {
	case s.chunk = <-s.spare:
	default:
		s.chunk = new(eventChunk)
	}
}

// flush waits until all earlier events are written. It must not follow close.
func (s *spool) flush() spooled {
	done := make(chan spooled, 1)
	s.mutex.Lock()
	needed := s.needed
	s.submit(done)
	s.mutex.Unlock()
	state := <-done
	state.needed = needed
	return state
}

func (s *spool) close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	close(s.jobs)
	return s.file.Close()
}

func (s *spool) write() {
	var state spooled
	for job := range s.jobs {
		if job.chunk.events > 0 {
			if err := s.writeChunk(job.chunk, &state); err != nil {
				state.lost += job.chunk.events
				state.cause = cmp.Or(state.cause, err)
			}
		}
		job.chunk.reset()
		s.spare <- job.chunk
		if job.done != nil {
			job.done <- state
		}
	}
}

// writeChunk leaves state alone if it fails, so the next chunk takes this one's place.
func (s *spool) writeChunk(chunk *eventChunk, state *spooled) error {
	f, err := chunk.frame(frame.Events)
	if err != nil {
		return err
	}
	// The profile will hold a second copy of the events.
	if !output.HasRoom(s.file, state.size+2*int64(len(f.Payload))) {
		return errNearlyFull
	}
	w := frame.Writer{To: io.NewOffsetWriter(s.file, state.size), Length: state.size}
	ref, err := w.Add(f)
	if err != nil {
		return err
	}
	state.frames, state.size = append(state.frames, ref), w.Length
	state.repaired += chunk.repaired
	return nil
}
