package stripes

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// mostBitmapWords bounds the memory for the stripes that the processes have written into. Past it, fewer are counted.
const mostBitmapWords = 1 << 18

// A tally is what one process's series have shown.
type tally struct {
	corrections Corrections
	files       map[uint64]*placement
	// seen holds the last series of each thread's slots, and how much of it has been taken.
	seen map[slot]progress
}

type slot struct {
	tid   int32
	index uint32
}

type progress struct {
	began, serial uint64
	count         uint32
}

type placement struct {
	targets map[int64]*profile.TargetBytes
	// written has a bit for each stripe, and stripes counts them.
	written map[bitmapWord]uint64
	stripes int64
}

type bitmapWord struct{ stripeSize, index int64 }

func (t *Table) tallyOf(process uint64) *tally {
	if t.processes[process] == nil {
		t.processes[process] = &tally{Corrections{}, map[uint64]*placement{}, map[slot]progress{}}
	}
	return t.processes[process]
}

// isSound keeps a wild write in the traced program from making the tracer fail or work for long.
func isSound(s *records.Series) bool {
	const mostCalls, mostBytes, largestOffset = 1 << 22, 1 << 40, 1 << 62
	last := float64(s.Offset) + float64(s.Count-1)*float64(s.Stride)
	return s.Count > 0 && s.Count <= mostCalls && s.Size >= 0 && s.Size <= mostBytes/int64(s.Count) &&
		min(float64(s.Offset), last) >= 0 && max(float64(s.Offset), last) < largestOffset &&
		s.Slot < records.SeriesSlots
}

// takeNew cuts a series down to the transfers that have not been seen, and says whether there are any.
func (p *tally) takeNew(s *records.Series) bool {
	at, now := slot{s.Tid, s.Slot}, progress{s.Began, s.Serial, s.Count}
	switch last := p.seen[at]; {
	case last.began == now.began && last.serial == now.serial && now.count > last.count:
		s.Offset, s.Count = s.Offset+int64(last.count)*s.Stride, s.Count-last.count
	// A later thread can have the id of one that has ended, and counts its series anew.
	case now.serial <= last.serial && now.began <= last.began:
		return false
	}
	p.seen[at] = now
	return true
}

func (t *Table) count(f *file, s *records.Series) {
	p, layout := t.processes[s.Key.Process], f.storage.Layout
	engineMask := int64(s.BlockSize) - 1
	if p == nil || layout == nil && f.storage.BlockSize == int64(s.BlockSize) && f.storage.BlockSize&engineMask == 0 {
		return
	}
	var correction int64
	for i := range int64(s.Count) {
		offset := s.Offset + i*s.Stride
		if f.storage.IsAligned(offset) {
			correction++
		}
		if offset&engineMask == 0 {
			correction--
		}
	}
	if correction != 0 {
		p.corrections[s.Key] += correction
	}
	if layout == nil || s.Size == 0 {
		return
	}
	if p.files[s.Key.File] == nil {
		p.files[s.Key.File] = &placement{targets: map[int64]*profile.TargetBytes{}}
	}
	count, size := int64(s.Count), s.Size
	if s.Stride == size {
		count, size = 1, count*size
	}
	for i := range count {
		for piece := range layout.Pieces(s.Offset+i*s.Stride, size) {
			t.addPiece(p.files[s.Key.File], f, piece, s.Writes != 0)
		}
	}
}

func (t *Table) addPiece(p *placement, f *file, piece profile.Piece, writes bool) {
	if piece.HasTarget {
		if p.targets[piece.Target] == nil {
			p.targets[piece.Target] = &profile.TargetBytes{Target: piece.Target}
		}
		if target := p.targets[piece.Target]; writes {
			target.Written += piece.Bytes
		} else {
			target.Read += piece.Bytes
		}
	}
	if !writes {
		return
	}
	size := f.storage.BlockAt(piece.Stripe)
	word, bit := bitmapWord{size, piece.Stripe / size / 64}, uint64(1)<<(piece.Stripe/size%64)
	bits, isKnown := p.written[word]
	if bits&bit != 0 || !isKnown && t.bitmapWords >= mostBitmapWords {
		return
	}
	if p.written == nil {
		p.written = map[bitmapWord]uint64{}
	}
	if p.written[word], p.stripes = bits|bit, p.stripes+1; !isKnown {
		t.bitmapWords++
	}
}

// Placements lists a process's bytes by file and target. index gives the place of a name's id in the part's table.
func (t *Table) Placements(process uint64, index func(id uint64) int32) (all []profile.Placement) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.processes[process] == nil {
		return nil
	}
	for id, p := range t.processes[process].files {
		placed := profile.Placement{File: index(id), WrittenStripes: p.stripes}
		for _, target := range slices.Sorted(maps.Keys(p.targets)) {
			placed.Targets = append(placed.Targets, *p.targets[target])
		}
		all = append(all, placed)
	}
	slices.SortFunc(all, func(a, b profile.Placement) int { return cmp.Compare(a.File, b.File) })
	return all
}

// Forget frees what is kept for a process.
func (t *Table) Forget(process uint64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if p := t.processes[process]; p != nil {
		for _, placed := range p.files {
			t.bitmapWords -= len(placed.written)
		}
		delete(t.processes, process)
	}
}
