package findings

import (
	"fmt"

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
		e := r.gather(func(c *digest.Call) bool { return moves(c) && c.Spread.Ranks == 1 && c.Spread.MaxRank == busiest })
		if r.matters(e) {
			r.explain(e, Finding{
				ID: "single-rank-io", Title: fmt.Sprintf("All %ss go through one rank", op),
				Text: fmt.Sprintf("Rank %s, one of %s, made the %ss for %s of the job's %s.",
					r.RankName(busiest.RankID), text.Count(len(r.peers(busiest))+1), op, text.Bytes(alone[busiest]), text.Bytes(total)),
				Advice: fmt.Sprintf("Let each rank %s its own part, with MPI_File_%[1]s_at_all or with parallel HDF5 (H5Pset_fapl_mpio).", op),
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
