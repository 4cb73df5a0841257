// Package peers turns ranks of MPI communicators into world ranks. That needs
// the whole job, since only all ranks together know who took part in a split.
package peers

import (
	"slices"

	"iotrace/aggregate/profile"
)

// A Resolver answers once it was given every part. The zero Resolver is ready for Add.
type Resolver struct {
	jobs map[string]*job
}

// Of reads every part of p.
func Of(p profile.Profile) (*Resolver, error) {
	var r Resolver
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		r.Add(part)
	}
	return &r, nil
}

// Add takes in the groups of a part's processes.
func (r *Resolver) Add(part *profile.Part) {
	for _, listed := range part.Jobs {
		j := r.job(listed.ID)
		j.size = max(j.size, listed.Size)
	}
	for i := range part.Processes {
		if process := &part.Processes[i]; process.Rank != profile.NoRank {
			r.job(process.Job).add(process, part.Host)
		}
	}
}

func (r *Resolver) job(id string) *job {
	if r.jobs == nil {
		r.jobs = map[string]*job{}
	}
	if r.jobs[id] == nil {
		r.jobs[id] = &job{
			ranks: map[int]*rank{}, holders: map[splitKey][]int{}, made: map[groupKey]*members{},
			distinct: map[string]*members{},
		}
	}
	return r.jobs[id]
}

// Rank returns the world rank of peer in one of the process's groups, or
// profile.NoRank if that cannot be known. It uses only Job and Rank of the
// process, and returns a negative peer (any, none or null) as it is.
func (r *Resolver) Rank(process *profile.Process, group uint64, peer int32) int {
	if peer < 0 || group == profile.WorldGroup {
		return int(peer)
	}
	if ranks := r.Members(process, group); int(peer) < len(ranks) {
		return ranks[peer]
	}
	return profile.NoRank
}

// Members lists a group's world ranks in the group's order, or is nil if they
// cannot be known. The list is shared, and must not be changed.
func (r *Resolver) Members(process *profile.Process, group uint64) []int {
	if found := r.job(process.Job).members(process.Rank, group); found != nil {
		return found.ranks
	}
	return nil
}

// Number is the same on every rank for groups with the same members in the same
// order, which their IDs need not be. It is 0 if the members cannot be known.
func (r *Resolver) Number(process *profile.Process, group uint64) uint32 {
	if found := r.job(process.Job).members(process.Rank, group); found != nil {
		return found.number
	}
	return 0
}

// maxWorldPerRank bounds the worlds whose members are listed by the ranks that the profile holds,
// so that a small file cannot claim much memory.
const maxWorldPerRank = 1 << 15

type job struct {
	size  int
	ranks map[int]*rank
	// holders lists the ranks that came out of a split.
	holders map[splitKey][]int
	world   *members
	// made spares each rank of a group the work, and distinct holds each list once.
	made     map[groupKey]*members
	distinct map[string]*members
}

type rank struct {
	host string
	// An ID has several recipes if MPI_Comm_create_group made the parent, as that call has no count that ranks share.
	recipes map[uint64][]profile.Group
	groups  map[uint64]*members
}

// A splitKey names a split, with the host if it is within one.
type splitKey struct {
	id   uint64
	host string
}

// A groupKey tells groups apart. One ID can stand for several groups: a node
// split on each host, a subgrid for each row, and all that derives from those.
type groupKey struct {
	parent  *members
	id      uint64
	variant string
}

func (j *job) add(process *profile.Process, host string) {
	j.size = max(j.size, process.Rank+1)
	me := j.ranks[process.Rank]
	if me == nil {
		me = &rank{host: host}
		j.ranks[process.Rank] = me
	}
	for _, recipe := range process.Groups {
		if me.recipes == nil {
			me.recipes, me.groups = map[uint64][]profile.Group{}, map[uint64]*members{}
		}
		recipe.Numbers = slices.Clone(recipe.Numbers)
		me.recipes[recipe.ID] = append(me.recipes[recipe.ID], recipe)
		if len(me.recipes[recipe.ID]) == 1 &&
			(recipe.Kind == profile.GroupSplit || recipe.Kind == profile.GroupNodeSplit) {
			key := splitKeyOf(recipe, me)
			j.holders[key] = append(j.holders[key], process.Rank)
		}
	}
}

func splitKeyOf(recipe profile.Group, me *rank) splitKey {
	if recipe.Kind == profile.GroupNodeSplit {
		return splitKey{recipe.ID, me.host}
	}
	return splitKey{id: recipe.ID}
}

// members returns a group as the rank self sees it, or nil.
func (j *job) members(self int, id uint64) *members {
	switch id {
	case profile.SelfGroup:
		return j.newMembers([]int{self}, nil)
	case profile.WorldGroup:
		if j.world == nil && j.size <= maxWorldPerRank*max(len(j.ranks), 1) {
			ranks := make([]int, j.size)
			for i := range ranks {
				ranks[i] = i
			}
			j.world = j.newMembers(ranks, nil)
		}
		return j.world
	}
	me := j.ranks[self]
	if me == nil {
		return nil
	}
	if found, seen := me.groups[id]; seen || me.recipes[id] == nil {
		return found
	}
	// This ends a cycle of recipes in a damaged profile.
	me.groups[id] = nil
	var agreed *members
	for _, recipe := range me.recipes[id] {
		parent := j.members(self, recipe.Parent)
		if parent == nil {
			return nil
		}
		made := j.derive(self, parent, recipe)
		if made == nil || agreed != nil && made != agreed {
			return nil
		}
		agreed = made
	}
	me.groups[id] = agreed
	return agreed
}
