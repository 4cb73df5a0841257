// Code generated from the BTF of the BPF programs. DO NOT EDIT.

package records

import "structs"

type Args struct {
	_        structs.HostLayout
	Handle   uint8
	Other    uint8
	Name     uint8
	Out      uint8
	Buffer   uint8
	Count    uint8
	Type     uint8
	AltCount uint8
	AltType  uint8
	Offset   uint8
	Peer     uint8
	Tag      uint8
	Source   uint8
	Status   uint8
	Key      uint8
	Color    uint8
	List     uint8
}

type Function struct {
	_        structs.HostLayout
	Flags    uint32
	Handles  uint8
	Effect   uint8
	Result   uint8
	Size     uint8
	LastArg  uint8
	Args     Args
	Frequent uint8
	_        [1]byte
}

type Library struct {
	_                  structs.HostLayout
	Abi                uint32
	DatatypeSizeOffset int32
	DatatypePool       uint64
	DatatypeBlocks     uint64
	World              uint64
	Self               uint64
	ThroughSlots       uint64
	SelectionOffset    uint32
	BlockSelection     uint32
	Hdf5Identifiers    uint64
}

type Site struct {
	_        structs.HostLayout
	Function uint16
	Library  uint8
	Kind     uint8
	Address  uint32
}

type CallPath struct {
	_         structs.HostLayout
	Functions [32]uint16
	Length    uint32
}

type RowKey struct {
	_       structs.HostLayout
	Process uint64
	Path    uint64
	File    uint64
	Object  uint64
}

type Origin struct {
	_    structs.HostLayout
	Pc   uint64
	Sp   uint64
	Fp   uint64
	Link uint64
}

type StackHead struct {
	_           structs.HostLayout
	Kind        uint32
	Line        uint32
	Key         RowKey
	Weight      uint64
	Time        uint64
	CodeVersion uint64
	IsSplit     uint64
	Origin      Origin
}

type Interval struct {
	_     structs.HostLayout
	Start uint64
	Busy  uint64
	Tid   uint64
}

type RunOfTransfers struct {
	_      structs.HostLayout
	Start  int64
	Stride int64
	Size   uint64
	Count  uint32
	Owner  uint32
}

type SizeCount struct {
	_     structs.HostLayout
	Size  uint32
	Count uint32
}

type Transfers struct {
	_        structs.HostLayout
	Run      RunOfTransfers
	Unplaced [3]SizeCount
}

type Hdf5Sums struct {
	_              structs.HostLayout
	Selections     uint64
	Selected       uint64
	FilterTime     uint64
	ConversionTime uint64
}

type NetcdfSums struct {
	_          structs.HostLayout
	Selections uint64
	Elements   [6]uint64
}

type Row struct {
	_             structs.HostLayout
	Calls         uint64
	Errors        uint64
	Time          uint64
	SelfTime      uint64
	Slowest       uint64
	First         uint64
	Last          uint64
	StartSum      uint64
	Bytes         uint64
	UnknownSizes  uint64
	Asked         uint64
	Written       uint64
	Latencies     [10]uint64
	Interval      Interval
	PartlyWatched uint64
	CutShort      uint64
	Detail        struct {
		_     structs.HostLayout
		Words [7]uint64
	}
	Sequential        uint64
	Consecutive       uint64
	Aligned           uint64
	EndOffset         uint64
	CollectiveAsked   uint64
	CollectiveRefused uint64
	RefusalCauses     uint64
	Sizes             [10]uint64
}

type IntervalNote struct {
	_        structs.HostLayout
	Kind     uint32
	Unused   uint32
	Key      RowKey
	Interval Interval
	End      uint64
}

type SelectionNote struct {
	_          structs.HostLayout
	Kind       uint32
	Form       uint32
	Key        RowKey
	Weight     uint64
	Rank       uint64
	Elements   uint64
	Pieces     uint64
	HasCache   uint64
	CacheBytes uint64
	CacheSlots uint64
	Start      [8]uint64
	Stride     [8]uint64
	Count      [8]uint64
	Block      [8]uint64
}

type RunNote struct {
	_    structs.HostLayout
	Kind uint32
	Tid  int32
	Key  RowKey
	Run  RunOfTransfers
}

type DatasetMemo struct {
	_           structs.HostLayout
	Changes     uint64
	Id          uint64
	Shared      uint64
	ElementSize uint64
}

