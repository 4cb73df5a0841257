package simgrid

import (
	"slices"

	"iotrace/aggregate/profile"
)

// addCall turns a call into steps, or into time to sleep.
func (j *job) addCall(c *call) {
	how := c.translation
	switch {
	case c.function.Layer != profile.LayerMPI:
		j.sleepThrough(c, becauseIO)
	case how.kind == nothing:
		j.sleepThrough(c, becauseNoAction)
	case c.Failed:
		j.sleepThrough(c, becauseFailed)
	case how.kind == collective && len(j.peers.Members(c.process, c.Group)) != len(j.ranks):
		j.sleepThrough(c, becausePartial)
	case how.exchange:
		// SimGrid's sendRecv has no tags, and so could not meet a plain send or receive.
		incoming := j.newStep(c, translation{kind: receive, nonblocking: true}, c.Source)
		incoming.tag, incoming.request = none, c.rank.handle(^uint64(c.TID))
		wait := j.newStep(c, translation{kind: waitOne}, none)
		wait.request = incoming.request
		c.rank.steps = append(c.rank.steps, incoming, j.newStep(c, how, c.Peer), wait)
	default:
		s := j.newStep(c, how, c.Peer)
		if c.Request != 0 {
			s.request = c.rank.handle(c.Request)
		}
		c.rank.steps = append(c.rank.steps, s)
	}
}

func (j *job) sleepThrough(c *call, reason string) {
	// A later wait for this handle is not one for the message that had it before.
	delete(c.rank.handles, c.Request)
	c.rank.asleep[c.TID] += c.Duration
	j.slept.add(c.function.Family, reason, c.Duration)
}

func (j *job) newStep(c *call, how translation, peer int32) step {
	function := slices.Index(j.functions, c.function.Family)
	if function < 0 {
		function, j.functions = len(j.functions), append(j.functions, c.function.Family)
	}
	s := step{
		start: c.start, end: c.start + c.Duration, asleep: c.rank.asleep[c.TID], bytes: c.Bytes,
		peer: int32(j.peers.Rank(c.process, c.Group, peer)), tag: max(c.Tag, none), partner: none, request: none,
		group: j.peers.Number(c.process, c.Group), function: uint16(function), kind: how.kind,
		nonblocking: how.nonblocking,
	}
	// A send moves all that it was given, and the replayer takes a receive's size from its send.
	if s.bytes < 0 && c.Asked > 0 {
		s.bytes = c.Asked
	}
	c.rank.asleep[c.TID] = 0
	if !s.isMessage() {
		return s
	}
	wildcard := s.kind == receive && peer == profile.NoRank
	switch {
	case peer == profile.NullPeer:
		s.kind = nothing
	case !wildcard && (s.peer < 0 || int(s.peer) >= len(j.ranks)):
		j.demote(&s, becauseUnknownPeer)
	case s.kind == send && (s.bytes < 0 || s.bytes > maxMessage || s.tag < 0):
		j.demote(&s, becauseSize)
	}
	return s
}

// demote turns a step into a sleep of its length.
func (j *job) demote(s *step, reason string) {
	s.kind = sleep
	j.slept.add(j.functions[s.function], reason, s.end-s.start)
}

func (r *rank) handle(request uint64) int32 {
	number, known := r.handles[request]
	if !known {
		number = r.handleCount
		r.handles[request], r.handleCount = number, number+1
	}
	return number
}
