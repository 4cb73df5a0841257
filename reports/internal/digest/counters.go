package digest

import (
	"fmt"

	"iotrace/aggregate/profile"
)

// Counters is a sum of rows. The fields mean what those of profile.Row do.
type Counters struct {
	Calls, Errors           int64
	Time, SelfTime, Slowest int64
	First, Last             int64
	Bytes, UnknownSizes     int64
	Sizes                   [len(profile.SizeBounds) + 1]int64
	Latencies               [len(profile.LatencyBounds) + 1]int64

	Sequential, Consecutive, Aligned, EndOffset int64
	CollectiveAsked, CollectiveRefused          int64
	RefusalCauses                               uint32
	Estimated, Untimed                          bool
}

// BytesKnown is false if no call's size is known, so that Bytes must not be shown as 0.
func (c *Counters) BytesKnown() bool {
	return c.Bytes > 0 || c.UnknownSizes == 0 || c.UnknownSizes < c.Calls
}

// Add adds other to c.
func (c *Counters) Add(other *Counters) {
	// Untimed calls have no moments.
	if other.Last != 0 {
		if c.Last == 0 || other.First < c.First {
			c.First = other.First
		}
		c.Last = max(c.Last, other.Last)
	}
	c.Calls += other.Calls
	c.Errors += other.Errors
	c.Time += other.Time
	c.SelfTime += other.SelfTime
	c.Slowest = max(c.Slowest, other.Slowest)
	c.Bytes += other.Bytes
	c.UnknownSizes += other.UnknownSizes
	for i := range c.Sizes {
		c.Sizes[i] += other.Sizes[i]
	}
	for i := range c.Latencies {
		c.Latencies[i] += other.Latencies[i]
	}
	c.Sequential += other.Sequential
	c.Consecutive += other.Consecutive
	c.Aligned += other.Aligned
	c.EndOffset = max(c.EndOffset, other.EndOffset)
	c.CollectiveAsked += other.CollectiveAsked
	c.CollectiveRefused += other.CollectiveRefused
	c.RefusalCauses |= other.RefusalCauses
	c.Estimated = c.Estimated || other.Estimated
	c.Untimed = c.Untimed || other.Untimed
}

// CountersOf returns a row's counters, with its moments later by shift.
func CountersOf(row *profile.Row, shift int64) Counters {
	if row.Last == 0 {
		shift = 0
	}
	return Counters{
		Calls: row.Calls, Errors: row.Errors,
		Time: row.Time, SelfTime: row.SelfTime, Slowest: row.Slowest,
		First: row.First + shift, Last: row.Last + shift,
		Bytes: row.Bytes, UnknownSizes: row.UnknownSizes,
		Sizes: row.Sizes, Latencies: row.Latencies,
		Sequential: row.Sequential, Consecutive: row.Consecutive, Aligned: row.Aligned, EndOffset: row.EndOffset,
		CollectiveAsked: row.CollectiveAsked, CollectiveRefused: row.CollectiveRefused, RefusalCauses: row.RefusalCauses,
		Estimated: row.Estimated, Untimed: row.Untimed,
	}
}

// A Spread says how a time is divided among the ranks that have a share in it.
type Spread struct {
	Ranks         int
	Min, Max, Sum int64
	// MaxRank is the slowest rank, or the lowest of several.
	MaxRank *Rank
}

// Add counts one rank's time.
func (s *Spread) Add(rank *Rank, time int64) {
	if s.Ranks == 0 || time < s.Min {
		s.Min = time
	}
	if s.Ranks == 0 || time > s.Max || time == s.Max && rank.Compare(s.MaxRank.RankID) < 0 {
		s.Max, s.MaxRank = time, rank
	}
	s.Ranks++
	s.Sum += time
}

// Mean is the time of the average rank.
func (s Spread) Mean() int64 { return s.Sum / int64(max(s.Ranks, 1)) }

// Over is the spread among so many ranks, of which the absent ones took no time.
func (s Spread) Over(ranks int) Spread {
	if ranks > s.Ranks {
		s.Ranks, s.Min = ranks, 0
	}
	return s
}

// refusals words the bits of H5D_mpio_no_collective_cause_t, lowest first.
var refusals = []string{
	"independent I/O was asked for",
	"datatype conversion",
	"a data transform",
	"optimized MPI datatypes are turned off (HDF5_MPI_OPT_TYPES)",
	"a dataspace that is neither simple nor scalar",
	"a layout that is neither contiguous nor chunked",
	"filters that this HDF5 cannot write in parallel",
	"an error while checking for collective I/O",
	"selection I/O could not be used",
}

// Refusals words HDF5's reasons for not doing collective I/O.
func Refusals(causes uint32) []string {
	reasons := []string{}
	for bit, reason := range refusals {
		if causes&(1<<bit) != 0 {
			reasons = append(reasons, reason)
		}
	}
	if unknown := causes >> len(refusals) << len(refusals); unknown != 0 {
		reasons = append(reasons, fmt.Sprintf("cause %#x of H5D_mpio_no_collective_cause_t", unknown))
	}
	return reasons
}