type SendsKey struct {
	_       structs.HostLayout
	Process uint64
	Group   uint64
	Peer    int64
}

type Sends struct {
	_            structs.HostLayout
	Messages     uint64
	Bytes        uint64
	Smallest     uint64
	Largest      uint64
	UnknownSizes uint64
	First        uint64
	Last         uint64
}

type SlotKey struct {
	_       structs.HostLayout
	Process uint64
	Slot    uint64
}

type HandleKey struct {
	_       structs.HostLayout
	Process uint64
	Table   uint64
	Value   uint64
}

type Handle struct {
	_               structs.HostLayout
	File            uint64
	Object          uint64
	ExtraReferences uint32
	Children        uint32
	Number          int64
	Copy            uint64
}

type Descriptor struct {
	_           structs.HostLayout
	File        uint64
	Inode       uint64
	Name        uint64
	BlockSize   uint64
	InodeNumber uint64
	NextRead    int64
	NextWrite   int64
}

type Event struct {
	_        structs.HostLayout
	Key      RowKey
	Start    uint64
	Duration uint64
	SelfTime uint64
	Bytes    int64
	Asked    int64
	Written  int64
	Offset   int64
	Group    uint64
	Request  uint64
	Tid      int32
	Peer     int32
	Tag      int32
	Source   int32
	Failed   uint64
}

type Series struct {
	_         structs.HostLayout
	Kind      uint32
	Tid       int32
	Key       RowKey
	Inode     uint64
	Began     uint64
	Serial    uint64
	Offset    int64
	Stride    int64
	Size      int64
	Count     uint32
	BlockSize uint32
	Slot      uint32
	Writes    uint32
}

type FileIdentity struct {
	_        structs.HostLayout
	Device   uint64
	Inode    uint64
	Size     uint64
	Modified uint64
}

type Variable struct {
	_    structs.HostLayout
	Text [3]uint64
	Mask [3]uint64
}

type Frame struct {
	_             structs.HostLayout
	Sp            uint64
	ReturnAddress uint64
	Start         uint64
	InnerTime     uint64
	IoTimeBefore  uint64
	LeftAt        uint64
	Path          uint64
	File          uint64
	Object        uint64
	Bytes         int64
	Asked         int64
	Offset        int64
	Unmet         int64
	Read          uint64
	Written       uint64
	PlainRead     uint64
	PlainWritten  uint64
	Handle        uint64
	Other         uint64
	Name          uint64
	Out           uint64
	List          uint64
	Count         uint64
	Bias          uint64
	Group         uint64
	Request       uint64
	Peer          int32
	Tag           int32
	Source        int32
	Key           int32
	Color         int32
	State         uint32
	RefusalCauses uint32
	Turns         uint32
	Function      uint16
	PathLength    uint8
	Library       uint8
	Frequent      uint8
	_             [3]byte
}

type Bin struct {
	_         structs.HostLayout
	Time      uint64
	Read      uint64
	Written   uint64
	ReadTime  uint64
	WriteTime uint64
}

type Account struct {
	_          structs.HostLayout
	Kind       uint32
	Tid        int32
	Process    uint64
	Calls      uint64
	Syscalls   uint64
	IoTime     uint64
	MpiTime    uint64
	CpuBase    uint64
	CpuSeen    uint64
	CpuInCalls uint64
	BinShift   uint32
	Depth      uint32
	Bins       [128]Bin
	Series     [8]Series
	Path       CallPath
	_          [4]byte
	Origin     Origin
	Frames     [32]Frame
}

type NameHead struct {
	_          structs.HostLayout
	Kind       uint32
	Form       uint32
	Id         uint64
	Parent     uint64
	Length     uint32
	BlockSize  uint32
	BelowMount uint64
	FileSystem [16]uint8
	Time       uint64
	Leaf       uint32
	Generation uint32
}

type NameNote struct {
	_    structs.HostLayout
	Head NameHead
	Text [4416]uint8
}

type ProcessNote struct {
	_        structs.HostLayout
	Kind     uint32
	Pid      int32
	Process  uint64
	Parent   uint64
	Start    uint64
	Time     uint64
	CpuTime  uint64
	ExitCode int64
}

type ExecNote struct {
	_         structs.HostLayout
	Head      ProcessNote
	Program   [16]uint8
	Args      [256]uint8
	Variables [21][96]uint8
}

