package profile

import (
	"cmp"
	"slices"
)

// A Pattern describes one process's reads or writes, in one layer, on a file or, if Object is not 0, on one dataset
// of it. A file's Pattern includes those of its datasets. Several may share all four keys, and then add up.
type Pattern struct {
	File, Object int32
	// Layer is LayerPOSIX or LayerMPIIO, and Op is OpRead or OpWrite. MPI-IO has only Transfers and Sizes.
	Layer, Op string
	// Transfers counts the calls that succeeded and whose size is known.
	Transfers int64
	// A stride is the distance from the start of one transfer to the start of the next on the same call path, and a
	// gap is the distance from its end, where that is positive. Each list has the most common value first.
	Sizes, Strides, Gaps []Frequency
	// Repeated is the part of the bytes that the process had moved before, in the same direction.
	Repeated int64
	// Partial is true if there were too many irregular transfers to follow. Then Repeated and the counts in the lists
	// are lower bounds.
	Partial bool
}

// A Frequency says how often a value occurred.
type Frequency struct{ Value, Count int64 }

// MaxFrequencies bounds each list of a Pattern.
const MaxFrequencies = 16

// Add adds the transfers of other to the pattern, which keeps its keys.
func (p *Pattern) Add(other *Pattern) {
	p.Transfers, p.Repeated = p.Transfers+other.Transfers, p.Repeated+other.Repeated
	p.Partial = p.Partial || other.Partial
	p.Sizes = MostCommon(slices.Concat(p.Sizes, other.Sizes))
	p.Strides = MostCommon(slices.Concat(p.Strides, other.Strides))
	p.Gaps = MostCommon(slices.Concat(p.Gaps, other.Gaps))
}

// MostCommon adds up the counts of equal values, and returns the MaxFrequencies highest. It reorders its argument.
func MostCommon(list []Frequency) []Frequency {
	slices.SortFunc(list, func(a, b Frequency) int { return cmp.Compare(b.Value, a.Value) })
	var sums []Frequency
	for _, entry := range list {
		if last := len(sums) - 1; last >= 0 && sums[last].Value == entry.Value {
			sums[last].Count += entry.Count
		} else {
			sums = append(sums, entry)
		}
	}
	slices.SortStableFunc(sums, func(a, b Frequency) int { return cmp.Compare(b.Count, a.Count) })
	return slices.Clone(sums[:min(len(sums), MaxFrequencies)])
}

func patternFields(c *coder, p *Pattern) {
	defer c.finish(c.begin())
	signed(c, &p.File)
	signed(c, &p.Object)
	text(c, &p.Layer)
	text(c, &p.Op)
	count(c, &p.Transfers)
	list(c, &p.Sizes, frequencyFields)
	list(c, &p.Strides, frequencyFields)
	list(c, &p.Gaps, frequencyFields)
	count(c, &p.Repeated)
	flag(c, &p.Partial)
}

func frequencyFields(c *coder, f *Frequency) {
	defer c.finish(c.begin())
	signed(c, &f.Value)
	count(c, &f.Count)
}
