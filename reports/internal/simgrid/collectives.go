package simgrid

import (
	"math"
	"slices"
)

// A jointCall is one call that all the ranks make together.
type jointCall struct {
	root int64
	// sizes holds each rank's bytes, and size the largest.
	sizes []int64
	size  int64
}

// A buffer says what a collective's largest buffer holds.
type buffer int

const (
	noData buffer = iota
	oneShare
	allShares
)

// A form is a collective's action.
type form struct {
	name   string
	rooted bool
	buffer buffer
	fields func(m *jointCall, rank int) []int64
}

// A reduction's own flops, the 0 after its size, are not known.
var collectives = map[string]*form{
	"MPI_Barrier": {name: "barrier", fields: func(*jointCall, int) []int64 { return nil }},
	"MPI_Bcast": {name: "bcast", buffer: oneShare, rooted: true, fields: func(m *jointCall, _ int) []int64 {
		return []int64{m.size, m.root, byteType}
	}},
	"MPI_Reduce": {name: "reduce", buffer: oneShare, rooted: true, fields: func(m *jointCall, _ int) []int64 {
		return []int64{m.size, 0, m.root, byteType}
	}},
	"MPI_Allreduce": {name: "allreduce", buffer: oneShare, fields: reduction},
	"MPI_Scan":      {name: "scan", buffer: oneShare, fields: reduction},
	"MPI_Exscan":    {name: "exscan", buffer: oneShare, fields: reduction},
	"MPI_Allgather": {name: "allgather", buffer: allShares, fields: exchange},
	"MPI_Alltoall":  {name: "alltoall", buffer: allShares, fields: exchange},
	"MPI_Gather":    {name: "gather", buffer: allShares, rooted: true, fields: rootedExchange},
	"MPI_Scatter":   {name: "scatter", buffer: allShares, rooted: true, fields: rootedExchange},
	"MPI_Reduce_scatter_block": {name: "reducescatter", buffer: allShares, fields: func(m *jointCall, _ int) []int64 {
		return slices.Concat(m.sizes, []int64{0, byteType})
	}},
	"MPI_Allgatherv": {name: "allgatherv", buffer: allShares, fields: func(m *jointCall, rank int) []int64 {
		// Bytes are the default. With one rank, the replayer would take datatypes for displacements.
		return slices.Concat([]int64{m.sizes[rank]}, m.sizes)
	}},
	"MPI_Gatherv": {name: "gatherv", rooted: true, buffer: allShares, fields: func(m *jointCall, rank int) []int64 {
		return slices.Concat([]int64{m.sizes[rank]}, m.sizes, []int64{m.root, byteType, byteType})
	}},
	"MPI_Scatterv": {name: "scatterv", rooted: true, buffer: allShares, fields: func(m *jointCall, rank int) []int64 {
		return slices.Concat(m.sizes, []int64{m.sizes[rank], m.root, byteType, byteType})
	}},
}

func reduction(m *jointCall, _ int) []int64 { return []int64{m.size, 0, byteType} }
func exchange(m *jointCall, _ int) []int64  { return []int64{m.size, m.size, byteType, byteType} }
func rootedExchange(m *jointCall, _ int) []int64 {
	return []int64{m.size, m.size, m.root, byteType, byteType}
}

// tryCollective writes a collective once all ranks are in the same one.
func (h *dryRun) tryCollective() {
	if h.gathered < len(h.ranks) {
		return
	}
	first := h.ranks[0].current()
	how := collectives[h.functions[first.function]]
	m := jointCall{root: int64(first.peer)}
	for _, r := range h.ranks {
		s := r.current()
		if s.function != first.function || how.rooted && s.peer != first.peer {
			return
		}
		if how.rooted && s.peer == r.number {
			// The root's own share may be in place, and then has no size.
			s.bytes = max(s.bytes, 0)
		}
		m.sizes, m.size = append(m.sizes, s.bytes), max(m.size, s.bytes)
	}
	reason := m.obstacle(how)
	h.gathered = 0
	h.wake(h.ranks...)
	for i, r := range h.ranks {
		if reason != "" {
			h.demote(r.current(), reason)
			continue
		}
		r.action(how.name, how.fields(&m, i)...)
		r.endStep()
	}
}

// obstacle says why the replayer would fail on this collective, or is empty.
func (m *jointCall) obstacle(how *form) string {
	ranks := int64(len(m.sizes))
	// The replayer counts a whole buffer's bytes in an int.
	limit := int64(math.MaxInt32)
	if how.buffer != oneShare {
		limit /= ranks
	}
	switch {
	case how.buffer == noData:
		return ""
	case how.rooted && (m.root < 0 || m.root >= ranks):
		return becauseUnknownPeer
	case m.size > limit || slices.Min(m.sizes) < 0:
		return becauseSize
	}
	return ""
}