type GroupHead struct {
	_       structs.HostLayout
	Kind    uint32
	Effect  uint32
	Process uint64
	Id      uint64
	Parent  uint64
	Key     int32
	Ranges  uint32
	Count   uint32
	Chunk   uint32
}

type MappingNote struct {
	_          structs.HostLayout
	Kind       uint32
	Pid        int32
	Process    uint64
	Time       uint64
	Name       uint64
	File       FileIdentity
	Address    uint64
	Function   uint64
	Descriptor int32
	Held       uint32
}

type Thread struct {
	_             structs.HostLayout
	ParentProcess uint64
	Context       struct {
		_             structs.HostLayout
		LoaderBase    uint64
		Pending       uint32
		IsRuntime     uint32
		LastIp        uint64
		LastFile      uint64
		IdleTraps     uint64
		CodeAnnounced uint64
		Registers     [16]uint64
		WalkDentry    uint64
		WalkMount     uint64
		WalkTops      [3]uint64
		Fault         struct {
			_          structs.HostLayout
			File       uint64
			Identity   uint64
			FileSize   uint64
			MappedAt   uint64
			Page       uint64
			Address    uint64
			First      uint64
			End        uint64
			Start      uint64
			MajorEnd   uint64
			Bytes      uint64
			Writes     uint8
			WasPresent uint8
			InCall     uint8
			_          [5]byte
		}
	}
	ProvedCalls [32]uint64
	Args        [16]uint64
	Memos       [8]struct {
		_       structs.HostLayout
		Changes uint64
		Value   uint64
		File    uint64
		Object  uint64
	}
	Copy            uint64
	NextIntervalDue uint64
	Dataset         DatasetMemo
	SelectionsSent  uint64
	RunsSent        uint64
	Entry           Origin
	UntilStack      int64
	Stacks          uint64
	FailedStacks    uint64
	Requests        [128]uint64
	AioContext      uint64
	AioRingSize     uint64
	Account         Account
	Scratch         struct {
		_    structs.HostLayout
		Name NameNote
	}
}

type RequestKey struct {
	_       structs.HostLayout
	Process uint64
	Queue   uint64
	Tag     uint64
	Turn    uint64
}

type Transfer struct {
	_        structs.HostLayout
	File     uint64
	Start    uint64
	Asked    int64
	Offset   int64
	Activity uint32
	State    uint32
}

type Queued struct {
	_        structs.HostLayout
	Transfer Transfer
	Ended    uint32
	Begun    uint32
}

type Budget struct {
	_           structs.HostLayout
	CallCost    uint64
	SyscallCost uint64
	Credit      int64
	Turns       uint32
	Alarmed     uint32
}

type Progress struct {
	_         structs.HostLayout
	Time      uint64
	Transfers uint64
}

type SampledCalls struct {
	_            structs.HostLayout
	Path         uint64
	File         uint64
	Object       uint64
	Time         uint64
	InnerTime    uint64
	Bytes        uint64
	Calls        uint32
	Errors       uint32
	UnknownSizes uint32
	_            [4]byte
}

type Sample struct {
	_         structs.HostLayout
	Kind      uint32
	Tid       int32
	Process   uint64
	First     Progress
	Last      Progress
	Sent      Progress
	Spent     uint64
	Cost      uint64
	OuterSp   uint64
	Nested    uint64
	Turns     uint32
	Calls     uint32
	Skipped   uint32
	_         [4]byte
	Entered   uint64
	Lap       uint64
	LapBefore uint64
	Recent    [256]uint16
	Slots     [64]SampledCalls
}

type Probe struct {
	_          structs.HostLayout
	Site       Site
	EntryDepth int32
	Depth      int32
	Addend     int32
	Condition  uint8
	Frame      uint8
	Result     uint8
	InMemory   bool
	Narrow     bool
	Unused     [7]uint8
}

const (
	MaxFunctions     = 8192
	MaxLibraries     = 256
	MaxSyscalls      = 512
	MaxDepth         = 32
	FirstRows        = 131072
	MaxRows          = 1048576
	MaxName          = 4096
	StackBytes       = 4096
	NearStackBytes   = 2048
	MiddleStackStart = 4096
	MiddleStackBytes = 512
	FarStackStart    = 16640
	FarStackBytes    = 1536
	MaxVariables     = 21
	MaxParentNames   = 32
	BinCount         = 128
	MaxRequests      = 128
	ShortestPause    = 16384
	SampleSlots      = 32
	RecentCalls      = 256
	SeriesSlots      = 8
	SeriesTime       = 67108864
)

