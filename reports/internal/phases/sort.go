package phases

import (
	"iter"
	"slices"
	"strconv"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

// The phases that are no regions.
const (
	startUp int32 = iota
	initialize
	run
	finalize
	exit
)

// layer is that of the functions made up here, so that none equals a real one.
const layer = "phase"

var subtotal = profile.Function{Name: "subtotal", Layer: layer}

func phaseFunction(phase int32) profile.Function {
	return profile.Function{Name: strconv.Itoa(int(phase)), Layer: layer}
}

// byPhase is a profile in which every call is inside a region or a phase, and
// each of those holds a subtotal. Its digest then has their spread over ranks.
type byPhase struct {
	profile.Profile
	whole *digest.Digest
}

func (b byPhase) Parts() iter.Seq2[*profile.Part, error] {
	return func(yield func(*profile.Part, error) bool) {
		for part, err := range b.Profile.Parts() {
			if err == nil {
				part = b.sort(part)
			}
			if !yield(part, err) {
				return
			}
		}
	}
}

func (b byPhase) sort(part *profile.Part) *profile.Part {
	s := sorter{
		from: part, to: profile.Part{Header: part.Header, Files: part.Files[:1], Objects: part.Objects[:1]},
		moved: map[[2]int32]int32{}, added: map[addition]int32{},
	}
	shift := digest.Shift(&part.Header, b.whole.Start)
	for _, process := range part.Processes {
		rank := b.whole.Rank(digest.RankID{Job: process.Job, Rank: process.Rank})
		if rank == nil {
			continue
		}
		sorted, index := profile.Process{Job: process.Job, Rank: process.Rank}, map[int32]int{}
		add := func(path int32, row *profile.Row) {
			if _, seen := index[path]; !seen {
				index[path], sorted.Rows = len(sorted.Rows), append(sorted.Rows, profile.Row{Path: path})
			}
			sorted.Rows[index[path]].Add(row)
		}
		for row := range process.AllRows() {
			path := s.move(row.Path, phaseOf(row, rank, shift))
			if s.function(path).Layer == layer {
				continue
			}
			add(path, row)
			parent := s.to.Paths[path].Parent
			if parent != profile.NoPath &&
				slices.Contains([]string{layer, profile.LayerRegion}, s.function(parent).Layer) {
				add(s.add(parent, subtotal), row)
			}
		}
		s.to.Processes = append(s.to.Processes, sorted)
	}
	return &s.to
}

// phaseOf gives a row that has calls in several phases to the run.
func phaseOf(row *profile.Row, rank *digest.Rank, shift int64) int32 {
	switch {
	case row.Last == 0:
		return run
	case rank.Init != profile.Span{} && row.Last+shift <= rank.Init.Start:
		return startUp
	case rank.Finalize != profile.Span{} && row.First+shift >= rank.Finalize.End:
		return exit
	}
	return run
}

type addition struct {
	parent   int32
	function profile.Function
}

type sorter struct {
	from  *profile.Part
	to    profile.Part
	moved map[[2]int32]int32
	added map[addition]int32
}

func (s *sorter) function(path int32) *profile.Function {
	return &s.to.Functions[s.to.Paths[path].Function]
}

// move returns the new index of a path in a phase. MPI_Init and MPI_Finalize
// become their phases, and regions stay outermost.
func (s *sorter) move(path, phase int32) int32 {
	moved, seen := s.moved[[2]int32{path, phase}]
	if seen {
		return moved
	}
	old := s.from.Paths[path]
	switch function := s.from.Functions[old.Function]; {
	case old.Parent != profile.NoPath:
		moved = s.add(s.move(old.Parent, phase), function)
	case function.Layer == profile.LayerRegion:
		moved = s.add(profile.NoPath, function)
	case function.Op == profile.OpInit:
		moved = s.add(profile.NoPath, phaseFunction(initialize))
	case function.Op == profile.OpFinalize:
		moved = s.add(profile.NoPath, phaseFunction(finalize))
	default:
		moved = s.add(s.add(profile.NoPath, phaseFunction(phase)), function)
	}
	s.moved[[2]int32{path, phase}] = moved
	return moved
}

func (s *sorter) add(parent int32, function profile.Function) int32 {
	index, seen := s.added[addition{parent, function}]
	if !seen {
		index = int32(len(s.to.Paths))
		s.added[addition{parent, function}] = index
		s.to.Paths = append(s.to.Paths, profile.Path{Parent: parent, Function: int32(len(s.to.Functions))})
		s.to.Functions = append(s.to.Functions, function)
	}
	return index
}
