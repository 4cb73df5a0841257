package html

import (
	"cmp"
	"slices"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A rankRange is Count ranks from the index First of Digest.Ranks.
type rankRange struct {
	Name  string `json:"name"`
	First int    `json:"first"`
	Count int    `json:"count"`
}

func rangeOf(d *digest.Digest, first, count int) rankRange {
	r := rankRange{d.RankName(d.Ranks[first].RankID), first, count}
	if count > 1 {
		r.Name += "–" + d.RankName(d.Ranks[first+count-1].RankID)
	}
	return r
}

// splitRanks divides the ranks into at most so many ranges of neighbours. Each rank that must stand alone adds up to
// two more.
func splitRanks(d *digest.Digest, most int, alone []*digest.Rank) ([]rankRange, map[*digest.Rank]int) {
	ranges := []rankRange{}
	size, first := (len(d.Ranks)-1)/most+1, 0
	rangeOfRank := make(map[*digest.Rank]int, len(d.Ranks))
	for i, rank := range d.Ranks {
		rangeOfRank[rank] = len(ranges)
		if next := i + 1; next%size == 0 || next == len(d.Ranks) ||
			slices.Contains(alone, rank) || slices.Contains(alone, d.Ranks[next]) {
			ranges, first = append(ranges, rangeOf(d, first, next-first)), next
		}
	}
	return ranges, rangeOfRank
}

// A rankGroup is the smallest set of ranks that a reader can choose.
type rankGroup struct {
	rankRange
	Host    string `json:"host"`
	Wall    int64  `json:"wall"`
	IO      int64  `json:"io"`
	MPI     int64  `json:"mpi"`
	Compute int64  `json:"compute"`
	Signal  int    `json:"signal"`
}

func describeGroup(d *digest.Digest, r rankRange) rankGroup {
	group, hosts := rankGroup{rankRange: r, Host: name(d.Ranks[r.First].Host)}, map[string]bool{}
	for _, rank := range d.Ranks[r.First:][:r.Count] {
		group.Wall += rank.Wall
		group.IO += rank.IO
		group.MPI += rank.MPI
		group.Compute += rank.Compute
		group.Signal = max(group.Signal, rank.Signal)
		hosts[rank.Host] = true
	}
	if len(hosts) > 1 {
		group.Host += " and " + text.Count(len(hosts)-1) + " more"
	}
	return group
}

// notableRanks lists the ranks that a reader is most likely to choose, in that order: the slowest overall, those for
// which others waited, and the slowest of each call.
func notableRanks(d *digest.Digest) []*digest.Rank {
	const few, most = 4, 32
	var ranks []*digest.Rank
	add := func(rank *digest.Rank) {
		if rank != nil && len(ranks) < most && !slices.Contains(ranks, rank) {
			ranks = append(ranks, rank)
		}
	}
	slowest := slices.Clone(d.Ranks)
	slices.SortStableFunc(slowest, func(a, b *digest.Rank) int { return cmp.Compare(b.IO, a.IO) })
	for i := range few {
		if i < len(slowest) {
			add(slowest[i])
		}
		if i < len(d.Waits) {
			add(d.Waits[i].Late)
		}
	}
	for _, path := range heaviestFirst(d.Paths) {
		add(path.Spread.MaxRank)
	}
	return ranks
}

// The matrix has at most maxMatrixRanks rows, each of which is a few pixels high.
const maxMatrixRanks = 64

type messages struct {
	Ranges []rankRange `json:"ranges"`
	Pairs  []pair      `json:"pairs"`
}

type pair struct {
	From         int   `json:"from"`
	To           int   `json:"to"`
	Messages     int64 `json:"messages"`
	Bytes        int64 `json:"bytes"`
	UnknownSizes int64 `json:"unknownSizes"`
}

// messagesOf adds up what was sent between the ranks in the profile.
func messagesOf(d *digest.Digest) messages {
	ranges, rangeOfRank := splitRanks(d, maxMatrixRanks, nil)
	pairs := make([]pair, len(ranges)*len(ranges))
	for _, sent := range d.Messages.Pairs {
		if receiver := d.Rank(digest.RankID{Job: sent.From.Job, Rank: sent.To}); receiver != nil {
			from, to := rangeOfRank[sent.From], rangeOfRank[receiver]
			sum := &pairs[from*len(ranges)+to]
			sum.From, sum.To = from, to
			sum.Messages += sent.Messages
			sum.Bytes += sent.Bytes
			sum.UnknownSizes += sent.UnknownSizes
		}
	}
	return messages{ranges, slices.DeleteFunc(pairs, func(p pair) bool { return p.Messages == 0 })}
}
