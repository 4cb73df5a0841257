package ledger

import (
	"math/bits"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

func amountsOf(bin *profile.Bin) [5]*int64 {
	return [...]*int64{&bin.Time, &bin.Read, &bin.Written, &bin.ReadTime, &bin.WriteTime}
}

// binOf is what outermost calls of one function add to a timeline.
func binOf(op string, time, bytes, written int64) profile.Bin {
	bin := profile.Bin{Time: time, Read: bytes - written, Written: written}
	switch op {
	case profile.OpRead:
		bin.ReadTime = time
	case profile.OpWrite:
		bin.WriteTime = time
	}
	return bin
}

func addBins(record *profile.Process, account *records.Account) {
	if account.IoTime == 0 {
		return
	}
	var bins [records.BinCount]profile.Bin
	for i, bin := range account.Bins {
		bins[i] = profile.Bin{
			Time: int64(bin.Time), Read: int64(bin.Read), Written: int64(bin.Written),
			ReadTime: int64(bin.ReadTime), WriteTime: int64(bin.WriteTime),
		}
	}
	mergeBins(record, 0, bins[:], 1<<account.BinShift)
}

// mergeBins adds bins of another width to a record's, which it does not change in place.
func mergeBins(record *profile.Process, first int, bins []profile.Bin, width int64) {
	if len(bins) == 0 {
		return
	}
	var sums [records.BinCount]profile.Bin
	widest := max(width, record.BinWidth)
	add := func(first int, bins []profile.Bin, width int64) {
		for i := range bins {
			sum := amountsOf(&sums[int64(first+i)*width/widest])
			for field, amount := range amountsOf(&bins[i]) {
				*sum[field] += *amount
			}
		}
	}
	add(int(record.FirstBin), record.Bins, record.BinWidth)
	add(first, bins, width)
	used := len(sums)
	for used > 0 && sums[used-1] == (profile.Bin{}) {
		used--
	}
	first = max(slices.IndexFunc(sums[:used], func(bin profile.Bin) bool { return bin != profile.Bin{} }), 0)
	record.FirstBin, record.Bins, record.BinWidth = uint8(first), slices.Clone(sums[first:used]), widest
}

// spread adds an amount evenly over a span.
func spread(record *profile.Process, span profile.Span, amount profile.Bin) {
	if span.Start < 0 || span.End <= span.Start {
		return
	}
	width := int64(1) << bits.Len64(uint64(span.End/records.BinCount))
	bins := make([]profile.Bin, span.End/width+1)
	for i := span.Start / width; i < int64(len(bins)); i++ {
		bins[i] = amount
		inside := min(span.End, (i+1)*width) - max(span.Start, i*width)
		amounts := amountsOf(&bins[i])
		scale(float64(inside)/float64(span.End-span.Start), amounts[:]...)
	}
	mergeBins(record, 0, bins, width)
}

// takeFromBins takes an amount out of the bins of a span, in place.
func takeFromBins(record *profile.Process, span profile.Span, amount profile.Bin) {
	// A row with a longer span may have emptied these bins in place of its own, so the rest comes from the others.
	for step := range 2 * len(record.Bins) {
		i := step % len(record.Bins)
		start := (int64(record.FirstBin) + int64(i)) * record.BinWidth
		if step == i && (start+record.BinWidth <= span.Start || start > span.End) {
			continue
		}
		has := amountsOf(&record.Bins[i])
		for field, left := range amountsOf(&amount) {
			taken := min(*has[field], *left)
			*has[field], *left = *has[field]-taken, *left-taken
		}
	}
}
