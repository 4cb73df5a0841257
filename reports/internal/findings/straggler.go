package findings

import (
	"cmp"
	"fmt"
	"slices"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// A rank must lag by leastLag nanoseconds, and by lagShare of its run.
	leastLag = 250e6
	lagShare = 0.1
	// The waiting must be waitShare of the I/O time.
	waitShare = 0.3
	// Ranks that compete for cores are late in turns. So one rank or node must
	// cause blameShare of the waiting, or else the lag must reach longLag.
	blameShare = 0.75
	longLag    = 2e9
)

// lateRanks finds those for which the others wait in collective calls.
func lateRanks(r *run) {
	all, byRank, byHost := &evidence{}, map[*digest.Rank]int64{}, map[string]int64{}
	for _, wait := range r.Waits {
		all.add(wait.Call, wait.Time)
		byRank[wait.Late] += wait.Time
		byHost[wait.Late.Host] += wait.Time
	}
	if all.lead == nil {
		return
	}
	late := slices.MaxFunc(r.Ranks, func(a, b *digest.Rank) int { return cmp.Compare(byRank[a], byRank[b]) })
	lag := all.stake / int64(max(all.lead.Spread.Ranks-1, 1))
	if lag < leastLag || ratio(lag, runTime(late)) < lagShare || ratio(all.stake, r.ioTime+all.stake) < waitShare {
		return
	}
	// A rank that is held up by its own I/O is the matter of other rules.
	if late.Independent-r.median(late, independentTime) >= lag/2 {
		return
	}
	name := r.RankName(late.RankID)
	who := fmt.Sprintf("Rank %s (host %s)", name, late.Host)
	switch {
	case ratio(byRank[late], all.stake) >= blameShare:
	case len(r.Hosts) > 1 && ratio(byHost[late.Host], all.stake) >= blameShare:
		who = fmt.Sprintf("The ranks on host %s, above all rank %s,", late.Host, name)
	case lag >= longLag:
		who = fmt.Sprintf("Several ranks, above all rank %s (host %s),", name, late.Host)
	default:
		return
	}
	r.report(all, Finding{
		ID: "straggler", Title: "Ranks wait for a straggler", Time: all.stake,
		Text: fmt.Sprintf("%s came late to %s. The other ranks each waited %s in total.",
			who, all.caller(), text.Duration(lag)),
		Advice: "The file system is not the cause. " + cure("Even out the work that comes before the call.") +
			" If the work is balanced already, check that rank's node and core binding.",
	})
}

func independentTime(rank *digest.Rank) int64 { return rank.Independent }

// median is the lower median of a figure over the other ranks of a rank's job.
func (r *run) median(rank *digest.Rank, figure func(*digest.Rank) int64) int64 {
	var figures []int64
	for _, peer := range r.peers(rank) {
		figures = append(figures, figure(peer))
	}
	if len(figures) == 0 {
		return figure(rank)
	}
	slices.Sort(figures)
	return figures[(len(figures)-1)/2]
}

// runTime leaves out MPI_Init and MPI_Finalize, which can be most of a short job.
func runTime(rank *digest.Rank) int64 { return rank.Run().End - rank.Run().Start }
