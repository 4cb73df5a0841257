// Package perfetto writes a profile's events as a trace in Perfetto's protobuf
// format, with memory that does not grow with their number.
package perfetto

import (
	"bufio"
	"fmt"
	"io"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/export"
	"iotrace/reports/internal/peers"
	"iotrace/reports/internal/text"
)

// Write writes each call as a slice of its thread, timed in Unix
// nanoseconds on the run's common clock.
func Write(w io.Writer, p profile.Profile) error {
	d, err := export.DigestWithEvents(p)
	if err != nil {
		return err
	}
	resolver, err := peers.Of(p)
	if err != nil {
		return err
	}
	t := &trace{stream: newStream(bufio.NewWriterSize(w, 1<<16)), digest: d, peers: resolver, taken: map[int64]bool{}}
	t.writeNotes()
	for part, err := range p.Parts() {
		if err != nil {
			return err
		}
		if err := t.writePart(part); err != nil {
			return err
		}
	}
	return t.out.Flush()
}

type trace struct {
	*stream
	digest *digest.Digest
	peers  *peers.Resolver
	tracks int64
	taken  map[int64]bool
}

func (t *trace) nextTrack() int64 {
	t.tracks++
	return t.tracks
}

// uniqueID keeps a process's or thread's ID unless it was used before, on another
// host or by another program, as Perfetto would take the two for one.
func (t *trace) uniqueID(id int64) int64 {
	const pastLinuxIDs = 1 << 22
	if t.taken[id] || id <= 0 || id > pastLinuxIDs {
		id = pastLinuxIDs + 1 + int64(len(t.taken))
	}
	t.taken[id] = true
	return id
}

// writeNotes spans the run with what a reader must know, so that it is seen at any zoom.
func (t *trace) writeNotes() {
	name := "iotrace"
	if !t.digest.Complete {
		name += " (incomplete)"
	}
	notes := append([]string{"Command: " + text.Command(t.digest.Command), t.clockNote()}, export.Caveats(t.digest)...)
	notesTrack := newTrack(t.nextTrack())
	t.describe(notesTrack.id, message{}.text(trackName, name))
	for _, note := range notes {
		notesTrack.add(t.stream, 0, t.digest.Start, t.digest.Duration,
			message{}.number(eventName, t.intern(internedEventNames, note)))
	}
}

func (t *trace) clockNote() string {
	switch uncertainty := t.digest.ClockUncertainty; {
	case uncertainty < 0:
		return "Clock: the hosts' clocks were not compared, so their offsets are unknown"
	case uncertainty > 0:
		return fmt.Sprintf("Clock: each host is within %s of the common clock", text.Duration(uncertainty))
	}
	return "Clock: all ranks are on one clock"
}
