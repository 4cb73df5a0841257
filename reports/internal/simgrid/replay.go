package simgrid

// progress is how far a rank has come in the dry run.
type progress struct {
	// begun counts the steps that have started. If blocked, the last of them is still waiting.
	begun          int32
	blocked, woken bool
	// awaited lists the requests that the blocked step ends, of which the first
	// arrived are known to have met their partners.
	awaited []int32
	arrived int
	requests
	script
}

// runDry writes every rank's actions while following the rules by which the
// replayer blocks. Where all ranks would wait for each other, it lets one go on.
func (j *job) runDry() {
	for _, r := range j.ranks {
		r.requests = requests{claimed: j.pairRequests(r), open: map[requestKey][]int32{}}
		r.clock = r.start
		r.action("init")
	}
	h := &dryRun{job: j}
	h.wake(j.ranks...)
	for {
		for len(h.runnable) > 0 {
			r := h.runnable[len(h.runnable)-1]
			h.runnable, r.woken = h.runnable[:len(h.runnable)-1], false
			h.run(r)
		}
		if !h.breakStall() {
			break
		}
	}
	for _, r := range j.ranks {
		var asleep int64
		for _, time := range r.asleep {
			asleep = max(asleep, time)
		}
		r.passTime(r.end, asleep)
		// Every message has both ends posted by now, so this cannot block for ever.
		if len(r.open) > 0 {
			r.action("waitall")
		}
		r.action("finalize")
	}
}

type dryRun struct {
	*job
	runnable []*rank
	// gathered counts the ranks that are blocked in a collective.
	gathered int
}

func (h *dryRun) wake(ranks ...*rank) {
	for _, r := range ranks {
		if !r.woken {
			h.runnable, r.woken = append(h.runnable, r), true
		}
	}
}

func (r *rank) current() *step { return &r.steps[r.begun-1] }

func (h *dryRun) run(r *rank) {
	for {
		if r.blocked && !h.tryToEnd(r) || int(r.begun) == len(r.steps) {
			return
		}
		r.begun++
		h.begin(r)
	}
}

// met is true if the message of a step can be transferred.
func (h *dryRun) met(s *step) bool {
	peer := h.ranks[s.peer]
	if s.partner == peer.begun-1 && peer.blocked && peer.current().nonblocking {
		// The partner is not posted before its handle's last request has ended.
		return s.eager()
	}
	return s.eager() || s.partner < peer.begun
}

func (h *dryRun) begin(r *rank) {
	s := r.current()
	r.passTime(s.start, s.asleep)
	r.blocked, r.awaited, r.arrived = true, r.awaited[:0], 0
	switch s.kind {
	case send, receive:
		h.wake(h.ranks[s.peer])
		r.awaited = r.upTo(r.awaited, s.request)
	case waitOne:
		r.awaited = r.upTo(r.awaited, s.request)
	case waitAll, waitAny:
		h.guessRequests(r)
	case collective:
		h.gathered++
		h.tryCollective()
	case nothing:
		r.endStep()
	}
}

func (h *dryRun) allMet(r *rank) bool {
	for r.arrived < len(r.awaited) && h.met(&r.steps[r.awaited[r.arrived]]) {
		r.arrived++
	}
	return r.arrived == len(r.awaited)
}

func (h *dryRun) tryToEnd(r *rank) bool {
	switch s := r.current(); {
	case s.kind == sleep:
		r.passTime(s.end, s.end-s.start)
	case s.kind == collective:
		return false
	case s.isMessage() && !s.nonblocking:
		if !h.met(s) {
			return false
		}
		r.message("", s)
	case !h.allMet(r):
		return false
	default:
		r.finish(r.awaited)
		h.post(r)
	}
	r.endStep()
	return true
}

// post writes the current step as nonblocking, if it is a send or receive.
func (h *dryRun) post(r *rank) {
	if s := r.current(); s.isMessage() {
		r.post(r.begun - 1)
		h.wake(h.ranks[s.peer])
	}
}

func (r *rank) endStep() { r.blocked, r.clock = false, max(r.clock, r.current().end) }

// breakStall frees the blocked rank whose call really ended first: all that it
// really waited for has begun, so what holds it up is an artefact of the trace.
func (h *dryRun) breakStall() bool {
	var r *rank
	for _, other := range h.ranks {
		if other.blocked && (r == nil || other.current().end < r.current().end) {
			r = other
		}
	}
	if r == nil {
		return false
	}
	h.wake(r)
	s := r.current()
	if s.kind == collective {
		h.gathered--
		h.demote(s, becauseAlone)
		return true
	}
	r.finishMet(h.met)
	h.post(r)
	h.slept.add(h.functions[s.function], becauseDeadlock, s.end-s.start)
	r.passTime(s.end, s.end-s.start)
	r.endStep()
	return true
}
