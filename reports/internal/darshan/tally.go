package darshan

import (
	"iotrace/aggregate/profile"
)

// A counter is a kind of call that Darshan counts besides reads and writes.
type counter int

const (
	uncounted counter = iota
	seeks
	stats
	mmaps
	syncs
	dataSyncs
	views
	collectiveReads
	collectiveWrites
	splitReads
	splitWrites
	nonblockingReads
	nonblockingWrites
	counterCount
)

// A span covers the successful calls of one kind, in moments since the job's start.
type span struct{ calls, first, last int64 }

func (s *span) add(other span) {
	switch {
	case other.calls == 0:
	case s.calls == 0:
		*s = other
	default:
		*s = span{s.calls + other.calls, min(s.first, other.first), max(s.last, other.last)}
	}
}

// transfers are the reads or the writes of a record.
type transfers struct {
	span
	bytes, time, slowest                        int64
	sequential, consecutive, aligned, endOffset int64
	sizes                                       [len(profile.SizeBounds) + 1]int64
	// selected is the size of HDF5's selections. unsized and unselected count the calls that bytes and selected lack.
	selected, unsized, unselected int64
}

func (t *transfers) add(other *transfers) {
	t.span.add(other.span)
	t.bytes += other.bytes
	t.time += other.time
	t.selected += other.selected
	t.unsized += other.unsized
	t.unselected += other.unselected
	t.slowest = max(t.slowest, other.slowest)
	t.sequential += other.sequential
	t.consecutive += other.consecutive
	t.aligned += other.aligned
	t.endOffset = max(t.endOffset, other.endOffset)
	for i, count := range other.sizes {
		t.sizes[i] += count
	}
}

// A tally is what one rank, or all, did to a file or dataset through one module.
type tally struct {
	opens, closes   span
	reads, writes   transfers
	counts          [counterCount]int64
	metaTime        int64
	soloOpens       int64
	askedCollective bool
	pattern         profile.Pattern
}

func (t *tally) add(other *tally) {
	t.opens.add(other.opens)
	t.closes.add(other.closes)
	t.reads.add(&other.reads)
	t.writes.add(&other.writes)
	for i, count := range other.counts {
		t.counts[i] += count
	}
	t.metaTime += other.metaTime
	t.pattern.Add(&other.pattern)
	t.soloOpens += other.soloOpens
	t.askedCollective = t.askedCollective || other.askedCollective
}

func (t *tally) addRow(to booking, row *profile.Row) {
	calls := span{row.Calls - row.Errors, row.First, row.Last}
	t.counts[to.counter] += calls.calls
	t.askedCollective = t.askedCollective || row.CollectiveAsked > 0
	moved := transfers{
		span: calls, bytes: row.Bytes, time: row.Time, slowest: row.Slowest, sizes: row.Sizes,
		sequential: row.Sequential, consecutive: row.Consecutive, aligned: row.Aligned, endOffset: row.EndOffset,
		selected: row.Selected, unselected: max(calls.calls-row.Selections, 0), unsized: row.UnknownSizes,
	}
	switch {
	case to.module == mpiio && row.UnknownSizes > 0:
		// Darshan counts what was asked for.
		if row.Asked > row.Bytes {
			moved.bytes, moved.unsized = row.Asked, 0
		}
	case to.module == h5d && to.role != opening:
		// A write may read chunks first, and a close writes those that were cached.
		t.reads.bytes, t.writes.bytes, moved.bytes = t.reads.bytes+row.Bytes-row.Written, t.writes.bytes+row.Written, 0
	}
	switch to.role {
	case reading:
		t.reads.add(&moved)
	case writing:
		t.writes.add(&moved)
	case syncing:
		t.writes.time += row.Time
	case opening:
		t.opens.add(calls)
		t.metaTime += row.Time
	case closing:
		t.closes.add(calls)
		t.metaTime += row.Time
	case metadata:
		t.metaTime += row.Time
	}
}

func (t *tally) time() int64  { return t.reads.time + t.writes.time + t.metaTime }
func (t *tally) bytes() int64 { return t.reads.bytes + t.writes.bytes }

// preferSelections gives a dataset the bytes that Darshan counts, if all its selections are known.
func (u *usage) preferSelections() {
	for _, t := range u.byRank {
		if t.reads.unselected+t.writes.unselected > 0 {
			return
		}
	}
	for _, t := range u.byRank {
		t.reads.bytes, t.reads.unsized, t.writes.bytes, t.writes.unsized = t.reads.selected, 0, t.writes.selected, 0
	}
}
