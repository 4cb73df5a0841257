package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// selections holds, for each path, file and dataset, a sample of each kind of selection that any process has made.
// A sample's weight is that of all of its kind.
type selections map[records.RowKey][]records.SelectionNote

func (all selections) add(note records.SelectionNote) {
	// Past mostKeys, only the calls that take leastTime count, up to twice as many.
	const mostKeys, leastTime, mostKinds = 1 << 12, time.Millisecond, 8
	note.Key.Process = 0
	kinds, known := all[note.Key]
	if !known && (len(all) >= 2*mostKeys || len(all) >= mostKeys && note.Weight < uint64(leastTime)) {
		return
	}
	isAlike := func(old records.SelectionNote) bool {
		old.Start, old.Weight = note.Start, note.Weight
		return old == note
	}
	switch at := slices.IndexFunc(kinds, isAlike); {
	case at >= 0:
		kinds[at].Weight += note.Weight
	case len(kinds) < mostKinds:
		kinds = append(kinds, note)
	case note.Weight > kinds[mostKinds-1].Weight:
		kinds[mostKinds-1] = note
	}
	slices.SortStableFunc(kinds, func(a, b records.SelectionNote) int { return cmp.Compare(b.Weight, a.Weight) })
	all[note.Key] = kinds
}

type datasetName struct{ file, object string }

func nameOf(part *profile.Part, key rowKey) datasetName {
	return datasetName{part.Files[key.file].Name, part.Objects[key.object]}
}

// selected is what a final part needs of the ledger once its datasets are described.
type selected struct {
	reads, writes map[datasetName][]records.SelectionNote
	// calls has the catalog's row for each of the part's paths, and sums each process's netCDF selections.
	calls []*catalog.Function
	sums  []map[rowKey]*records.NetcdfSums
}

func (l *Ledger) nameSelections(part *profile.Part) *selected {
	if !part.Final {
		return nil
	}
	s := &selected{reads: map[datasetName][]records.SelectionNote{}, writes: map[datasetName][]records.SelectionNote{}}
	for raw, notes := range l.selections {
		// A call whose row was lost has names that the part lacks.
		if at := l.rowKey(raw); int(at.file) < len(part.Files) && int(at.object) < len(part.Objects) {
			named := s.writes
			if l.called(at.path).Op == profile.OpRead {
				named = s.reads
			}
			named[nameOf(part, at)] = append(named[nameOf(part, at)], notes...)
		}
	}
	for path := range part.Paths {
		s.calls = append(s.calls, l.called(int32(path)))
	}
	for _, p := range l.listed[:len(part.Processes)] {
		s.sums = append(s.sums, p.netcdfSums)
	}
	return s
}

// addTo completes the part's datasets and its netCDF rows.
func (s *selected) addTo(part *profile.Part) {
	described := map[datasetName]*profile.Dataset{}
	for i := range part.Datasets {
		d := &part.Datasets[i]
		name := datasetName{d.File, d.Object}
		d.TypicalRead, d.TypicalWrite = typical(d.Shape, s.reads[name]), typical(d.Shape, s.writes[name])
		d.ReadSelection, d.WriteSelection = lengthsOf(d.TypicalRead), lengthsOf(d.TypicalWrite)
		if described[name] = d; d.Layout == profile.LayoutChunked {
			d.Cache = cacheOf(slices.Concat(s.reads[name], s.writes[name]))
		}
	}
	s.addVariableSelections(part, described)
}

// cacheOf gives the cache with which most time was spent.
func cacheOf(notes []records.SelectionNote) *profile.ChunkCache {
	weights := map[profile.ChunkCache]uint64{}
	for _, note := range notes {
		if note.HasCache != 0 {
			weights[profile.ChunkCache{Bytes: int64(note.CacheBytes), Slots: int64(note.CacheSlots)}] += note.Weight
		}
	}
	if len(weights) == 0 {
		return nil
	}
	return new(slices.MaxFunc(slices.Collect(maps.Keys(weights)), func(a, b profile.ChunkCache) int {
		return cmp.Or(cmp.Compare(weights[a], weights[b]), cmp.Compare(a.Bytes, b.Bytes))
	}))
}

// typical returns one of the kind of selection that took most time, or nil.
func typical(shape []int64, notes []records.SelectionNote) (best *profile.Selection) {
	type kind struct {
		name     string
		elements int64
		lengths  [records.SelectionRank]int64
	}
	weights, most := map[kind]uint64{}, uint64(0)
	for i := range notes {
		if s := selectionOf(shape, &notes[i]); s != nil {
			k := kind{name: s.Kind, elements: s.Elements}
			copy(k.lengths[:], lengthsOf(s))
			if weights[k] += notes[i].Weight; weights[k] > most {
				best, most = s, weights[k]
			}
		}
	}
	return best
}

func lengthsOf(s *profile.Selection) (lengths []int64) {
	if s != nil && s.Kind == profile.SelectionRegular {
		for i := range s.Count {
			lengths = append(lengths, s.Count[i]*s.Block[i])
		}
	}
	return lengths
}

var selectionKinds = map[uint32]string{
	records.SelectsAll: profile.SelectionRegular, records.SelectsRegular: profile.SelectionRegular,
	records.SelectsIrregular: profile.SelectionIrregular, records.SelectsPoints: profile.SelectionPoints,
}

// selectionOf returns nil unless the note selects something within the shape.
func selectionOf(shape []int64, note *records.SelectionNote) *profile.Selection {
	s := &profile.Selection{Kind: selectionKinds[note.Form], Elements: 1, Pieces: 1}
	fits := len(shape) <= records.SelectionRank && (note.Rank == 0 || note.Rank == uint64(len(shape)))
	for i := 0; fits && i < len(shape); i++ {
		length := uint64(shape[i])
		start, stride, count, block := note.Start[i], note.Stride[i], note.Count[i], note.Block[i]
		switch {
		case note.Form == records.SelectsAll:
			start, stride, count, block = 0, 1, 1, length
		case count == 1 || stride == block:
			stride, count, block = 1, 1, count*block
		}
		fits = min(count, block) > 0 && max(start, stride, count, block) <= length &&
			start+(count-1)*stride+block <= length
		s.Start, s.Stride = append(s.Start, int64(start)), append(s.Stride, int64(stride))
		s.Count, s.Block = append(s.Count, int64(count)), append(s.Block, int64(block))
		s.Elements, s.Pieces = s.Elements*int64(count*block), s.Pieces*int64(count)
	}
	switch {
	case s.Kind == "":
		return nil
	case s.Kind != profile.SelectionRegular:
		if s.Elements, s.Pieces = int64(note.Elements), int64(note.Pieces); !fits {
			s.Start, s.Stride, s.Count, s.Block = nil, nil, nil, nil
		}
	case !fits || note.Elements != 0 && note.Elements != uint64(s.Elements):
		// The dataset had another shape then.
		return nil
	}
	return s
}
