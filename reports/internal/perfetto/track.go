package perfetto

import "slices"

// A track is one thread's nested slices.
//
// Perfetto sorts by time and keeps the file's order among equal times. A call
// arrives after the calls inside it, so if they began in the same nanosecond
// its beginning would be sorted after theirs. The first beginnings inside a call
// are therefore held back until that call arrives.
type track struct {
	id int64
	// held[depth] belongs to the calls at that depth whose caller is yet to come.
	held []beginnings
	end  message
}

// beginnings are events of one moment, in the order in which they must be written.
type beginnings struct {
	moment int64
	events []message
}

func newTrack(id int64) *track {
	return &track{id: id, end: message{}.number(eventType, sliceEnd).number(eventTrack, id)}
}

// add writes a slice. The event holds its name and arguments.
func (t *track) add(s *stream, depth int, start, duration int64, event message) {
	kind := int64(instant)
	if duration > 0 {
		kind = sliceBegin
	}
	event = event.number(eventType, kind).number(eventTrack, t.id)
	for len(t.held) <= depth {
		t.held = append(t.held, beginnings{})
	}
	if level := &t.held[depth]; depth > 0 && (len(level.events) == 0 || level.moment == start) {
		level.moment, level.events = start, append(level.events, slices.Clone(event))
		for inner := depth + 1; inner < len(t.held); inner++ {
			if t.held[inner].moment == start {
				level.events = append(level.events, t.held[inner].events...)
				t.held[inner].events = t.held[inner].events[:0]
			}
		}
	} else {
		s.event(start, event)
	}
	t.release(s, depth+1)
	if duration > 0 {
		s.event(start+duration, t.end)
	}
}

// release writes what is held at a depth and beneath it.
func (t *track) release(s *stream, depth int) {
	for ; depth < len(t.held); depth++ {
		level := &t.held[depth]
		for _, event := range level.events {
			s.event(level.moment, event)
		}
		level.events = level.events[:0]
	}
}
