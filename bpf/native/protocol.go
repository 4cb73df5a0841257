// Code generated from protocol.h. DO NOT EDIT.

package native

import "structs"

type RingPosition struct {
	_           structs.HostLayout
	Head        uint64
	Unused      [7]uint64
	Tail        uint64
	IsAbandoned uint64
	UnusedToo   [6]uint64
}

type Segment struct {
	_               structs.HostLayout
	Notes           RingPosition
	Events          RingPosition
	Troubles        uint64
	ExitTime        uint64
	CpuTime         uint64
	AccountOffset   uint64
	CallCost        uint64
	UnseenTransfers uint64
	Lost            [64]uint64
}

type Block struct {
	_    structs.HostLayout
	Size uint32
	Kind uint32
}

type Request struct {
	_       structs.HostLayout
	Kind    uint32
	Pid     int32
	Token   uint64
	Process uint64
	Count   uint64
	Size    uint64
	Time    uint64
	CpuTime uint64
	Bias    uint64
	Program [16]uint8
}

type Welcome struct {
	_                 structs.HostLayout
	Process           uint64
	Epoch             uint64
	SegmentBytes      uint64
	WorldSize         uint64
	CalibrationCookie uint64
}

type Preload struct {
	_    structs.HostLayout
	Size uint64
}

type LoadedFile struct {
	_        structs.HostLayout
	Bias     uint64
	NameSize uint64
}

type StubSpace struct {
	_     structs.HostLayout
	Size  uint64
	Start uint64
	End   uint64
}

type Patch struct {
	_       structs.HostLayout
	Size    uint64
	CodeAt  uint64
	Runs    uint64
	Library uint64
}

type Run struct {
	_       structs.HostLayout
	Address uint64
	Size    uint64
	OldHash uint64
}

type Outcome struct {
	_          structs.HostLayout
	Error      uint64
	ChangedRun uint64
}

type Tracer struct {
	_              structs.HostLayout
	Token          uint64
	Pulse          uint64
	HasLeft        uint64
	Uid            uint32
	MaxRows        uint32
	SocketNameSize uint32
	TrustsTicks    uint32
	SocketName     [64]uint8
	LibraryName    [64]uint8
}

const (
	SegmentHeaderBytes = 4096
	NotesRingBytes     = 1048576
	EventsRingBytes    = 16777216
	FirstViewBytes     = 2097152
	Views              = 10
	MostPreparedBytes  = 2097152
	CommonBytes        = 65536
)

const (
	BlockUnfinished   = 0
	BlockRecord       = 1
	BlockThread       = 2
	BlockRows         = 3
	BlockFoldedRows   = 4
	BlockPaths        = 5
	BlockSends        = 6
	BlockMessageSizes = 7
	BlockIndex        = 8
)

const (
	TroubleNoAnswer       = 1
	TroubleSeccomp        = 2
	TroubleCallSites      = 4
	TroubleNoMemory       = 8
	TroubleOwnDescriptors = 16
	TroubleSharedMemory   = 32
)

const (
	RequestStart      = 0
	RequestFork       = 1
	RequestExec       = 2
	RequestExecFailed = 3
	RequestKilled     = 4
	RequestPatch      = 5
	RequestRead       = 6
	RequestPrepare    = 7
)

const (
	ExecWithoutProc    = 1
	ExecWithTwoIds     = 2
	ExecToList         = 4
	ExecWithListOption = 8
)

const (
	CookieLoader      = 65536
	CookieCancellable = 131072
)
