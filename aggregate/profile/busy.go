package profile

import (
	"cmp"
	"math"
	"slices"
)

// An Interval is a stretch of time in which calls were under way for Busy
// nanoseconds. Busy is less than its length if it was joined across gaps.
type Interval struct{ Start, End, Busy int64 }

// Intervals say when at least one of some calls was under way. They are in
// order and do not overlap.
type Intervals []Interval

// MaxIntervals bounds a list, so that it does not grow with a job's run time.
const MaxIntervals = 512

// A Use says when a process had a call under way on a file or, if Object is
// not 0, on one dataset of that file. Several Uses may share both, and then unite.
type Use struct {
	File, Object int32
	Busy         Intervals
}

// Total is the wall time during which a call was under way.
func (list Intervals) Total() (busy int64) {
	for _, interval := range list {
		busy += interval.Busy
	}
	return busy
}

// Shifted returns a copy whose moments are later by shift.
func (list Intervals) Shifted(shift int64) Intervals {
	shifted := slices.Clone(list)
	for i := range shifted {
		shifted[i].Start, shifted[i].End = shifted[i].Start+shift, shifted[i].End+shift
	}
	return shifted
}

// Within returns the part of the list that lies in a span.
func (list Intervals) Within(span Span) (inside Intervals) {
	for _, interval := range list {
		if start, end := max(interval.Start, span.Start), min(interval.End, span.End); start < end {
			inside = append(inside, Interval{start, end, rounded(interval.density() * float64(end-start))})
		}
	}
	return inside
}

// Bounded returns at most limit intervals with the same total, by joining
// across the smallest gaps. It leaves the first quarter of them as they are,
// as the sample from which Unite learns how two lists overlap.
func (list Intervals) Bounded(limit int) Intervals {
	if len(list) <= limit {
		return list
	}
	cuts := make([]int, 0, len(list))
	for i := limit/4 + 1; i < len(list); i++ {
		cuts = append(cuts, i)
	}
	gap := func(i int) int64 { return list[i].Start - list[i-1].End }
	slices.SortFunc(cuts, func(a, b int) int { return cmp.Or(cmp.Compare(gap(a), gap(b)), cmp.Compare(a, b)) })
	joins := make([]bool, len(list))
	for _, i := range cuts[:len(list)-limit] {
		joins[i] = true
	}
	bounded := make(Intervals, 0, limit)
	for i, interval := range list {
		if last := len(bounded) - 1; joins[i] {
			bounded[last].End, bounded[last].Busy = interval.End, bounded[last].Busy+interval.Busy
		} else {
			bounded = append(bounded, interval)
		}
	}
	return bounded
}

// Unite returns when a call of either list was under way, in at most
// MaxIntervals. It changes neither list.
//
// Where both lists were joined across wide gaps, their calls may have run in
// step or taken turns. Unite takes them to overlap as they do in their first,
// exact intervals, and returns in doubt by how much the total could be off.
func (list Intervals) Unite(other Intervals) (united Intervals, doubt int64) {
	if len(list) == 0 || len(other) == 0 {
		return slices.Concat(list, other), 0
	}
	sampleEnd := min(list[len(list)/4].Start, other[len(other)/4].Start)
	var sample overlap
	for len(list)+len(other) > 0 {
		var a, b Intervals
		a, b, list, other = firstOverlapping(list, other)
		if len(a) == 0 || len(b) == 0 {
			united = append(append(united, a...), b...)
			sample.add(a, b, a.Total()+b.Total(), sampleEnd)
			continue
		}
		whole := Interval{min(a[0].Start, b[0].Start), max(a[len(a)-1].End, b[len(b)-1].End), independentUnion(a, b)}
		sample.add(a, b, whole.Busy, sampleEnd)
		if whole.End > sampleEnd &&
			(slices.ContainsFunc(a, Interval.isSparse) || slices.ContainsFunc(b, Interval.isSparse)) {
			least, most := max(a.Total(), b.Total()), min(a.Total()+b.Total(), whole.End-whole.Start)
			if apart, known := sample.apart(); known {
				whole.Busy = min(least+rounded(apart*float64(min(a.Total(), b.Total()))), most)
			}
			doubt += max(whole.Busy-least, most-whole.Busy)
		}
		united = append(united, whole)
	}
	return united.Bounded(MaxIntervals), doubt
}

// firstOverlapping splits off the earliest intervals that overlap each other.
func firstOverlapping(list, other Intervals) (a, b, restOfList, restOfOther Intervals) {
	var i, j int
	for end := int64(math.MinInt64); ; {
		isFirst := i+j == 0
		switch {
		case i < len(list) && (list[i].Start < end || isFirst && (len(other) == 0 || list[0].Start <= other[0].Start)):
			end, i = max(end, list[i].End), i+1
		case j < len(other) && (other[j].Start < end || isFirst):
			end, j = max(end, other[j].End), j+1
		default:
			return list[:i], other[:j], list[i:], other[j:]
		}
	}
}

// independentUnion is exact for intervals without gaps, and takes the gaps of others to fall at random.
func independentUnion(a, b Intervals) int64 {
	both := 0.0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		if shared := min(a[i].End, b[j].End) - max(a[i].Start, b[j].Start); shared > 0 {
			both += float64(shared) * a[i].density() * b[j].density()
		}
		if a[i].End < b[j].End {
			i++
		} else {
			j++
		}
	}
	return a.Total() + b.Total() - rounded(both)
}

// An overlap holds the busy times of two lists, and of their union.
type overlap struct{ first, second, united int64 }

func (o *overlap) add(a, b Intervals, united, until int64) {
	endsLater := func(list Intervals) bool { return len(list) > 0 && list[len(list)-1].End > until }
	if !endsLater(a) && !endsLater(b) {
		o.first, o.second, o.united = o.first+a.Total(), o.second+b.Total(), o.united+united
	}
}

// apart is the share of the smaller list's time in which the other was idle.
func (o *overlap) apart() (share float64, known bool) {
	smaller := min(o.first, o.second)
	return float64(o.united-max(o.first, o.second)) / float64(max(smaller, 1)), smaller > 0
}

func (i Interval) density() float64 { return float64(i.Busy) / float64(max(i.End-i.Start, 1)) }

func (i Interval) isSparse() bool { return i.Busy < (i.End-i.Start)/2 }

func rounded(amount float64) int64 { return int64(math.Round(amount)) }
