package profile

// NoRank is the rank of a launcher or wrapper script, and an unknown peer.
const NoRank = -1

// A Process is one program image, from its fork or exec to its exit or next exec.
type Process struct {
	PID     int
	Program string
	// Job is the ID of a Job in the header, or empty with NoRank.
	Job  string
	Rank int
	// Helper marks a process that a rank started. Its rows are the rank's, but
	// its lifetime and threads are no part of the rank's wall time.
	Helper bool

	Start, End int64
	// Signal is the one that ended the process, or 0.
	Signal int
	// Init and Finalize are MPI_Init and MPI_Finalize, whichever layers were
	// traced. They are zero where the call did not return.
	Init, Finalize Span
	// Overhead estimates the time that tracing added.
	Overhead int64

	// Threads lists the threads that made traced calls.
	Threads []Thread
	// CPUTime is that of all threads.
	CPUTime int64
	Rows    []Row
	// Packed holds further rows, which AllRows yields too. It is empty in the parts that Open and Read give.
	Packed PackedRows
	// InFlight lists the calls that had not returned at End, outermost first.
	InFlight []OpenCall

	// Bins[i] covers BinWidth nanoseconds from (FirstBin+i)*BinWidth. The width is a power of two.
	// FirstBin spares a tracer the empty bins of a late process. It is 0 in a part that was read from a file.
	BinWidth int64
	FirstBin uint8
	Bins     []Bin

	// Sends, MessageSizes and Groups cover the program's own point-to-point
	// sends, and not those that a library makes inside a traced call.
	Sends        []Sends
	MessageSizes []Slot
	Groups       []Group

	// Busy says when any thread was in an I/O call, and Uses the same for each
	// file and dataset. Both cover finished calls only. Since revision 1.
	Busy Intervals
	Uses []Use

	// Parent is the PID of the nearest ancestor in the part, or 0 if there is none or it is unknown.
	Parent int
	// SiteTimes says where in the user's code the I/O calls were made.
	SiteTimes []SiteTime
	// Patterns describes the transfers on files and datasets. Since revision 2.
	Patterns []Pattern
	// Placements gives the bytes on Lustre by storage target.
	Placements []Placement
	// ScriptOf is set for the shell of a script whose programs are one rank without MPI, to the PID of one of those.
	// The shell is no rank, but the time of its I/O is part of that rank's.
	ScriptOf int
}

// A Span runs from one moment to another.
type Span struct{ Start, End int64 }

// A Thread says how long one thread spent in its outermost traced calls.
// Regions are no such calls. The rest of its time is compute.
type Thread struct {
	TID     int
	IOTime  int64
	MPITime int64
	// ComputeCPU is the CPU time used outside those calls.
	ComputeCPU int64
}

// An OpenCall is a call that was entered and has not returned.
type OpenCall struct {
	TID                int
	Path, File, Object int32
	Start              int64
	// Site is where the user's code made the outermost I/O call around it, or this one. It is zero if that is unknown.
	Site Site
}

// A Bin is the time spent in outermost I/O calls, and their bytes, in one interval.
type Bin struct {
	Time, Read, Written int64
	// ReadTime and WriteTime are the parts of Time in reads and in writes. Since revision 1.
	ReadTime, WriteTime int64
}

// SizeBounds and LatencyBounds are the inclusive upper bounds of the slots of
// Row.Sizes and Row.Latencies. The last slot takes all that is larger.
var (
	SizeBounds    = [...]int64{100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30}
	LatencyBounds = [...]int64{1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11}
)

