package profile

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"iotrace/aggregate/internal/frame"
)

// A storedPart is a header, and the places of the part's frames.
type storedPart struct {
	header Header
	source *source
	events []frame.Ref
	// rest is the body, any frames of unknown kinds, and the header.
	rest []frame.Ref
}

// compareContent orders parts that their headers do not tell apart.
func (s *storedPart) compareContent(other *storedPart) int {
	byChecksum := func(a, b frame.Ref) int { return cmp.Compare(a.Checksum, b.Checksum) }
	return cmp.Or(
		slices.CompareFunc(s.rest, other.rest, byChecksum),
		slices.CompareFunc(s.events, other.events, byChecksum),
	)
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// decodeFrame runs decode over the content of f.
func decodeFrame(f frame.Frame, decode func(*coder)) error {
	// A large body is mostly packed rows, which can stay where they are.
	const large = 8 << 20
	buffer := new([]byte)
	if f.Size < large {
		buffer = scratch.Get().(*[]byte)
		defer scratch.Put(buffer)
	}
	data, err := f.Decompress(*buffer)
	if err != nil {
		return err
	}
	*buffer = data
	c := newDecoder(data, f.Allowance())
	c.ownsData = f.Size >= large
	decode(c)
	return c.err
}

func (s *storedPart) decode(packs bool) (*Part, error) {
	part := &Part{Header: s.header}
	for f, err := range s.source.frames(s.rest[:1]) {
		if err != nil {
			return nil, err
		}
		decodeBody := func(c *coder) {
			if packs {
				c.unpackedRows = UnpackedRows
			}
			bodyFields(c, part)
		}
		if err := decodeFrame(f, decodeBody); err != nil {
			return nil, s.source.blame(err)
		}
	}
	if err := part.validate(); err != nil {
		return nil, s.source.blame(frame.Damaged("%v", err))
	}
	if part.HasEvents {
		part.Events = s.decodeEvents(part.tableSizes())
	}
	return part, nil
}

func (s *storedPart) decodeEvents(tables tableSizes) iter.Seq2[Event, error] {
	// Events keep coming while a snapshot's tables are saved, and may be ahead of them.
	mayBeAhead := !s.header.Final ||
		slices.ContainsFunc(s.header.Warnings, func(w Warning) bool { return w.Incomplete })
	return func(yield func(Event, error) bool) {
		wanted := true
		decodeChunk := func(c *coder) {
			for start := int64(0); wanted && c.position < c.end; {
				var event Event
				eventFields(c, &event)
				start += event.Start
				event.Start = start
				switch {
				case c.err != nil:
				case tables.holdEvent(&event):
					wanted = yield(event, nil)
				case !mayBeAhead:
					c.fail("an event points outside the tables")
				}
			}
		}
		for f, err := range s.source.frames(s.events) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			if err := decodeFrame(f, decodeChunk); err != nil {
				yield(Event{}, s.source.blame(err))
				return
			}
			if !wanted {
				return
			}
		}
	}
}

// check reads all of the part.
func (s *storedPart) check() error {
	part, err := s.decode(true)
	if err != nil {
		return err
	}
	if part.HasEvents {
		for _, err := range part.Events {
			if err != nil {
				return err
			}
		}
	}
	for _, err := range s.source.frames(s.rest[1:]) {
		if err != nil {
			return err
		}
	}
	return nil
}
