package digest

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
)

// JobsInOrder lists the IDs of the jobs that have ranks, from the first to start to the last. That is how reports
// number them.
func JobsInOrder(headers []profile.Header) []string {
	starts := map[string]int64{}
	for i := range headers {
		for _, job := range headers[i].Jobs {
			start := headers[i].Start + headers[i].ClockOffset + job.Start
			if earlier, seen := starts[job.ID]; len(job.Ranks) > 0 && (!seen || start < earlier) {
				starts[job.ID] = start
			}
		}
	}
	return slices.SortedFunc(maps.Keys(starts), func(a, b string) int {
		return cmp.Or(cmp.Compare(starts[a], starts[b]), cmp.Compare(a, b))
	})
}

// A jobOrder gives each job's place among JobsInOrder.
type jobOrder map[string]int

func newJobOrder(headers []profile.Header) jobOrder {
	order := jobOrder{}
	for i, id := range JobsInOrder(headers) {
		order[id] = i
	}
	return order
}

// compare orders ranks by job and then by number.
func (o jobOrder) compare(a, b RankID) int {
	if a.Job == b.Job {
		return cmp.Compare(a.Rank, b.Rank)
	}
	return cmp.Or(cmp.Compare(o[a.Job], o[b.Job]), cmp.Compare(a.Job, b.Job))
}
