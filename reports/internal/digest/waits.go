package digest

import (
	"cmp"
	"slices"

	"iotrace/aggregate/profile"
)

// A Wait is the time that ranks spent in a collective call before the rank
// that was latest overall arrived. Where different ranks were late in different
// calls, the real wait was longer.
type Wait struct {
	Call *Call
	// Time is summed over ranks, and is part of Call.Time.
	Time int64
	Late *Rank
}

// arrivals compares the ranks' sums of start times. The sums wrap, so they are
// kept as differences from the first rank's.
type arrivals struct {
	calls, reference int64
	ranks            int64
	total            int64
	// uneven is true if the ranks did not all make the same calls.
	uneven bool

	late             *Rank
	latest, lateTime int64
}

func (a *arrivals) add(rank *Rank, s *share) {
	if a.ranks == 0 {
		a.calls, a.reference, a.late, a.lateTime = s.amount.Calls, s.startSum, rank, s.time
	}
	a.uneven = a.uneven || !s.started || s.amount.Calls != a.calls || rank.Job != a.late.Job
	arrival := s.startSum - a.reference
	if arrival > a.latest || arrival == a.latest && rank.Rank < a.late.Rank {
		a.late, a.latest, a.lateTime = rank, arrival, s.time
	}
	a.ranks++
	a.total += arrival
}

// wait is at most the other ranks' time in the call, since a collective call
// need not hold a rank until all have arrived.
func (c *Call) wait() int64 {
	a := c.arrivals
	if a == nil || a.uneven || c.Estimated || c.Untimed || int(a.ranks) != c.Spread.Ranks {
		return 0
	}
	var most int64
	switch {
	case c.Path.Collective || c.CollectiveAsked == c.Calls:
		most = c.Time - a.lateTime
	case c.mayHoldRanks():
		// Only what the others took longer than the late rank shows that it did.
		most = c.Time - a.ranks*a.lateTime
	}
	return max(min(a.latest*a.ranks-a.total, most), 0)
}

// holdsRanks lists the collective MPI-IO calls that move no data.
var holdsRanks = []string{
	"MPI_File_open", "MPI_File_close", "MPI_File_set_view", "MPI_File_sync", "MPI_File_set_size",
	"MPI_File_preallocate",
}

// mayHoldRanks is true for calls that all ranks must make, in which the libraries communicate.
func (c *Call) mayHoldRanks() bool {
	switch p := c.Path; {
	case !p.IsLibrary():
		return slices.Contains(holdsRanks, p.Family)
	case !c.file.parallel:
		return false
	case p.IsTransfer():
		return p.holdsCollective()
	default:
		return p.Op != profile.OpOpen || c.Object == ""
	}
}

func (p *Path) holdsCollective() bool {
	return p.Collective || p.CollectiveAsked > 0 || slices.ContainsFunc(p.Children, (*Path).holdsCollective)
}

func (d *Digest) findWaits() {
	type place struct {
		path *Path
		file string
	}
	waited := map[place]bool{}
	for _, call := range d.Calls {
		if call.wait() > 0 {
			waited[place{call.Path, call.File}] = true
		}
	}
	for _, call := range d.Calls {
		time := call.wait()
		if time > 0 && call.Path.Ancestor(func(outer *Path) bool { return waited[place{outer, call.File}] }) == nil {
			d.Waits = append(d.Waits, Wait{Call: call, Time: time, Late: call.arrivals.late})
		}
	}
	slices.SortStableFunc(d.Waits, func(a, b Wait) int { return cmp.Compare(b.Time, a.Time) })
}
