package peers

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
)

func (j *job) derive(self int, parent *members, recipe profile.Group) *members {
	key := groupKey{parent, recipe.ID, fmt.Sprint(recipe.Numbers)}
	var build func() *members
	switch recipe.Kind {
	case profile.GroupSplit, profile.GroupNodeSplit:
		held := splitKeyOf(recipe, j.ranks[self])
		key.variant = held.host
		build = func() *members { return j.split(parent, recipe, j.holders[held]) }
	case profile.GroupInclude:
		build = func() *members { return j.include(parent, recipe.Numbers) }
	case profile.GroupExclude:
		build = func() *members { return j.exclude(parent, recipe.Numbers) }
	case profile.GroupGrid:
		build = func() *members { return j.grid(parent, recipe.Numbers) }
	case profile.GroupSubgrid:
		position, member := parent.position[self]
		if !member || len(recipe.Numbers) != len(parent.sizes) {
			return nil
		}
		corner := cornerOf(position, parent.sizes, recipe.Numbers)
		key.variant += fmt.Sprint(corner)
		build = func() *members { return j.subgrid(parent, corner, recipe.Numbers) }
	default:
		return nil
	}
	made, seen := j.made[key]
	if !seen {
		made = build()
		j.made[key] = made
	}
	return made
}

func (j *job) split(parent *members, recipe profile.Group, holders []int) *members {
	// A missing rank may have taken part, and would shift all those after it.
	if !parent.whole && recipe.Kind == profile.GroupSplit {
		return nil
	}
	if len(parent.ranks) < len(holders) && recipe.Kind == profile.GroupSplit {
		holders = parent.ranks
	}
	keys := map[int]int32{}
	for _, rank := range holders {
		if _, inParent := parent.position[rank]; !inParent {
			continue
		}
		for _, theirs := range j.ranks[rank].recipes[recipe.ID] {
			key, seen := keys[rank]
			switch theirParent := j.members(rank, theirs.Parent); {
			case theirParent == nil, theirParent == parent && seen && key != theirs.Key:
				return nil
			case theirParent == parent:
				keys[rank] = theirs.Key
			}
		}
	}
	ranks := slices.SortedFunc(maps.Keys(keys), func(a, b int) int {
		return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(parent.position[a], parent.position[b]))
	})
	return j.newMembers(ranks, nil)
}

func (j *job) include(parent *members, positions []int32) *members {
	ranks := make([]int, len(positions))
	for i, position := range positions {
		if position < 0 || int(position) >= len(parent.ranks) {
			return nil
		}
		ranks[i] = parent.ranks[position]
	}
	return j.newMembers(ranks, nil)
}

func (j *job) exclude(parent *members, positions []int32) *members {
	excluded := j.include(parent, positions)
	if excluded == nil {
		return nil
	}
	return j.newMembers(slices.DeleteFunc(slices.Clone(parent.ranks), func(rank int) bool {
		_, found := excluded.position[rank]
		return found
	}), nil)
}

func (j *job) grid(parent *members, sizes []int32) *members {
	cells := 1
	for _, size := range sizes {
		if cells *= int(size); size <= 0 || cells > len(parent.ranks) {
			return nil
		}
	}
	return j.newMembers(parent.ranks[:min(cells, len(parent.ranks))], sizes)
}

// cornerOf is the position in a grid after setting the kept coordinates to 0.
func cornerOf(position int, sizes, kept []int32) int {
	stride := 1
	for dimension, size := range slices.Backward(sizes) {
		if kept[dimension] != 0 {
			position -= position / stride % int(size) * stride
		}
		stride *= int(size)
	}
	return position
}

func (j *job) subgrid(parent *members, corner int, kept []int32) *members {
	positions, stride := []int32{int32(corner)}, int32(len(parent.ranks))
	var sizes []int32
	for dimension, size := range parent.sizes {
		if stride /= size; kept[dimension] == 0 {
			continue
		}
		sizes = append(sizes, size)
		var next []int32
		for _, position := range positions {
			for coordinate := range size {
				next = append(next, position+coordinate*stride)
			}
		}
		positions = next
	}
	subgrid := j.include(parent, positions)
	if subgrid == nil {
		return nil
	}
	return j.newMembers(subgrid.ranks, sizes)
}

// members is a group's world ranks, in its own order. Equal groups share one.
type members struct {
	number   uint32
	ranks    []int
	position map[int]int
	// sizes is set for a grid.
	sizes []int32
	// whole is true if the profile has every member.
	whole bool
}

func (j *job) newMembers(ranks []int, sizes []int32) *members {
	key := binary.AppendUvarint(nil, uint64(len(ranks)))
	for _, rank := range ranks {
		key = binary.AppendUvarint(key, uint64(rank))
	}
	for _, size := range sizes {
		key = binary.AppendUvarint(key, uint64(size))
	}
	if known := j.distinct[string(key)]; known != nil {
		return known
	}
	m := &members{
		number: uint32(len(j.distinct) + 1), ranks: ranks, position: make(map[int]int, len(ranks)), sizes: sizes,
		whole: true,
	}
	for i, rank := range ranks {
		m.position[rank] = i
		m.whole = m.whole && j.ranks[rank] != nil
	}
	j.distinct[string(key)] = m
	return m
}
