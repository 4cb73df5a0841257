package darshan

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/reports/internal/text"
)

// allRanks is the rank of a record that adds up every rank of the job.
const allRanks = -1

// A record is one rank's tally, or the sum of all.
type record struct {
	subject
	rank int
	*tally
	// spread is zero unless the rank is allRanks.
	spread
}

// A spread compares the ranks that share a record.
type spread struct {
	fastest, slowest           extreme
	timeVariance, byteVariance float64
}

type extreme struct{ rank, bytes, time int64 }

// records makes one record if every rank took part, as Darshan does, and else one for each.
func (u *usage) records(jobRanks int) []record {
	ranks := slices.Sorted(maps.Keys(u.byRank))
	u.inferSoloOpens(ranks)
	if len(ranks) < jobRanks || jobRanks == 1 {
		records := make([]record, len(ranks))
		for i, rank := range ranks {
			records[i] = record{subject: u.subject, rank: rank, tally: u.byRank[rank]}
		}
		return records
	}
	shared := record{subject: u.subject, rank: allRanks, tally: &tally{}}
	for i, rank := range ranks {
		t := u.byRank[rank]
		shared.add(t)
		own := extreme{int64(rank), t.bytes(), t.time()}
		if i == 0 || own.time < shared.fastest.time {
			shared.fastest = own
		}
		if i == 0 || own.time > shared.slowest.time {
			shared.slowest = own
		}
	}
	count := float64(len(ranks))
	for _, rank := range ranks {
		t := u.byRank[rank]
		time, bytes := text.Seconds(t.time())-text.Seconds(shared.time())/count,
			float64(t.bytes())-float64(shared.bytes())/count
		shared.timeVariance += time * time / count
		shared.byteVariance += bytes * bytes / count
	}
	return []record{shared}
}

// inferSoloOpens stands in for the size of an open's communicator, which a
// profile lacks: an open that no other rank has a counterpart of was made alone.
func (u *usage) inferSoloOpens(ranks []int) {
	byOpens := slices.SortedFunc(slices.Values(ranks), func(a, b int) int {
		return cmp.Compare(u.byRank[b].opens.calls, u.byRank[a].opens.calls)
	})
	most := u.byRank[byOpens[0]]
	most.soloOpens = most.opens.calls
	if len(byOpens) > 1 {
		most.soloOpens -= u.byRank[byOpens[1]].opens.calls
	}
}
