package findings

import (
	"fmt"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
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

func (r *run) reshape(c *digest.Call) string {
	advice := cure("Give the dataset chunks in the shape of what one call selects")
	if s := r.storageOf(c); s != nil && s.selection(c.Path.Op) != nil {
		return advice + ": " + s.rechunk(r.dialectOf(c), s.suited(c.Path.Op)) + "."
	}
	return advice + "."
}

// chunkShape finds transfers that move whole chunks for a few values of each.
func chunkShape(r *run) {
	r.findShape(func(c *digest.Call) bool {
		s := r.chunksOf(c)
		return s != nil && s.liesAcross(c.Path.Op)
	})
}

// liesAcross is true if the typical call touches far more of the chunks than it would with another shape.
func (s *stored) liesAcross(op string) bool {
	selection := s.selection(op)
	return selection != nil && ratio(s.touched(s.Chunk, selection), s.touched(s.suited(op), selection)) >= shapeFactor
}

// contiguousShape is chunkShape for a dataset without chunks, of which HDF5 moves all that lies between close values.
func contiguousShape(r *run) {
	r.findShape(func(c *digest.Call) bool {
		s := r.storageOf(c)
		return s != nil && s.Layout == profile.LayoutContiguous && s.selection(c.Path.Op) != nil && !r.isClassic(c)
	})
}

// movedWithSuitedChunks is for calls whose typical selection is known.
func (r *run) movedWithSuitedChunks(c *digest.Call) int64 {
	s, op := r.storageOf(c), c.Path.Op
	return max(scale(s.touched(s.suited(op), s.selection(op)), c.Calls, 1), c.Selected)
}

func (r *run) findShape(matches func(*digest.Call) bool) {
	for _, direction := range [][2]string{{profile.OpRead, "read"}, {profile.OpWrite, "written"}} {
		op, done := direction[0], direction[1]
		isMove := func(p *digest.Path) bool { return isSystemCall(p) && p.Op == op }
		moved := func(c *digest.Call) int64 { return r.storageOf(c).unpack(r.within(c, isMove).Bytes) }
		needed := r.movedWithSuitedChunks
		e := r.weigh(func(c *digest.Call) bool {
			return isLibraryTransfer(c, op) && matches(c) && ratio(moved(c), needed(c)) >= shapeFactor &&
				moved(c) >= wastedBytes && !r.worksForOthers(c)
		}, func(c *digest.Call) int64 { return c.Time - scale(c.Time, needed(c), moved(c)) })
		if !r.matters(e) {
			continue
		}
		m := e.focus(byStake)
		s := r.storageOf(m.lead)
		title, layout := "The chunk shape does not fit the ", s.chunks()+", which are moved whole"
		if s.Layout != profile.LayoutChunked {
			title, layout = "The rows do not fit the ", "a dataset without chunks, in which they lie apart"
		}
		id, title, bytes := "chunk-shape", title+op+"s", r.withinAll(m, isMove).Bytes
		if r.chunksOf(m.lead) != nil && op == profile.OpWrite && s.creations > 0 &&
			m.lead.SelectedKnown() && emptyFactor*m.lead.Selected <= s.unpacked()*s.creations &&
			r.passes(m.lead) < thrashingPasses {
			id, title = "empty-chunks", "The chunks are mostly empty"
		}
		amount := text.Bytes(bytes)
		if s.unpack(bytes) > bytes {
			amount += ", which is about " + text.Bytes(s.unpack(bytes)) + " before compression"
		}
		r.explain(e, Finding{
			ID: id, Title: title,
			Text: fmt.Sprintf("%s moved %s. The typical one selected %s (%s) from %s.", m.called(),
				amount, values(s.selection(op)), text.Bytes(s.size(s.selection(op))), layout),
			Advice: "If the data is mostly " + done + " this way, give it chunks that suit such calls" +
				r.suitChunks(m.lead),
		})
	}
}

// suitChunks ends a sentence. Chunks that suit a program's reads can ruin its own writes, and the reverse.
func (r *run) suitChunks(c *digest.Call) string {
	s, d, other := r.storageOf(c), r.dialectOf(c), profile.OpWrite
	if c.Path.Op == profile.OpWrite {
		other = profile.OpRead
	}
	after := &stored{Dataset: new(*s.Dataset)}
	after.Chunk = s.suited(c.Path.Op)
	switch size := s.size(s.Shape); {
	case s.creations == 0 || !after.liesAcross(other):
		return ": " + s.rechunk(d, after.Chunk) + "."
	case size <= wholeCache && !s.isParallel:
		return fmt.Sprintf(": %s. The program's %ss cut across those, so also let the cache hold them all: %s.",
			d.chunks(after.Chunk), other, after.cacheFor(d, size+size/4))
	case other == profile.OpWrite:
		return " once it is written, as the program's writes cut across those: " +
			s.rechunkAfterwards(d, after.Chunk) + "."
	}
	return ": " + d.chunks(after.Chunk) + ". The program's reads cut across those, and will get slower."
}

// tinyChunks finds chunks that cost more to look up than to move. Those that are read one by one suit their calls.
func tinyChunks(r *run) {
	moved := func(c *digest.Call) int64 {
		s := r.chunksOf(c)
		return min(max(s.unpack(c.Bytes), c.Selected)/s.size(s.Chunk), s.StoredChunks*max(s.creations, 1)*
			int64(max(c.Spread.Ranks, 1)))
	}
	e := r.gather(func(c *digest.Call) bool {
		s := r.chunksOf(c)
		time, _ := c.OnDataset(&c.Counters)
		return s != nil && s.size(s.Chunk) < smallSize && s.StoredChunks >= splitFactor && time > 0 &&
			(c.Path.Op == profile.OpWrite || c.Path.Op == profile.OpClose || c.Path.Family == "H5Dset_extent" ||
				c.Path.Op == profile.OpRead && c.Path.IsDataTransfer() && moved(c) >= splitFactor*c.Calls)
	})
	var chunks int64
	own := &evidence{}
	for _, c := range e.calls {
		if chunks += moved(c); isLibraryTransfer(c, c.Path.Op) {
			own.add(c, c.Time)
		}
	}
	if chunks < manySmall || own.lead == nil || !r.matters(e) {
		return
	}
	m := own.focus(byStake)
	s := r.chunksOf(m.lead)
	f := Finding{
		ID: "small-transfers", Title: "The chunks are tiny",
		Text: fmt.Sprintf("The dataset has %s %s, and HDF5 handles each by itself.",
			text.Count(s.StoredChunks), s.chunks()),
		Advice: "Make the chunks larger: " + s.rechunk(r.dialectOf(m.lead), s.enlarged(m.lead.Path.Op)) + ".",
	}
	if e.lead = m.lead; m.Calls >= manySmall && meanSize(&m.Counters) < smallSize {
		f.Text += fmt.Sprintf(" %s was called %s times.", m.caller(), text.Count(m.Calls))
		f.Advice += " " + cure("Also collect the values of many steps in an array, and pass them in one call.")
	}
	f.Text += m.extent()
	r.explain(e, f)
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
	moved := e.sum(func(c *digest.Call) int64 { return r.chunksOf(c).unpack(c.Bytes) })
	if moved < wastedBytes || !r.matters(e) {
		return
	}
	lead := e.focus(byStake).lead
	s := r.chunksOf(lead)
	advice, chunk := "Make the chunks no larger than the data: ", s.fitted(s.Chunk, 0, largestChunk)
	if shared := s.grown(chunk, r.boundsOfAlike(s), selectedChunk); !slices.Equal(shared, chunk) {
		advice, chunk = "Make the chunks smaller, yet large enough for the longer datasets that have the same: ", shared
	}
	r.explain(e, Finding{
		ID: "empty-chunks", Title: "The chunks are mostly empty",
		Text: fmt.Sprintf("The dataset has %s (%s) in %s. Chunks are handled whole, so the calls worked on about %s.",
			values(s.Shape), text.Bytes(s.size(s.Shape)), s.chunks(), text.Bytes(moved)),
		Advice: advice + s.rechunk(r.dialectOf(lead), chunk) + ".",
	})
}

// boundsOfAlike is the part of a chunk that any dataset with such chunks can fill. One line of code probably makes them
// all, so a cure changes them all.
func (r *run) boundsOfAlike(s *stored) []int64 {
	bounds := make([]int64, len(s.Chunk))
	for _, d := range r.Datasets {
		if other := d.Storage; other != nil && slices.Equal(other.Chunk, s.Chunk) && len(other.Shape) == len(bounds) {
			for i, length := range other.Shape {
				bounds[i] = max(bounds[i], min(length, s.Chunk[i]))
			}
		}
	}
	return bounds
}
