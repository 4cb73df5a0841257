package catalog

// The integer constants of this file reach the BPF programs through a generated
// header, so it must import nothing.

// A Function is one row of the catalog. The generic probes read all that they
// need from it, so a new function needs no C.
type Function struct {
	Name string
	// Family is the operation that this spelling counts as.
	Family string
	Layer  string
	Op     string
	// Symbols are the ELF names to probe. A system call has Numbers instead, and
	// a variant, which stands directly after its base row, has neither.
	Symbols []string
	// InlineSymbols stand in place of Symbols where a trap for each call would cost too much. Only the in-process
	// engine traces them.
	InlineSymbols []string
	// Numbers maps a GOARCH to the system call's number there.
	Numbers map[string]int
	// OptIn names the extra layer without which the function is not timed.
	OptIn string
	// Work says what the function's own time goes to.
	Work Work

	Flags   Flags
	Handles Handles
	Effect  Effect
	Result  Result
	Size    Size
	Args    Args
}

// Args holds argument positions, counted from 1. Zero means none.
type Args struct {
	// Handle is the file, object, descriptor, communicator or request acted on.
	Handle uint8
	// Other is a second handle: a netCDF variable, the file's dataspace in HDF5, or what the Effect names.
	Other uint8
	// Name is a file name if FlagFileName, and else an object's, relative to Handle.
	Name uint8
	// Out points to the new handle. Without it the result is the new handle.
	Out uint8

	// Where Buffer is MPI_IN_PLACE, AltCount and AltType replace Count and Type.
	Buffer, Count, Type, AltCount, AltType uint8
	Offset                                 uint8
	Peer, Tag, Source, Status              uint8
	// Key, Color and List describe a new group. List has Count entries. For a
	// system call, Key and Color are its options, such as mmap's protection and flags.
	// A netCDF call selects by three lists: Count has the starts, List the counts and Out the strides.
	Key, Color, List uint8
}

// Flags are the yes-or-no facts about a function.
type Flags uint32

// The flags. Select derives those from FlagReads on from a row's layer and operation.
const (
	FlagCollective Flags = 1 << iota
	// FlagSilent calls only have their Effect, and get no row.
	FlagSilent
	// FlagEntryOnly calls have their Effect on entry, and need no return probe.
	FlagEntryOnly
	FlagFileName
	// FlagFileOnly drops the object of Handle.
	FlagFileOnly
	// FlagHandlePointer says that Handle points to the handle.
	FlagHandlePointer
	// FlagOffsetPointer says that Offset points to the offset, or is null for the file position.
	FlagOffsetPointer
	FlagWideCount
	// FlagByIDType picks a variant: the next row for a file, the one after for a dataset.
	FlagByIDType
	// FlagOnlyIfBusy drops a call that made no traced call.
	FlagOnlyIfBusy
	// FlagUnlessTruncated picks the next row for a call that made no truncating call.
	FlagUnlessTruncated
	// FlagMessage calls send one point-to-point message.
	FlagMessage
	// FlagRanges says that List holds triplets of first, last and stride.
	FlagRanges
	// FlagRuntime calls belong to the MPI runtime, whose own files are left out.
	FlagRuntime
	// FlagIterates calls give their callback a new identifier for their own object.
	FlagIterates
	// FlagData calls move the values of their dataset or variable, and not its metadata.
	FlagData
	// FlagSeveral calls take Count datasets, or fill in a status for each of Count requests.
	FlagSeveral
	// FlagNonblocking calls can return before their bytes have moved.
	FlagNonblocking
	// FlagCompletes calls complete some of the Count requests in List.
	FlagCompletes
	// FlagSource marks the reading side of a copy, whose time is counted on the writing side.
	FlagSource
	// FlagSelects calls read or write a selection of one dataset or variable.
	FlagSelects
	// FlagScreened calls are mostly of no interest, which the in-process engine finds out before it records anything.
	FlagScreened
	FlagReads
	FlagWrites
	FlagTruncates
	FlagReceives
	FlagCommunicates
	FlagRegion
	FlagSyscall
)

// Handles names the table in which a function's handles are kept.
type Handles uint8

// The tables of handles.
const (
	HandlesNone Handles = iota
	HandlesHDF5
	HandlesNetCDF
	HandlesPnetCDF
	HandlesMPIFile
	// HandlesMPI holds communicators, groups, windows and persistent requests.
	HandlesMPI
	HandlesStream
	HandlesDescriptor
	// HandlesEngine holds ADIOS2's engines and variables, by their addresses.
	HandlesEngine
)

// An Effect is what a successful call does to the tracer's state.
type Effect uint8

