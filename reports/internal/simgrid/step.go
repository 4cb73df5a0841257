package simgrid

import "iotrace/aggregate/profile"

// A kind is what a step does in the replay.
type kind uint8

const (
	// A step that does nothing stands for a call on MPI_PROC_NULL.
	nothing kind = iota
	sleep
	send
	receive
	waitOne
	waitAny
	waitAll
	collective
)

const (
	// none marks a step without a partner or request, and a wildcard peer or tag.
	none = -1
	// eagerLimit is the default of smpi/send-is-detached-thresh. A smaller
	// message is sent without waiting for its receiver.
	eagerLimit = 64 << 10
)

// A step is a communication call of a rank. It must have no pointers, as it lives in a mapped file.
type step struct {
	// start and end are on the common clock.
	start, end int64
	// asleep is how much of the time since the thread's last step is no compute.
	asleep int64
	bytes  int64
	// peer is a world rank.
	peer, tag int32
	// partner indexes the peer's steps: the other end of this message.
	partner int32
	// request first numbers a handle. Once paired, it indexes the step that a
	// wait completes, or that was complete before this one took over its handle.
	request int32
	// group tells communicators apart.
	group uint32
	// function indexes job.functions.
	function    uint16
	kind        kind
	nonblocking bool
}

func (s *step) isMessage() bool { return s.kind == send || s.kind == receive }

func (s *step) eager() bool { return s.kind == send && s.bytes < eagerLimit }

// A translation says how a family of calls is replayed.
type translation struct {
	kind        kind
	nonblocking bool
	// exchange is true for a send that receives as well.
	exchange bool
}

var translations = map[string]translation{
	"MPI_Send": {kind: send}, "MPI_Ssend": {kind: send}, "MPI_Rsend": {kind: send},
	// A buffered send returns at once at any size, and has no request to wait for.
	"MPI_Bsend": {kind: send, nonblocking: true},
	"MPI_Isend": {kind: send, nonblocking: true}, "MPI_Issend": {kind: send, nonblocking: true},
	"MPI_Irsend": {kind: send, nonblocking: true}, "MPI_Ibsend": {kind: send, nonblocking: true},
	"MPI_Sendrecv": {kind: send, exchange: true}, "MPI_Sendrecv_replace": {kind: send, exchange: true},
	"MPI_Recv": {kind: receive}, "MPI_Irecv": {kind: receive, nonblocking: true},
	"MPI_Wait": {kind: waitOne}, "MPI_Waitany": {kind: waitAny},
	"MPI_Waitall": {kind: waitAll}, "MPI_Waitsome": {kind: waitAll},
}

// translate gives the kind nothing for a function without an action.
func translate(function *profile.Function) translation {
	if collectives[function.Family] != nil {
		return translation{kind: collective}
	}
	return translations[function.Family]
}

func (t translation) steps() int {
	switch {
	case t.kind == nothing:
		return 0
	case t.exchange:
		return 3
	}
	return 1
}
