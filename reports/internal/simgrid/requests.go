package simgrid

import (
	"cmp"
	"math"
	"slices"
)

// A requestKey is all that a wait action says of its request. The replayer takes
// the oldest open one with that key.
type requestKey struct{ source, destination, tag int32 }

// requests mirrors the replayer's store of a rank's open requests.
type requests struct {
	open  map[requestKey][]int32
	count int
	// claimed marks the steps that an MPI_Wait names.
	claimed []bool
}

func (r *rank) keyOf(index int32) requestKey {
	s := &r.steps[index]
	if s.kind == send {
		return requestKey{r.number, s.peer, s.tag}
	}
	return requestKey{s.peer, r.number, s.tag}
}

// post writes the nonblocking form of a send or receive.
func (r *rank) post(index int32) {
	r.message("i", &r.steps[index])
	key := r.keyOf(index)
	r.open[key] = append(r.open[key], index)
	r.count++
}

// upTo appends the open requests that must end for this one to end, itself included.
func (r *rank) upTo(list []int32, index int32) []int32 {
	if index == none {
		return list
	}
	queue := r.open[r.keyOf(index)]
	if position, open := slices.BinarySearch(queue, index); open {
		list = append(list, queue[:position+1]...)
	}
	return list
}

// finish writes the waits for requests, which must be the oldest of their keys.
func (r *rank) finish(list []int32) {
	if len(list) > 0 && len(list) == r.count && r.current().kind == waitAll {
		r.action("waitall")
		r.open, r.count = map[requestKey][]int32{}, 0
		return
	}
	for _, index := range list {
		key := r.keyOf(index)
		r.action("wait", int64(key.source), int64(key.destination), int64(key.tag))
		if r.open[key] = r.open[key][1:]; len(r.open[key]) == 0 {
			delete(r.open, key)
		}
		r.count--
	}
}

// finishMet ends those of the awaited requests that can end, and leaves the others open.
func (r *rank) finishMet(met func(*step) bool) {
	stuck := map[requestKey]bool{}
	r.finish(slices.DeleteFunc(r.awaited, func(index int32) bool {
		key := r.keyOf(index)
		stuck[key] = stuck[key] || !met(&r.steps[index])
		return stuck[key]
	}))
}

// guessRequests picks the requests of an MPI_Waitall or MPI_Waitany, which are
// not recorded: those that no MPI_Wait names and whose other end had begun when
// the call returned. MPI_Waitany takes the first of them to become ready, and
// an eager send last, as that is rarely what a program waits for.
func (h *dryRun) guessRequests(r *rank) {
	call := r.current()
	deadline := int64(math.MaxInt64)
	if uncertainty := h.digest.ClockUncertainty; uncertainty >= 0 {
		deadline = call.end + 2*uncertainty
	}
	ready := func(index int32) int64 {
		s := &r.steps[index]
		if s.eager() {
			return deadline
		}
		return max(s.start, h.at(place{s.peer, s.partner}).start)
	}
	for _, queue := range r.open {
		for _, index := range queue {
			if r.claimed[index] || ready(index) > deadline {
				break
			}
			if r.awaited = append(r.awaited, index); call.kind == waitAny {
				break
			}
		}
	}
	slices.Sort(r.awaited)
	switch {
	case len(r.awaited) == 0:
		h.demote(call, becauseNoRequest)
	case call.kind == waitAny:
		r.awaited = append(r.awaited[:0], slices.MinFunc(r.awaited, func(a, b int32) int {
			return cmp.Compare(ready(a), ready(b))
		}))
	}
}