// The effects.
const (
	EffectNone Effect = iota
	// EffectOpen gives the new handle the call's file and object.
	EffectOpen
	// EffectOpenAnonymous opens an object that a later EffectLink may name.
	EffectOpenAnonymous
	// EffectOpenUnnamed opens an HDF5 object by its address Count, by the reference Buffer of the kind Key,
	// or by an index, which an EffectFound call inside turns into the H5G_loc_t in Buffer.
	EffectOpenUnnamed
	EffectFound
	// EffectFlush writes the cache of the H5D_t in Buffer, and so tells whose bytes a flush of the file moves.
	EffectFlush
	// EffectDataset returns the H5D_t of the dataset that the call around it opens.
	EffectDataset
	// EffectDataspace is given the H5S_t that the transfer around it uses.
	EffectDataspace
	// EffectCombine calls change a selection by the operation Key. They are traced unless that only sets it.
	EffectCombine
	// EffectFilter and EffectConversion calls tell the call around them how long that work took.
	EffectFilter
	EffectConversion
	// These calls format text. Their stream is stdin or stdout, or else Handle: a C++ stream, or the parameters of a
	// Fortran statement, which EffectStatement begins. EffectOpenUnit opens the unit of the parameters in Buffer.
	EffectStandardStream
	EffectCppStream
	EffectStatement
	EffectUnit
	EffectOpenUnit
	// EffectView sets an MPI file's view, whose elementary and file types are Key and Color.
	EffectView
	// EffectLink gives the call's object name to the handle Other.
	EffectLink
	// EffectVariable names the netCDF variable Out or, without one, Other. A definition has its type in Key and
	// its rank in Color.
	EffectVariable
	EffectClose
	EffectRetain
	// EffectRelease closes a handle if the result says that no reference is left.
	EffectRelease
	// EffectRefusal carries HDF5's reasons against a collective transfer in Count.
	EffectRefusal
	// EffectTransferMode carries the mode that an HDF5 transfer asks for in Count.
	EffectTransferMode
	// EffectUnwound marks the end of an exception's flight.
	EffectUnwound
	EffectInit
	EffectFinalize

	// EffectRequest returns a request, and EffectPersistent one that EffectStart sends.
	EffectRequest
	EffectPersistent
	EffectStart
	// EffectDuplicate makes a communicator or window of Handle's members, or of Other's if given.
	EffectDuplicate
	// EffectMembers is EffectDuplicate for calls that not all of Handle's members make.
	EffectMembers
	EffectSplit
	EffectNodeSplit
	EffectInclude
	EffectExclude
	EffectGrid
	EffectSubgrid
	// EffectUnknownGroup makes a communicator or group whose members are not followed.
	EffectUnknownGroup

	EffectMap
	// EffectRename gives a file the name List, relative to the folder Other.
	EffectRename
	EffectSymlink
	// These calls are traced only if Key asks for a lock, for more than a terminal's settings, or for waiting.
	EffectLock
	EffectControl
	EffectSyncMapping
	// These calls hand Count requests to the queue Other, collect their results in List, or do both.
	EffectSubmit
	EffectCollect
	EffectEnterRing
	EffectSetUpRing
	// EffectWaitChild and EffectGroupChild show a parent that would notice a stopped child.
	EffectWaitChild
	EffectGroupChild

	// EffectBlockSize tells the size of the block that the ADIOS2 variable Other selects, in the result or the vector
	// Out.
	EffectBlockSize
)

// Work is a kind of work in a library.
type Work uint8

// The kinds of work that have functions of their own.
const (
	WorkOther Work = iota
	WorkSelection
	WorkFormatting
)

// Result says which results are failures.
type Result uint8

// The kinds of result.
const (
	ResultNone Result = iota
	ResultNegativeInt
	ResultNegativeLong
	ResultNonzeroInt
	ResultNull
)

// Size says where a call's bytes come from.
type Size uint8

// The sources of bytes.
const (
	SizeNone Size = iota
	// SizeBelow adds up the I/O calls directly inside.
	SizeBelow
	// SizeTyped is Count times the size of the MPI datatype Type.
	SizeTyped
	// SizeListed is SizeTyped where Count points to one count for each rank.
	SizeListed
	// SizeResult calls ask for Count bytes or, with List, for those of Count struct iovec.
	SizeResult
	SizeIntResult
	// SizeItems is the result times Count. AltCount items were asked for.
	SizeItems
	// SizeString is the length of the string Buffer.
	SizeString
	SizeOne
	SizeUnknown
	// SizeVariable is what the ADIOS2 variable Other selects, or the length of the std::string Buffer. It is unknown
	// if List decides it. The calls around it get the bytes of the calls inside.
	SizeVariable
)
