package simgrid

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/export"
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
	slept     sleeps
	// release frees the steps.
	release func()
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
	j := &job{digest: d, peers: resolver, slept: sleeps{}}
	if err := j.chooseRanks(); err != nil {
		return nil, err
	}
	counts, total := make([]int, len(j.ranks)), 0
	err = j.eachCall(p, func(c *call) {
		counts[c.rank.number] += c.steps()
		total += c.steps()
	})
	if err != nil {
		return nil, err
	}
	var room []step
	if room, j.release, err = mapSteps(total); err != nil {
		return nil, err
	}
	for i, r := range j.ranks {
		r.steps, room = room[:0:counts[i]], room[counts[i]:]
	}
	if err := j.eachCall(p, j.addCall); err != nil {
		j.release()
		return nil, err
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
	profile.Event
	translation
	function *profile.Function
	process  *profile.Process
	rank     *rank
	start    int64
}

func (j *job) eachCall(p profile.Profile, visit func(*call)) error {
	for part, err := range p.Parts() {
		if err != nil {
			return err
		}
		if err := j.eachCallOfPart(part, visit); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) eachCallOfPart(part *profile.Part, visit func(*call)) error {
	if part.Events == nil {
		return nil
	}
	// What a library does inside a call is part of that call's time.
	outermost := export.Outermost(part)
	shift := digest.Shift(&part.Header, j.digest.Start)
	var c call
	for event, err := range part.Events {
		if err != nil {
			return err
		}
		process := &part.Processes[event.Process]
		if !outermost[event.Path] || process.Rank == profile.NoRank || process.Job != j.id || process.Helper {
			continue
		}
		function := &part.Functions[part.Paths[event.Path].Function]
		c = call{event, translate(function), function, process, j.ranks[process.Rank], event.Start + shift}
		if c.function.Op != profile.OpInit && c.function.Op != profile.OpFinalize && c.start >= c.rank.start &&
			c.start <= c.rank.end {
			visit(&c)
		}
	}
	return nil
}
