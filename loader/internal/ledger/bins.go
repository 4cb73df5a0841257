package ledger

import (
	"math/bits"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// mergeBins adds bins of another width to a record's, which it does not change in place.
func mergeBins(record *profile.Process, bins []profile.Bin, width int64) {
	if len(bins) == 0 {
		return
	}
	old, oldWidth := record.Bins, record.BinWidth
	record.Bins, record.BinWidth = make([]profile.Bin, records.BinCount), max(width, oldWidth)
	add := func(bins []profile.Bin, width int64) {
		for i, bin := range bins {
			sum := &record.Bins[int64(i)*width/record.BinWidth]
			sum.Time, sum.Read, sum.Written = sum.Time+bin.Time, sum.Read+bin.Read, sum.Written+bin.Written
		}
	}
	add(old, oldWidth)
	add(bins, width)
	used := len(record.Bins)
	for used > 0 && record.Bins[used-1] == (profile.Bin{}) {
		used--
	}
	record.Bins = slices.Clone(record.Bins[:used])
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
		scale(float64(inside)/float64(span.End-span.Start), &bins[i].Time, &bins[i].Read, &bins[i].Written)
	}
	mergeBins(record, bins, width)
}
