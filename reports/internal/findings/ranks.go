package findings

import (
	"cmp"
	"fmt"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	funnelShare = 0.98
	funnelBytes = 8 * mib
)

func singleRank(r *run) {
	for _, op := range []string{profile.OpWrite, profile.OpRead} {
		var total int64
		var busiest *digest.Rank
		alone := map[*digest.Rank]int64{}
		moves := func(c *digest.Call) bool { return c.Path.Op == op && c.Path.IsStorage() }
		for _, c := range r.judged {
			if !moves(c) {
				continue
			}
			total += c.Bytes
			if rank := c.Spread.MaxRank; c.Spread.Ranks == 1 {
				if alone[rank] += c.Bytes; alone[rank] > alone[busiest] {
					busiest = rank
				}
			}
		}
		if alone[busiest] < funnelBytes || ratio(alone[busiest], total) < funnelShare || len(r.peers(busiest)) == 0 {
			continue
		}
		e := r.gather(func(c *digest.Call) bool {
			return moves(c) && c.Spread.Ranks == 1 && c.Spread.MaxRank == busiest
		})
		if r.matters(e) {
			inParallel := cure("Open the file on all ranks with the library's MPI-IO driver, and let each %s its own "+
				"part.", op)
			r.explain(e, Finding{
				ID: "single-rank-io", Title: fmt.Sprintf("All %ss go through one rank", op),
				Text: fmt.Sprintf("Rank %s, one of %s, made the %ss for %s of the job's %s.",
					r.RankName(busiest.RankID), text.Count(len(r.peers(busiest))+1), op, text.Bytes(alone[busiest]),
					text.Bytes(total)),
				Advice: byLayer{
					profile.LayerPOSIX: cure("Let each rank %s its own part, with MPI_File_%[1]s_at_all.", op),
					profile.LayerHDF5:  inParallel, profile.LayerNetCDF: inParallel,
				}.at(e.lead.Path),
			})
			return
		}
	}
}

// peers lists the other ranks of a rank's job.
func (r *run) peers(rank *digest.Rank) (others []*digest.Rank) {
	for _, other := range r.Ranks {
		if other != rank && other.Job == rank.Job {
			others = append(others, other)
		}
	}
	return others
}

const (
	// A slow rank's own transfers take slowFactor times as long as the median
	// rank's, and longer by leastExcess nanoseconds and by excessShare of its run.
	slowFactor  = 3
	leastExcess = 500e6
	excessShare = 0.25
	// A rank with unevenFactor times the median's bytes is overloaded, not slow.
	unevenFactor = 2
)

// slowRanks finds a rank or node whose independent transfers take far longer than the others'.
func slowRanks(r *run) {
	if len(r.Ranks) < 2 {
		return
	}
	slowest := slices.MaxFunc(r.Ranks, func(a, b *digest.Rank) int { return cmp.Compare(a.Independent, b.Independent) })
	usual := r.median(slowest, independentTime)
	var slow []*digest.Rank
	var excess int64
	for _, rank := range append(r.peers(slowest), slowest) {
		over := rank.Independent - usual
		if rank.Independent >= slowFactor*usual && over >= leastExcess && ratio(over, runTime(rank)) >= excessShare {
			slow, excess = append(slow, rank), excess+over
		}
	}
	e := r.weigh(
		func(c *digest.Call) bool {
			// One rank that reads a shared file's metadata for all is the cure of another fault.
			readsForAll := c.Path.IsMetadata() && c.Path.Op == profile.OpRead && c.Spread.Ranks == 1 && r.sharers(c) > 1
			return c.Path.IsIndependent() && !readsForAll && c.Spread.MaxRank.Host == slowest.Host &&
				slices.Contains(slow, c.Spread.MaxRank)
		},
		func(c *digest.Call) int64 { return c.Spread.Max })
	// Where another finding explains most of that time, it is the cause.
	if len(slow) == 0 || e.stake < slowest.Independent/2 {
		return
	}
	f := r.describeSlow(slowest, slow, usual)
	f.Time = excess
	r.report(e, f)
}

func (r *run) describeSlow(slowest *digest.Rank, slow []*digest.Rank, usual int64) Finding {
	moved := func(rank *digest.Rank) int64 { return rank.Read + rank.Written }
	usualBytes := r.median(slowest, moved)
	f := Finding{
		ID: "straggler", Title: "One rank's I/O takes far longer",
		Text: fmt.Sprintf("Rank %s (host %s) moved %s in %s, and the median rank %s in %s.",
			r.RankName(slowest.RankID), slowest.Host,
			text.Bytes(moved(slowest)), text.Duration(slowest.Independent), text.Bytes(usualBytes),
			text.Duration(usual)),
		Advice: "The program gives it no more to move, so the cause probably lies in that node's network or free " +
			"memory, or in the storage target that holds the file.",
	}
	if moved(slowest) >= unevenFactor*usualBytes {
		f.Advice = cure("Divide the data evenly among the ranks.")
	}
	switch {
	case len(slow) == 1:
	case len(r.Hosts) > 1 &&
		!slices.ContainsFunc(slow, func(rank *digest.Rank) bool { return rank.Host != slowest.Host }):
		f.Title = "One node's I/O takes far longer"
		f.Text += fmt.Sprintf(" All %s slow ranks are on that node.", text.Count(len(slow)))
	default:
		f.Title = "Some ranks' I/O takes far longer"
		f.Text += fmt.Sprintf(" There are %s slow ranks.", text.Count(len(slow)))
	}
	return f
}
