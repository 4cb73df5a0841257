package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// A cache thrashes if each chunk passes through it thrashingPasses times.
	thrashingPasses = 3
	// Fewer openings than manyReopenings can be those of a rank's workers, which have a cache each.
	manyReopenings = 10
	// Chunks are mostly empty at emptyFactor times the size of the values.
	emptyFactor = 4
	// Another shape of chunk must cut what a call moves to one in shapeFactor.
	shapeFactor = 8
	// Chunks that suit a selection are made at least selectedChunk large, to keep their index small.
	selectedChunk = 64 * kib
)

func isLibraryTransfer(c *digest.Call, op string) bool {
	return c.Path.IsLibrary() && c.Path.Op == op && isOwnTransfer(c.Path)
}

// passes says how often one rank's calls took each of a dataset's chunks through the cache.
func (r *run) passes(c *digest.Call) float64 {
	s := r.chunksOf(c)
	if s == nil || s.isParallel {
		return 0
	}
	// The index is read too, and adds either few bytes or few calls.
	reads := r.within(c, isSystemRead)
	passes := min(ratio(perRank(reads.Bytes, c), s.StoredBytes), ratio(perRank(reads.Calls, c), s.StoredChunks))
	if passes /= float64(max(s.creations, 1)); c.Path.Op == profile.OpWrite {
		passes++
	}
	return min(passes, float64(perRank(c.Calls, c)))
}

// thrashingCache finds chunks that leave the cache before the program is done with them.
func thrashingCache(r *run) {
	for _, op := range []string{profile.OpRead, profile.OpWrite} {
		for _, reopened := range []bool{true, false} {
			e := r.weigh(func(c *digest.Call) bool {
				if !isLibraryTransfer(c, op) || r.passes(c) < thrashingPasses {
					return false
				}
				opens := r.chunksOf(c).opens
				if float64(opens) < max(r.passes(c)/2, thrashingPasses) {
					return !reopened
				}
				return reopened && opens >= manyReopenings
			}, func(c *digest.Call) int64 { return c.Time - int64(float64(c.Time)/r.passes(c)) })
			var fetched int64
			for _, c := range e.calls {
				fetched += r.chunksOf(c).unpack(r.within(c, isSystemRead).Bytes)
			}
			if fetched >= wastedBytes && r.matters(e) {
				r.explain(e, r.describeThrashing(e.focus(byStake), reopened))
			}
		}
	}
}

func (r *run) describeThrashing(m *evidence, reopened bool) Finding {
	c, s := m.lead, r.chunksOf(m.lead)
	f := Finding{ID: "amplification", Title: "The chunk cache is too small"}
	f.Text = fmt.Sprintf("%s read %s. The dataset has %s in %s, and each was fetched about %.0f times.",
		m.called(), text.Bytes(r.withinAll(m, isSystemRead).Bytes), text.Bytes(s.StoredBytes), s.chunks(), r.passes(c))
	if c.Path.Op == profile.OpWrite {
		f.ID = "read-modify-write"
		f.Text = fmt.Sprintf("%s read %s back. The dataset has %s in %s, and each was written about %.0f times.",
			m.called(), text.Bytes(r.withinAll(m, isSystemRead).Bytes), text.Bytes(s.StoredBytes), s.chunks(),
			r.passes(c))
	}
	perCall := s.unpack(r.within(c, isSystemRead).Bytes / c.Calls)
	f.Advice = s.cacheCure(c, perCall)
	if reopened {
		f.ID, f.Title = "dropped-cache", "Reopening the dataset drops its chunk cache"
		f.Text += fmt.Sprintf(" It was opened %s times.", text.Count(s.opens))
		keep := "Open the file and the dataset once, before the loop" +
			spelling{h5py: `: dataset = file[name], not file[name][i] in each round`}.at(c) + "."
		if s.unpacked() > defaultCache {
			keep += " " + f.Advice
		}
		f.Advice = keep
	}
	return f
}

// cacheCure is for calls that each touch perCall bytes of chunks. A cache for all chunks works in any order of calls.
func (s *stored) cacheCure(c *digest.Call, perCall int64) string {
	if s.unpacked() <= wholeCache {
		return fmt.Sprintf("Let the cache hold the dataset's %s of chunks: %s.",
			text.Bytes(s.unpacked()), s.cacheFor(c, s.unpacked()))
	}
	reshape := "Give the chunks the shape of what one call selects."
	if selection := s.selection(c.Path.Caller().Op); selection != nil {
		reshape = "Give the chunks the shape of what one call selects: " +
			s.rechunk(c, s.fitted(selection, selectedChunk)) + "."
	}
	// A call can straddle two layers of chunks.
	if needed := 2 * max(perCall, s.size(s.Chunk)); needed <= largestCache {
		return "If neighbouring calls use the same chunks, let the cache hold those of one call: " +
			s.cacheFor(c, needed) + ". If they jump about, no cache will do. " + reshape
	}
	return reshape
}

