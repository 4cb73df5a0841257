package ledger

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

var groupKinds = map[catalog.Effect]string{
	catalog.EffectSplit: profile.GroupSplit, catalog.EffectNodeSplit: profile.GroupNodeSplit,
	catalog.EffectInclude: profile.GroupInclude, catalog.EffectExclude: profile.GroupExclude,
	catalog.EffectGrid: profile.GroupGrid, catalog.EffectSubgrid: profile.GroupSubgrid,
}

// addGroup takes one piece of a group's recipe. A group without a recipe has unknown members.
func (l *Ledger) addGroup(note []byte) {
	head := records.Decode[records.GroupHead](note)
	groups := &l.process(head.Process).record.Groups
	kind, readable := groupKinds[catalog.Effect(head.Effect)]
	if head.Chunk == 0 {
		*groups = append(*groups, profile.Group{ID: head.Id, Parent: head.Parent, Kind: kind, Key: head.Key})
	}
	at := len(*groups) - 1
	for at >= 0 && (*groups)[at].ID != head.Id {
		at--
	}
	if at < 0 {
		return
	}
	numbers := make([]int32, head.Count)
	if _, err := binary.Decode(note[unsafe.Sizeof(head):], binary.NativeEndian, numbers); err != nil || !readable {
		*groups = slices.Delete(slices.Clone(*groups), at, at+1)
		return
	}
	if head.Ranges != 0 {
		numbers = expandRanges(numbers)
	}
	(*groups)[at].Numbers = append((*groups)[at].Numbers, numbers...)
}

func expandRanges(triplets []int32) (ranks []int32) {
	const maxRanks = 1 << 22
	for ; len(triplets) >= 3; triplets = triplets[3:] {
		first, last, stride := int64(triplets[0]), int64(triplets[1]), int64(triplets[2])
		for rank := first; stride != 0 && (last-rank)*stride >= 0 && len(ranks) < maxRanks; rank += stride {
			ranks = append(ranks, int32(rank))
		}
	}
	return ranks
}
