// Package access finds the common sizes and strides of transfers, and the bytes that they moved more than once.
// The transfers come as runs, so the work grows with how irregular they are and not with their number.
package access

import (
	"cmp"
	"slices"

	"iotrace/aggregate/profile"
)

// A Run is Count transfers of Size bytes by one thread, whose starts lie Stride apart. Start is -1 if it is unknown.
type Run struct {
	Start, Stride, Size, Count int64
	Thread                     int32
}

func (r Run) last() int64 { return r.Start + (r.Count-1)*r.Stride }

func (r Run) isPlaced() bool { return r.Start >= 0 && r.Size > 0 }

// A Series is the transfers of one call path on one file.
type Series struct {
	// Runs has each thread's in the order in which they were made.
	Runs []Run
	// Unplaced counts further transfers by their size.
	Unplaced []profile.Frequency
	// These cover all transfers, including any that neither list has. End is the highest offset that one reached.
	Transfers, Bytes, End int64
}

// AddUnplaced counts transfers whose offsets are not kept. Of many sizes it keeps the common ones.
func (s *Series) AddUnplaced(size, count int64) {
	if count > 0 {
		s.Unplaced = append(s.Unplaced, profile.Frequency{Value: size, Count: count})
	}
	if len(s.Unplaced) > 4*profile.MaxFrequencies {
		s.Unplaced = profile.MostCommon(s.Unplaced)
	}
}

// counted gives how many transfers the lists have, and the bytes of those whose offsets are known.
func (s *Series) counted() (transfers, placedBytes int64) {
	for _, run := range s.Runs {
		if transfers += run.Count; run.isPlaced() {
			placedBytes += run.Count * run.Size
		}
	}
	for _, sizes := range s.Unplaced {
		transfers += sizes.Count
	}
	return transfers, placedBytes
}

// isUsable is false if the program went on while its counters were read, so that a run may stand in the list twice.
func (s *Series) isUsable() bool {
	transfers, placedBytes := s.counted()
	return transfers <= s.Transfers && placedBytes <= s.Bytes
}

// Describe gives a pattern its Transfers, Sizes, Strides and Gaps. It is Partial if a size is missing.
func Describe(all []*Series) (pattern profile.Pattern) {
	var sizes, strides, gaps []profile.Frequency
	step := func(stride, size, count int64) {
		if count > 0 {
			strides = append(strides, profile.Frequency{Value: stride, Count: count})
		}
		if count > 0 && stride > size {
			gaps = append(gaps, profile.Frequency{Value: stride - size, Count: count})
		}
	}
	for _, series := range all {
		transfers, placedBytes := series.counted()
		pattern.Transfers += series.Transfers
		if pattern.Partial = pattern.Partial || transfers != series.Transfers; !series.isUsable() {
			continue
		}
		sizes = append(sizes, series.Unplaced...)
		before := map[int32]Run{}
		for _, run := range series.Runs {
			if sizes = append(sizes, profile.Frequency{Value: run.Size, Count: run.Count}); !run.isPlaced() {
				continue
			}
			step(run.Stride, run.Size, run.Count-1)
			// Where offsets are missing, other transfers may lie between two runs.
			if last, follows := before[run.Thread]; follows && placedBytes == series.Bytes {
				step(run.Start-last.last(), last.Size, 1)
			}
			before[run.Thread] = run
		}
	}
	pattern.Sizes, pattern.Strides = profile.MostCommon(sizes), profile.MostCommon(strides)
	pattern.Gaps = profile.MostCommon(gaps)
	return pattern
}

// Repeated gives the bytes that were moved more than once, or a lower bound. It takes strided runs apart where they
// meet others, into at most mostPieces transfers, and says into how many.
func Repeated(all []*Series, mostPieces int) (repeated int64, pieces int, exact bool) {
	var placed []Run
	var followed, bytes, end int64
	exact = true
	for _, series := range all {
		_, placedBytes := series.counted()
		if exact = exact && placedBytes == series.Bytes && series.isUsable(); series.End > 0 {
			bytes, end = bytes+series.Bytes, max(end, series.End)
		}
		if !series.isUsable() {
			continue
		}
		for _, run := range series.Runs {
			if run.isPlaced() {
				followed, placed = followed+run.Count*run.Size, append(placed, run.ascending())
			}
		}
	}
	placed = sorted(placed)
	for repeated = followed; len(placed) > 0; {
		var overlap []Run
		overlap, placed = firstOverlap(placed)
		if needed := piecesOf(overlap); len(overlap) > 1 && needed <= int64(mostPieces-pieces) {
			overlap, pieces = joined(takenApart(overlap)), pieces+int(needed)
		} else if len(overlap) > 1 {
			exact = false
		}
		for _, run := range overlap {
			repeated -= run.Count * run.Size
		}
	}
	if !exact {
		// What exceeds the used part of the file must have been moved before.
		repeated = max(repeated, bytes-end)
	}
	return max(repeated, 0), pieces, exact
}

// ascending returns a run that covers the same bytes once, from the lowest up.
func (r Run) ascending() Run {
	first, stride := min(r.Start, r.last()), max(r.Stride, -r.Stride)
	if r.Count == 1 || stride <= r.Size {
		return Run{Start: first, Size: (r.Count-1)*stride + r.Size, Count: 1}
	}
	return Run{Start: first, Stride: stride, Size: r.Size, Count: r.Count}
}

// sorted orders runs by their start, and drops copies.
func sorted(runs []Run) []Run {
	slices.SortFunc(runs, func(a, b Run) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Stride, b.Stride), cmp.Compare(a.Count, b.Count))
	})
	return slices.Compact(runs)
}

// firstOverlap splits off the first runs whose spans overlap.
func firstOverlap(runs []Run) (overlap, rest []Run) {
	n, end := 1, runs[0].last()+runs[0].Size
	for ; n < len(runs) && runs[n].Start < end; n++ {
		end = max(end, runs[n].last()+runs[n].Size)
	}
	return runs[:n], runs[n:]
}

// piecesOf counts the transfers of the strided runs.
func piecesOf(runs []Run) (pieces int64) {
	for _, run := range runs {
		if run.Count > 1 {
			pieces += run.Count
		}
	}
	return pieces
}

func takenApart(runs []Run) (single []Run) {
	for _, run := range runs {
		for i := range run.Count {
			single = append(single, Run{Start: run.Start + i*run.Stride, Size: run.Size, Count: 1})
		}
	}
	return sorted(single)
}

// joined unites the single transfers that overlap.
func joined(single []Run) []Run {
	united := single[:1]
	for _, run := range single[1:] {
		if last := &united[len(united)-1]; run.Start <= last.Start+last.Size {
			last.Size = max(last.Size, run.Start+run.Size-last.Start)
		} else {
			united = append(united, run)
		}
	}
	return united
}
