package simgrid

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/peers"
)

// maxRanks bounds the files that a damaged profile can ask for.
const maxRanks = 1 << 20

// A job is the MPI world that is replayed.
type job struct {
	id     string
	digest *digest.Digest
	peers  *peers.Resolver
	ranks  []*rank
	// functions holds the families of the steps.
	functions []string
	slept     ledger
}

// A rank is the steps of one rank, and the state of their replay.
type rank struct {
	number int32
	// start and end bound the calls that are replayed.
	start, end int64
	steps      []step
	// asleep holds each thread's time to sleep since its last step.
	asleep map[int32]int64
	// handles numbers the request handles, of which there were handleCount.
	handles     map[uint64]int32
	handleCount int32
	progress
}

// load reads the largest job, as SimGrid replays one world.
func load(p profile.Profile, d *digest.Digest) (*job, error) {
	if len(d.Jobs) == 0 {
		return nil, errors.New("the profile has no ranks: give the parts of the nodes that the job ran on")
	}
	resolver, err := peers.Of(p)
	if err != nil {
		return nil, err
	}
	j := &job{digest: d, peers: resolver, slept: ledger{}}
	if err := j.chooseRanks(); err != nil {
		return nil, err
	}
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		if err := j.addPart(part); err != nil {
			return nil, err
		}
	}
	for _, r := range j.ranks {
		// The threads of a rank become one.
		slices.SortStableFunc(r.steps, func(a, b step) int { return cmp.Compare(a.start, b.start) })
	}
	return j, nil
}

func (j *job) chooseRanks() error {
	walls, sizes := map[string]int64{}, map[string]int{}
	for _, r := range j.digest.Ranks {
		walls[r.Job], sizes[r.Job] = max(walls[r.Job], r.Wall), r.Rank+1
	}
	sizeOf := func(world digest.Job) int { return max(world.Size, sizes[world.ID]) }
	world := slices.MaxFunc(j.digest.Jobs, func(a, b digest.Job) int {
		return cmp.Or(cmp.Compare(sizeOf(a), sizeOf(b)), cmp.Compare(walls[a.ID], walls[b.ID]))
	})
	if sizeOf(world) > maxRanks {
		return fmt.Errorf("the job has %d ranks: trace one with at most %d", sizeOf(world), maxRanks)
	}
	j.id = world.ID
	for number := range sizeOf(world) {
		r := &rank{number: int32(number), asleep: map[int32]int64{}, handles: map[uint64]int32{}}
		if known := j.digest.Rank(digest.RankID{Job: j.id, Rank: number}); known != nil {
			r.start, r.end = cmp.Or(known.Init.End, known.Start), cmp.Or(known.Finalize.Start, known.End)
		}
		j.ranks = append(j.ranks, r)
	}
	return nil
}

// A call is an outermost event of a rank.
type call struct {
	*profile.Event
	function *profile.Function
	process  *profile.Process
	rank     *rank
	start    int64
}

func (j *job) addPart(part *profile.Part) error {
	if part.Events == nil {
		return nil
	}
	// What a library does inside a call is part of that call's time.
	onlyRegions := make([]bool, len(part.Paths))
	outermost := make([]bool, len(part.Paths))
	for i, path := range part.Paths {
		bare := path.Parent == profile.NoPath || onlyRegions[path.Parent]
		isRegion := part.Functions[path.Function].Layer == profile.LayerRegion
		onlyRegions[i], outermost[i] = bare && isRegion, bare && !isRegion
	}
	shift := digest.Shift(&part.Header, j.digest.Start)
	for event, err := range part.Events {
		if err != nil {
			return err
		}
		process := &part.Processes[event.Process]
		if !outermost[event.Path] || process.Rank == profile.NoRank || process.Job != j.id || process.Helper {
			continue
		}
		c := call{&event, &part.Functions[part.Paths[event.Path].Function], process, j.ranks[process.Rank], event.Start + shift}
		if c.function.Op != profile.OpInit && c.function.Op != profile.OpFinalize && c.start >= c.rank.start && c.start <= c.rank.end {
			j.addCall(&c)
		}
	}
	return nil
}

func (j *job) addCall(c *call) {
	how, known := translate(c.function)
	switch {
	case c.function.Layer != profile.LayerMPI:
		j.sleepThrough(c, becauseIO)
	case !known:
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
		group: uint32(c.Group ^ c.Group>>32), function: uint16(function), kind: how.kind, nonblocking: how.nonblocking,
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
