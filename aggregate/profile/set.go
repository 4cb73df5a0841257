package profile

import (
	"cmp"
	"iter"
	"runtime"
	"slices"
	"sync"

	"iotrace/aggregate/internal/frame"
)

// A Set is a profile whose parts stay compressed in their files until they are
// asked for. The zero Set is empty.
type Set struct {
	// Progress, if set, is called after each part of a pass over the set.
	Progress func(done, total int)
	// Packs leaves the rows of a large part packed, for a reader that uses Process.AllRows.
	Packs bool

	parts   []*storedPart
	skipped []string
	held    int64
}

// NoteSkipped records, in a sentence for the user, that input was left out.
// Readers see it as an Incomplete warning of the first part. It belongs to no
// part in the file, so it outlasts every later merge.
func (s *Set) NoteSkipped(sentence string) { s.skipped = append(s.skipped, sentence) }

// DropDamaged reads every part in full, drops the unreadable, and says why.
func (s *Set) DropDamaged() []error {
	var (
		intact []*storedPart
		faults []error
	)
	check := func(part *storedPart) (*storedPart, error) { return part, part.check() }
	for part, err := range ahead(s, check) {
		if err != nil {
			faults = append(faults, err)
		} else {
			intact = append(intact, part)
		}
	}
	s.parts = intact
	return faults
}

// Normalize keeps only the latest snapshot of each part, and sorts the parts by
// run, host and start. The result does not depend on how the set was built.
func (s *Set) Normalize() {
	slices.SortFunc(s.parts, func(a, b *storedPart) int {
		return cmp.Or(cmp.Compare(a.header.ID, b.header.ID), cmp.Compare(b.header.Sequence, a.header.Sequence),
			cmp.Compare(finality(b), finality(a)), a.compareContent(b))
	})
	s.parts = slices.CompactFunc(s.parts, func(a, b *storedPart) bool {
		return a.header.ID == b.header.ID && (a.header.ID != "" || a.compareContent(b) == 0)
	})
	slices.SortStableFunc(s.parts, func(a, b *storedPart) int {
		return cmp.Or(cmp.Compare(a.header.Run, b.header.Run), cmp.Compare(a.header.Host, b.header.Host),
			cmp.Compare(a.header.Start, b.header.Start))
	})
	slices.Sort(s.skipped)
	s.skipped = slices.Compact(s.skipped)
}

func finality(part *storedPart) int {
	if part.header.Final {
		return 1
	}
	return 0
}

// Origins names the file of each part, in the order of Headers.
func (s *Set) Origins() []string {
	names := make([]string, len(s.parts))
	for i, part := range s.parts {
		names[i] = part.source.name
	}
	return names
}

func (s *Set) headerOf(part *storedPart) Header {
	header := part.header
	if part == s.parts[0] {
		header.warn(s.skipped...)
	}
	return header
}

// Headers implements Profile.
func (s *Set) Headers() []Header {
	headers := make([]Header, len(s.parts))
	for i, part := range s.parts {
		headers[i] = s.headerOf(part)
	}
	return headers
}

// Parts implements Profile. It decodes a few parts ahead, in parallel.
func (s *Set) Parts() iter.Seq2[*Part, error] {
	return ahead(s, func(stored *storedPart) (*Part, error) {
		part, err := stored.decode(s.Packs)
		if err == nil {
			part.Header = s.headerOf(stored)
		}
		return part, err
	})
}

func (s *Set) copyTo(w *frame.Writer) error {
	for i, part := range s.parts {
		if err := copyFrames(w, part.source, slices.Concat(part.events, part.rest)); err != nil {
			return err
		}
		s.advance(i + 1)
	}
	if len(s.skipped) == 0 {
		return nil
	}
	var c coder
	skippedFields(&c, &s.skipped)
	f, err := c.frame(frame.Skipped)
	if err != nil {
		return err
	}
	return addFrames(w, f)
}

func (s *Set) advance(done int) {
	if s.Progress != nil {
		s.Progress(done, len(s.parts))
	}
}

// maxAhead bounds the memory and descriptors in use on a node with many cores.
const maxAhead = 4

// ahead yields work's result for each part in order, while it works on the next few.
func ahead[T any](s *Set, work func(*storedPart) (T, error)) iter.Seq2[T, error] {
	type result struct {
		value T
		err   error
	}
	return func(yield func(T, error) bool) {
		var (
			workers sync.WaitGroup
			queue   []chan result
		)
		defer workers.Wait()
		window := min(runtime.GOMAXPROCS(0), maxAhead)
		for i := range s.parts {
			for next := i + len(queue); next < len(s.parts) && len(queue) <= window; next++ {
				done := make(chan result, 1)
				queue = append(queue, done)
				workers.Go(func() {
					value, err := work(s.parts[next])
					done <- result{value, err}
				})
			}
			first := <-queue[0]
			queue = queue[1:]
			s.advance(i + 1)
			if !yield(first.value, first.err) {
				return
			}
		}
	}
}
