package filter

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/export"
)

// innerTimes adds up the calls inside each open call. A row's self time includes
// the hidden calls on the MPI runtime's own files, and an event's does not.
type innerTimes struct {
	depths []int
	// ended holds, for each thread and depth, the time of the calls whose caller is yet to come.
	ended map[[2]int32]*[]int64
}

func newInnerTimes(part *profile.Part) *innerTimes {
	return &innerTimes{depths: export.Depths(part), ended: map[[2]int32]*[]int64{}}
}

// selfTime must be given every event, in order.
func (t *innerTimes) selfTime(event *profile.Event) int64 {
	depth, ended := t.depths[event.Path], entry(t.ended, [2]int32{event.Process, event.TID})
	for len(*ended) <= depth+1 {
		*ended = append(*ended, 0)
	}
	inner := (*ended)[depth+1]
	*ended = (*ended)[:depth+1]
	(*ended)[depth] += event.Duration
	return max(event.SelfTime, event.Duration-inner)
}
