package peers

import "encoding/binary"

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
	m := &members{number: uint32(len(j.distinct) + 1), ranks: ranks, position: make(map[int]int, len(ranks)), sizes: sizes, whole: true}
	for i, rank := range ranks {
		m.position[rank] = i
		m.whole = m.whole && j.ranks[rank] != nil
	}
	j.distinct[string(key)] = m
	return m
}
