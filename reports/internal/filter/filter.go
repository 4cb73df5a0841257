// Package filter narrows a profile, so that every format can show a part of a run.
package filter

import (
	"iter"
	"slices"

	"iotrace/aggregate/profile"
)

// filtered changes a shallow copy of each part. Its functions replace the
// slices that they change, since the original shares them.
type filtered struct {
	whole profile.Profile
	// note tells the reader what was left out.
	note   string
	header func(*profile.Header)
	part   func(*profile.Part) error
}

// Whole implements digest.Selection.
func (f filtered) Whole() profile.Profile {
	if outer, ok := f.whole.(filtered); ok {
		return outer.Whole()
	}
	return f.whole
}

func (f filtered) Headers() []profile.Header {
	headers := slices.Clone(f.whole.Headers())
	for i := range headers {
		f.change(&headers[i])
	}
	return headers
}

func (f filtered) change(header *profile.Header) {
	header.Warnings = append(slices.Clip(header.Warnings), profile.Warning{Text: f.note})
	if f.header != nil {
		f.header(header)
	}
}

func (f filtered) Parts() iter.Seq2[*profile.Part, error] {
	return func(yield func(*profile.Part, error) bool) {
		for original, err := range f.whole.Parts() {
			var part profile.Part
			if err == nil {
				part = *original
				part.Processes = slices.Clone(part.Processes)
				err = f.part(&part)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if f.change(&part.Header); !yield(&part, nil) {
				return
			}
		}
	}
}

// keepEvents passes on the events for which keep is true. It may change them.
func keepEvents(part *profile.Part, keep func(*profile.Event) bool) {
	all := part.Events
	if all == nil {
		return
	}
	part.Events = func(yield func(profile.Event, error) bool) {
		// One variable serves all events, so that they need no allocation each.
		var event profile.Event
		var err error
		for event, err = range all {
			if (err != nil || keep(&event)) && !yield(event, err) {
				return
			}
		}
	}
}

func where[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, element := range all {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}