// chunkShape finds reads that fetch whole chunks for a few values of each.
func chunkShape(r *run) {
	better := func(s *stored) []int64 { return s.fitted(s.selection(profile.OpRead), selectedChunk) }
	fetched := func(c *digest.Call) int64 { return r.chunksOf(c).unpack(r.within(c, isSystemRead).Bytes) }
	needed := func(c *digest.Call) int64 {
		s := r.chunksOf(c)
		return scale(s.touched(better(s), s.ReadSelection), c.Calls, 1)
	}
	e := r.weigh(func(c *digest.Call) bool {
		s := r.chunksOf(c)
		return isLibraryTransfer(c, profile.OpRead) && s != nil && s.selection(profile.OpRead) != nil &&
			ratio(s.touched(s.Chunk, s.ReadSelection), s.touched(better(s), s.ReadSelection)) >= shapeFactor &&
			ratio(fetched(c), needed(c)) >= shapeFactor && fetched(c) >= wastedBytes && !r.worksForOthers(c)
	}, func(c *digest.Call) int64 { return c.Time - scale(c.Time, needed(c), fetched(c)) })
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	s := r.chunksOf(m.lead)
	r.explain(e, Finding{
		ID: "chunk-shape", Title: "The chunks lie across what is read",
		Text: fmt.Sprintf("%s read %s. The slowest selected %s values (%s) from %s, which are fetched whole.",
			m.called(), text.Bytes(r.withinAll(m, isSystemRead).Bytes), joined(s.ReadSelection, "x"),
			text.Bytes(s.size(s.ReadSelection)), s.chunks()),
		Advice: "If the data is mostly read this way, give the chunks that shape: " +
			s.rechunk(m.lead, better(s)) + ".",
	})
}

// movesValues is true for the outermost calls on a dataset that can move its chunks: transfers, flushes and closes.
func movesValues(c *digest.Call) bool {
	time, _ := c.OnDataset(&c.Counters)
	return time > 0 && c.Path.Op != profile.OpOpen && c.Bytes > 0
}

// emptyChunks finds chunks that reach far past the end of their dataset.
func emptyChunks(r *run) {
	e := r.weigh(func(c *digest.Call) bool {
		s := r.chunksOf(c)
		return s != nil && movesValues(c) && ratio(s.unpacked(), s.size(s.Shape)) >= emptyFactor
	}, func(c *digest.Call) int64 {
		s := r.chunksOf(c)
		return c.Time - scale(c.Time, s.size(s.Shape), s.unpacked())
	})
	var moved int64
	for _, c := range e.calls {
		moved += r.chunksOf(c).unpack(c.Bytes)
	}
	if moved < wastedBytes || !r.matters(e) {
		return
	}
	lead := e.focus(byStake).lead
	s := r.chunksOf(lead)
	r.explain(e, Finding{
		ID: "empty-chunks", Title: "The chunks are mostly empty",
		Text: fmt.Sprintf("The dataset has %s values (%s) in %s. Chunks are handled whole, so the calls worked on %s.",
			joined(s.Shape, "x"), text.Bytes(s.size(s.Shape)), s.chunks(), text.Bytes(moved)),
		Advice: "Make the chunks no larger than the data: " + s.rechunk(lead, s.fitted(s.Chunk, 0)) + ".",
	})
}

// storedPiecesAdvice is for the small pieces in which HDF5 carries out a large call.
func (r *run) storedPiecesAdvice(own *digest.Call) string {
	s := r.chunksOf(own)
	switch {
	case s == nil:
		return "The dataset has no chunks, and the selection cuts it into short runs. Select whole rows, and " +
			"pick the values in memory."
	case s.size(s.Chunk) < selectedChunk || len(s.Filters) > 0:
		if s.size(s.Chunk) >= largeSize {
			return "Each piece is one of the " + s.chunks() + ", which shrink this far. They need no change."
		}
		return "Each piece is one of the " + s.chunks() + ". Make them larger: " +
			s.rechunk(own, s.fitted(s.Chunk, largeSize)) + "."
	case s.isParallel:
		return "Through MPI-IO, HDF5 does not cache the " + s.chunks() + ". Select whole chunks, or transfer " +
			"collectively with H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE)."
	}
	return "The " + s.chunks() + " do not fit the chunk cache, so HDF5 moves each run of neighbouring values by " +
		"itself. " + s.cacheCure(own, s.size(s.Chunk))
}

// wholeChunksAdvice is for calls that each pass a small part of a chunk.
func (s *stored) wholeChunksAdvice(c *digest.Call) string {
	if s.size(s.Chunk) < smallSize {
		return "Collect the values in an array, and pass 1 MiB or more at once. The " + s.chunks() +
			" are small too: " + s.rechunk(c, s.fitted(s.Chunk, largeSize)) + "."
	}
	advice := "Each call takes a small part of the " + s.chunks() + ". Pass whole chunks, or many at once."
	if c.Path.Op == profile.OpWrite {
		advice += spelling{h5py: " h5py broadcasts a smaller value row by row, so assign a whole array: " +
			"dataset[...] = numpy.full(dataset.shape, value)."}.at(c)
	}
	return advice
}
