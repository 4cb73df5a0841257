package simgrid

import (
	"cmp"
	"slices"
)

// A place is one step of one rank.
type place struct{ rank, index int32 }

func (j *job) at(p place) *step { return &j.ranks[p.rank].steps[p.index] }

// An envelope is what a receive asks for. Its source and tag may be none, for any.
type envelope struct {
	group       uint32
	source, tag int32
}

func (s *step) asked() envelope { return envelope{s.group, s.peer, s.tag} }

// match gives every message both its ends, with no wildcard left, and turns the
// other sends and receives into sleeps.
func (j *job) match() {
	incoming := make([][]place, len(j.ranks))
	for _, r := range j.ranks {
		for i := range r.steps {
			if s := &r.steps[i]; s.kind == send {
				incoming[s.peer] = append(incoming[s.peer], place{r.number, int32(i)})
			}
		}
	}
	for _, r := range j.ranks {
		sends := incoming[r.number]
		incoming[r.number] = nil
		slices.SortStableFunc(sends, func(a, b place) int { return cmp.Compare(j.at(a).start, j.at(b).start) })
		j.resolveWildcards(r, sends)
		// The replay has one communicator, so a message may meet another receive there.
		j.pair(r, sends, func(s *step) uint32 { return s.group })
		j.pair(r, sends, func(*step) uint32 { return 0 })
	}
}

// resolveWildcards gives each receive from any source, or with any tag, the
// earliest message that the receives without wildcards can spare.
func (j *job) resolveWildcards(r *rank, sends []place) {
	spare, queues := map[envelope]int{}, map[envelope][]place{}
	for i := range r.steps {
		if s := &r.steps[i]; s.kind == receive && (s.peer == none || s.tag == none) {
			queues[s.asked()] = nil
		}
	}
	if len(queues) == 0 {
		return
	}
	// passed counts the messages of an envelope that earlier receives took, and
	// ordinals numbers each message among those of its envelope.
	passed, ordinals := map[envelope]int{}, map[place]int{}
	for _, from := range sends {
		s := j.at(from)
		exact := envelope{s.group, from.rank, s.tag}
		for _, asked := range []envelope{{s.group, none, s.tag}, {s.group, from.rank, none}, {s.group, none, none}} {
			if queue, wanted := queues[asked]; wanted {
				queues[asked], ordinals[from] = append(queue, from), spare[exact]
			}
		}
		spare[exact]++
	}
	for i := range r.steps {
		if s := &r.steps[i]; s.kind == receive {
			spare[s.asked()]--
		}
	}
	for i := range r.steps {
		s := &r.steps[i]
		if s.kind != receive {
			continue
		}
		for asked := s.asked(); len(queues[asked]) > 0 && s.asked() == asked; queues[asked] = queues[asked][1:] {
			from := queues[asked][0]
			if exact := (envelope{s.group, from.rank, j.at(from).tag}); spare[exact] > 0 &&
				ordinals[from] >= passed[exact] {
				spare[exact]--
				s.peer, s.tag = exact.source, exact.tag
			}
		}
		passed[s.asked()]++
	}
}

// pair matches messages in MPI's order, within the communicators that groupOf tells apart.
func (j *job) pair(r *rank, sends []place, groupOf func(*step) uint32) {
	queues := map[envelope][]int32{}
	for _, from := range sends {
		if s := j.at(from); s.kind == send {
			key := envelope{groupOf(s), from.rank, s.tag}
			queues[key] = append(queues[key], from.index)
		}
	}
	for i := range r.steps {
		s := &r.steps[i]
		if s.kind != receive {
			continue
		}
		key := envelope{groupOf(s), s.peer, s.tag}
		queue := queues[key]
		if len(queue) == 0 {
			j.demote(s, becauseUnmatched)
			continue
		}
		sent := j.at(place{s.peer, queue[0]})
		s.partner, sent.partner, s.bytes, queues[key] = queue[0], int32(i), sent.bytes, queue[1:]
	}
	for key, queue := range queues {
		for _, index := range queue {
			j.demote(j.at(place{key.source, index}), becauseUnmatched)
		}
	}
}

// pairRequests points each MPI_Wait to its request, and returns those requests.
func (j *job) pairRequests(r *rank) (claimed []bool) {
	claimed = make([]bool, len(r.steps))
	// An MPI gives one handle to all the requests that were complete at once.
	holders := map[int32][]int32{}
	for i := range r.steps {
		s := &r.steps[i]
		handle, held := s.request, holders[s.request]
		s.request = none
		switch {
		case s.kind == waitOne && len(held) == 0:
			j.demote(s, becauseNoRequest)
		case s.kind == waitOne:
			s.request, holders[handle] = held[len(held)-1], held[:len(held)-1]
			claimed[s.request] = true
			if request := &r.steps[s.request]; request.kind == sleep && request.function != s.function {
				j.demote(s, becauseNoRequest)
			}
		case s.nonblocking && handle != none:
			// A handle that is used again shows that its request ended, as by an untraced MPI_Test.
			if last := len(held) - 1; last >= 0 && !r.steps[held[last]].eager() && r.steps[held[last]].kind != nothing {
				s.request, held = held[last], held[:last]
			}
			holders[handle] = append(held, int32(i))
		}
	}
	return claimed
}