// A Row counts the finished calls with one path, file and object. Several rows
// of a process may share all three, and then add up.
type Row struct {
	Path, File, Object int32

	Calls, Errors int64
	// SelfTime leaves out the traced calls inside.
	Time, SelfTime, Slowest int64
	// First is the first call's start, and Last the last call's end.
	First, Last int64
	// StartSum adds up the starts of collective calls, wrapping on overflow.
	// The difference between two ranks is how much earlier one of them arrived.
	StartSum int64

	// Bytes is what moved. For HDF5, netCDF and regions, that is what the I/O
	// calls directly inside moved. It leaves out UnknownSizes calls whose size
	// could not be known. Before revision 1, MPI calls have what they asked for.
	Bytes, UnknownSizes int64
	// Sizes counts the transfers of known size, and Latencies all timed calls.
	Sizes     [len(SizeBounds) + 1]int64
	Latencies [len(LatencyBounds) + 1]int64

	// POSIX transfers that start at or after the end of the descriptor's last
	// one in that direction are Sequential, and Consecutive if exactly there.
	// Aligned ones start on a block. EndOffset is the highest end of any.
	Sequential, Consecutive, Aligned, EndOffset int64

	// Of the HDF5 transfers that asked for collective I/O, CollectiveRefused ran
	// independently. RefusalCauses is their H5D_mpio_no_collective_cause_t bits.
	CollectiveAsked, CollectiveRefused int64
	RefusalCauses                      uint32

	// Estimated rows were scaled up from samples. Untimed ones have no times.
	Estimated, Untimed bool

	// Asked is what the calls asked to move, including the calls that failed or
	// whose Bytes are unknown. It is unknown if it is 0 and UnknownSizes is not.
	// Written is the part of Bytes that went to a file. Since revision 1.
	Asked, Written int64
	// Overhead estimates what tracing added to these calls, without the calls
	// inside them. Where it is 0, the header's costs apply.
	Overhead int64

	// Selected is the size, as stored and before any filter, of the values that the HDF5 or netCDF transfers selected.
	// It covers Selections of the calls, and is unknown for the others.
	Selected, Selections int64
	// These are the parts of SelfTime that are known to be the library's own work. Only the in-process engine measures
	// filters, conversion and building selections. Since revision 2.
	FilterTime, ConversionTime, SelectionTime, FormattingTime int64
}

// Add adds the calls of other to the row, which keeps its path, file and object.
func (r *Row) Add(other *Row) {
	// Untimed calls have no moments.
	if other.Last != 0 {
		if r.Last == 0 || other.First < r.First {
			r.First = other.First
		}
		r.Last = max(r.Last, other.Last)
	}
	r.Calls += other.Calls
	r.Errors += other.Errors
	r.Time += other.Time
	r.SelfTime += other.SelfTime
	r.Bytes += other.Bytes
	r.UnknownSizes += other.UnknownSizes
	r.Sequential += other.Sequential
	r.Consecutive += other.Consecutive
	r.Aligned += other.Aligned
	r.CollectiveAsked += other.CollectiveAsked
	r.CollectiveRefused += other.CollectiveRefused
	r.Asked += other.Asked
	r.Written += other.Written
	r.Overhead += other.Overhead
	r.Selected += other.Selected
	r.Selections += other.Selections
	r.FilterTime += other.FilterTime
	r.ConversionTime += other.ConversionTime
	r.SelectionTime += other.SelectionTime
	r.FormattingTime += other.FormattingTime
	for slot := range r.Sizes {
		r.Sizes[slot] += other.Sizes[slot]
		r.Latencies[slot] += other.Latencies[slot]
	}
	r.StartSum += other.StartSum
	r.Slowest, r.EndOffset = max(r.Slowest, other.Slowest), max(r.EndOffset, other.EndOffset)
	r.RefusalCauses |= other.RefusalCauses
	r.Estimated, r.Untimed = r.Estimated || other.Estimated, r.Untimed || other.Untimed
}

// Scale makes the row stand for factor times as many calls of the same kind.
func (r *Row) Scale(factor float64) {
	scaled := func(count int64) int64 { return rounded(float64(count) * factor) }
	for _, sum := range []*int64{
		&r.Calls, &r.Errors, &r.Time, &r.SelfTime, &r.Bytes, &r.UnknownSizes, &r.Sequential, &r.Consecutive,
		&r.Aligned, &r.CollectiveAsked, &r.CollectiveRefused, &r.Asked, &r.Written, &r.Overhead, &r.Selected,
		&r.Selections, &r.FilterTime, &r.ConversionTime, &r.SelectionTime, &r.FormattingTime,
	} {
		*sum = scaled(*sum)
	}
	for slot := range r.Sizes {
		r.Sizes[slot], r.Latencies[slot] = scaled(r.Sizes[slot]), scaled(r.Latencies[slot])
	}
	r.StartSum = 0
}

// An Event is one call.
type Event struct {
	// Process indexes Part.Processes.
	Process, TID       int32
	Path, File, Object int32
	Start, Duration    int64
	// SelfTime leaves out the traced calls inside.
	SelfTime int64
	// Bytes and Offset are -1 where unknown. MPI-IO offsets are as the caller gave them.
	Bytes, Offset int64
	Failed        bool

	// Peer is the destination, source or root as a rank of Group, or NoRank
	// for none or any, or NullPeer. Tag is -1 for none or any.
	Group     uint64
	Peer, Tag int32
	// Source is the peer that a combined send and receive receives from.
	Source int32
	// Request is the handle that a nonblocking call returned or MPI_Wait took.
	Request uint64

	// Asked, which is -1 where unknown, and Written are as in a Row. Since revision 1.
	Asked, Written int64
}

// NullPeer stands for MPI_PROC_NULL.
const NullPeer = -2
