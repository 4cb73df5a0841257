package digest

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
)

// Counters is a sum of rows. Its path, file and object are not used.
type Counters struct{ profile.Row }

// Add adds other to c.
func (c *Counters) Add(other *Counters) { c.Row.Add(&other.Row) }

// BytesKnown is false if no call's size is known, so that Bytes must not be shown as 0.
func (c *Counters) BytesKnown() bool {
	return c.Bytes > 0 || c.UnknownSizes == 0 || c.UnknownSizes < c.Calls-c.Errors
}

// AskedKnown is false where Asked must not be shown as 0.
func (c *Counters) AskedKnown(function profile.Function) bool {
	library := function.Layer == profile.LayerHDF5 || function.Layer == profile.LayerNetCDF
	transfer := function.Op == profile.OpRead || function.Op == profile.OpWrite
	return c.Asked > 0 || c.Bytes == 0 && c.UnknownSizes == 0 && (!transfer || !library && c.Errors == 0)
}

// Selects is true for the HDF5 and netCDF functions that read or write a dataset's values.
func Selects(f profile.Function) bool {
	return (f.Op == profile.OpRead || f.Op == profile.OpWrite) &&
		(f.Layer == profile.LayerNetCDF || f.Layer == profile.LayerHDF5 && strings.HasPrefix(f.Name, "H5D"))
}

// SelectedKnown is true if Selected covers every call that succeeded.
func (c *Counters) SelectedKnown() bool { return c.Selections > 0 && c.Selections >= c.Calls-c.Errors }

// CountersOf returns the counters of one of a part's rows, with its moments later by shift. It fills in what an old
// part lacks, as far as the row tells.
func CountersOf(part *profile.Part, row *profile.Row, shift int64) (c Counters) {
	c.load(part, row, shift)
	return c
}

func (c *Counters) load(part *profile.Part, row *profile.Row, shift int64) {
	c.Row = *row
	if c.Last != 0 {
		c.First, c.Last = c.First+shift, c.Last+shift
	}
	if c.StartSum != 0 {
		c.StartSum += c.Calls * shift
	}
	function := &part.Functions[part.Paths[row.Path].Function]
	// Most calls of an estimated row ran without their probes.
	if c.Overhead == 0 && !c.Estimated {
		if c.Overhead = c.Calls * part.CallCost; function.Layer == profile.LayerPOSIX {
			c.Overhead = c.Calls * part.SyscallCost
		}
	}
	if part.Revision > 0 {
		return
	}
	switch function.Op {
	case profile.OpWrite, profile.OpSync, profile.OpClose:
		c.Written = c.Bytes
	}
	if function.Layer == profile.LayerMPIIO || function.Layer == profile.LayerMPI {
		c.Asked = max(c.Asked, c.Bytes)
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