const (
	SizeSlots     = 3
	NetcdfRanks   = 6
	SelectionRank = 8
)

const (
	SelectsUnknown   = 0
	SelectsAll       = 1
	SelectsRegular   = 2
	SelectsIrregular = 3
	SelectsPoints    = 4
)

const (
	LossNotes           = 0
	LossProcesses       = 1
	LossThreads         = 2
	LossDepth           = 3
	LossReturns         = 4
	LossUnfinished      = 5
	LossTailTime        = 6
	LossNames           = 7
	LossFoldedRows      = 8
	LossRows            = 9
	LossHandles         = 10
	LossUnnamed         = 11
	LossMessages        = 12
	LossEvents          = 13
	LossAsyncIo         = 14
	LossNarrowPrograms  = 15
	LossPrivilegedExec  = 16
	LossUringOperations = 17
	LossResults         = 18
	LossLateResults     = 19
	LossSharedTags      = 20
	LossKinds           = 21
)

const (
	SiteEntry    = 1
	SiteCount    = 2
	SiteExit     = 4
	SiteTailJump = 8
)

const (
	NameNone       = 0
	NameFolded     = 1
	NameUnknown    = 2
	NameUnreadable = 3
	NameIgnored    = 4
	NameSeveral    = 5
	NameFirst      = 256
	NameSystem     = 512
	NameOpened     = 1024
	NameLibrary    = 2048
	NameMarks      = 3584
)

const (
	GroupUnknown = 0
	GroupWorld   = 1
	GroupSelf    = 2
)

const (
	FormKernelPath      = 0
	FormRealPath        = 1
	FormSyscallArgument = 2
	FormLibraryArgument = 3
	FormObject          = 4
	FormAlias           = 5
	FormRename          = 6
	FormAddress         = 7
	FormRegion          = 8
	FormVariable        = 9
)

const (
	NoteName       = 0
	NoteFork       = 1
	NoteAdopt      = 2
	NoteFollow     = 3
	NoteExec       = 4
	NoteExit       = 5
	NoteThread     = 6
	NoteInit       = 7
	NoteFinalize   = 8
	NoteGroup      = 9
	NoteMapping    = 10
	NoteSample     = 11
	NoteOverBudget = 12
	NoteManyRows   = 13
	NoteInterval   = 14
	NoteSelection  = 15
	NoteStack      = 16
	NoteRun        = 17
	NoteSeries     = 18
	NoteCode       = 19
)

const (
	MappingExec            = -1
	MappingFork            = -2
	MappingCollective      = -3
	MappingReturnSite      = -4
	MappingOverwritten     = -5
	MappingDebugger        = -6
	MappingLateFork        = -7
	MappingMainThreadEnded = -8
	MappingCannotHold      = -9
)

const (
	FrameInIo            = 1
	FrameInMpi           = 2
	FrameInRuntime       = 4
	FrameSilent          = 8
	FrameSyscall         = 16
	FrameBusy            = 32
	FrameTruncated       = 64
	FrameFailed          = 128
	FrameUnknownHandle   = 256
	FrameUnknownBelow    = 512
	FrameNamePending     = 1024
	FrameAskedCollective = 2048
	FrameSequential      = 4096
	FrameConsecutive     = 8192
	FrameAligned         = 16384
	FrameUsesMpiIo       = 32768
	FramePartlyWatched   = 65536
	FrameCutShort        = 131072
	FrameByNumber        = 262144
	FrameInterrupted     = 524288
)

const (
	MemberDormant      = 1
	MemberNoticesStops = 2
	MemberAdopted      = 4
	MemberWatched      = 8
	MemberGroups       = 16
	MemberWaits        = 32
	MemberForked       = 64
	MemberIgnoresStops = 128
	MemberMapsFiles    = 256
)

const (
	MaxProbes = 65536
	Always    = 16
)

const (
	WatchNone         = 0
	WatchOpen         = 1
	WatchEnd          = 2
	WatchPtrace       = 3
	WatchUnmap        = 4
	WatchWait         = 5
	WatchEpoll        = 6
	WatchSocketOption = 7
)
