package peers_test

import (
	"slices"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/peers"
	"iotrace/reports/internal/sample"
)

// world resolves a job of 12 ranks on two hosts, without the rank missing.
func world(t *testing.T, missing int, recipes func(rank int) []profile.Group) *peers.Resolver {
	t.Helper()
	parts := []*sample.Part{sample.NewPart("a"), sample.NewPart("b")}
	parts[0].Jobs = []profile.Job{{ID: sample.Job, Size: 12}}
	for rank := range 12 {
		if rank != missing {
			parts[rank/6].Rank(rank).Groups = recipes(rank)
		}
	}
	// Another job with the same IDs must not join in.
	parts[0].Process("other", 0).Groups = recipes(7)
	resolver, err := peers.Of(sample.Profile(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return resolver
}

func TestMembers(t *testing.T) {
	const w = profile.WorldGroup
	recipes := func(rank int) []profile.Group {
		return []profile.Group{
			{ID: 10 + uint64(rank%3), Parent: w, Kind: profile.GroupSplit, Key: int32(-rank)},
			{ID: 20, Parent: 10 + uint64(rank%3), Kind: profile.GroupSplit},
			{ID: 21, Parent: w, Kind: profile.GroupNodeSplit},
			{ID: 22 + uint64(rank%2), Parent: 21, Kind: profile.GroupSplit},
			{ID: 30, Parent: w, Kind: profile.GroupInclude, Numbers: []int32{7, 2}},
			{ID: 31, Parent: 21, Kind: profile.GroupExclude, Numbers: []int32{0, 5}},
			{ID: 32, Parent: w, Kind: profile.GroupInclude, Numbers: []int32{12}},
			{ID: 40, Parent: w, Kind: profile.GroupGrid, Numbers: []int32{2, 3, 2}},
			{ID: 41, Parent: 40, Kind: profile.GroupSubgrid, Numbers: []int32{1, 0, 1}},
			{ID: 42, Parent: 41, Kind: profile.GroupSubgrid, Numbers: []int32{1, 0}},
			{ID: 43, Parent: 40, Kind: profile.GroupSubgrid, Numbers: []int32{0, 0, 0}},
			{ID: 50, Parent: 51, Kind: profile.GroupSplit},
			{ID: 51, Parent: 50, Kind: profile.GroupSplit},
		}
	}
	whole, partial := world(t, -1, recipes), world(t, 4, recipes)
	for _, c := range []struct {
		name     string
		resolver *peers.Resolver
		rank     int
		group    uint64
		want     []int
	}{
		{"self", whole, 7, profile.SelfGroup, []int{7}},
		{"split in key order", whole, 7, 11, []int{10, 7, 4, 1}},
		{"equal keys keep the parent's order", whole, 7, 20, []int{10, 7, 4, 1}},
		{"the same ID under another parent", whole, 0, 20, []int{9, 6, 3, 0}},
		{"node split", whole, 7, 21, []int{6, 7, 8, 9, 10, 11}},
		{"split of a node split", whole, 1, 23, []int{1, 3, 5}},
		{"include", whole, 7, 30, []int{7, 2}},
		{"exclude", whole, 7, 31, []int{7, 8, 9, 10}},
		{"include past the end", whole, 7, 32, nil},
		{"subgrid", whole, 9, 41, []int{2, 3, 8, 9}},
		{"another subgrid", whole, 0, 41, []int{0, 1, 6, 7}},
		{"subgrid of a subgrid", whole, 9, 42, []int{3, 9}},
		{"subgrid of no dimensions", whole, 9, 43, []int{9}},
		{"cycle", whole, 7, 50, nil},
		{"unknown", whole, 7, profile.UnknownGroup, nil},
		{"split with a rank missing", partial, 7, 11, nil},
		{"subgrid with a rank missing", partial, 5, 41, []int{4, 5, 10, 11}},
	} {
		if got := c.resolver.Members(&profile.Process{Job: sample.Job, Rank: c.rank}, c.group); !slices.Equal(got,
			c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
	sender := &profile.Process{Job: sample.Job, Rank: 7}
	for peer, want := range map[int32]int{0: 10, 3: 1, 4: profile.NoRank, profile.NullPeer: profile.NullPeer} {
		if got := whole.Rank(sender, 11, peer); got != want {
			t.Errorf("peer %d is world rank %d, want %d", peer, got, want)
		}
	}
}

// Two overlapping groups, each with an ID of its own on every rank, are split under one ID.
func TestOverlappingParents(t *testing.T) {
	const split, otherColor = 5, 6
	resolver := world(t, -1, func(rank int) (recipes []profile.Group) {
		for i, ranks := range [][]int32{{0, 1, 2, 3}, {2, 3, 4}} {
			parent, id := uint64(100*i+10+rank), uint64(split)
			if i == 1 && rank == 2 {
				id = otherColor
			}
			if slices.Contains(ranks, int32(rank)) {
				recipes = append(recipes,
					profile.Group{ID: parent, Parent: profile.WorldGroup, Kind: profile.GroupInclude, Numbers: ranks},
					profile.Group{ID: id, Parent: parent, Kind: profile.GroupSplit})
			}
		}
		return recipes
	})
	process := func(rank int) *profile.Process { return &profile.Process{Job: sample.Job, Rank: rank} }
	// Rank 3 cannot tell its two groups apart.
	for rank, want := range [][]int{{0, 1, 2, 3}, {0, 1, 2, 3}, {0, 1, 2, 3}, nil, {3, 4}} {
		if got := resolver.Members(process(rank), split); !slices.Equal(got, want) {
			t.Errorf("rank %d: got %v, want %v", rank, got, want)
		}
	}
	first, same, other := resolver.Number(process(0), 10), resolver.Number(process(3), 13),
		resolver.Number(process(3), 113)
	if first == 0 || first != same || first == other {
		t.Errorf("equal groups have the numbers %d and %d, and another has %d", first, same, other)
	}
}
