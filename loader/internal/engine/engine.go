// Package engine says what the ledger and the tracer need from an engine, and holds what all engines share.
package engine

import (
	"iter"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// An Engine records the calls of the processes that it is told to follow. It is safe for concurrent use.
type Engine interface {
	Source
	// Prepare gets ready for the files that a command can be seen to need. It fails if a region cannot be among them.
	Prepare(command, env []string) error
	// FollowChildren traces every program that a process starts from now on, but not the process itself.
	FollowChildren(pid int) error
	// Stop comes before the last reading. Only the methods of Source, and Close, may follow.
	Stop()
	// Close lets go of all processes, and leaves them running.
	Close() error
}

// An Attacher is an engine that can also trace processes that are already running.
type Attacher interface {
	// Attach gives os.ErrProcessDone for a process that has ended.
	Attach(pid int) error
	// NeverPause keeps the engine from stopping any process, even for a moment.
	NeverPause()
}

// A Source gives the ledger all that an engine has recorded. Times are nanoseconds of CLOCK_MONOTONIC.
//
// Whatever a record refers to (a name, a process, a function number) must be among the Notes and the Info that are
// read after that record.
type Source interface {
	// Info is cheap, and is called after each call of Notes.
	Info() Info
	// Notes returns the notes that have come since the last call, in order. Each begins with its records.Note kind.
	Notes() [][]byte
	// Events yields, in batches, the events that are waiting now. A batch is valid until the next.
	Events() iter.Seq[[]records.Event]
	// Read returns all that has been counted and not forgotten. What could not be read is among the warnings.
	Read() *Counters
	// Path looks up the call path that a row or an event names.
	Path(id uint64) (records.CallPath, bool)
	// Forget frees the counters of processes that have ended, so that they are not read again.
	Forget(processes map[uint64]bool) error
	// Unseen returns, by pid, the unfinished calls of living ranks whose start was not recorded, outermost first.
	// It is called only if Info.Attached, and may take a while. Its times count from the epoch.
	Unseen(ranks []Progress, now int64, final bool) map[int][]UnseenCall
}

// Info describes a recording.
type Info struct {
	// Engine is the name that --engine takes, and Method says how it hooks functions.
	Engine, Method string
	Clock          Clock
	// CallCost and SyscallCost are the nanoseconds that tracing adds to one call, or 0 if unknown.
	CallCost, SyscallCost int64
	// Functions is indexed by the function numbers in the records. It grows as regions are found.
	Functions []catalog.Function
	// Attached is true if some process was traced only from the middle of its run.
	Attached bool
	Shedding Shedding
}

// A Clock ties the records' times to the calendar. It may be set anew until the first process is followed.
type Clock struct {
	// Start is the Unix time, in nanoseconds, at which CLOCK_MONOTONIC showed Epoch.
	Start int64
	Epoch uint64
}

// NewClock returns a clock that starts now.
func NewClock() Clock { return Clock{Start: time.Now().UnixNano(), Epoch: Now()} }

// Now reads CLOCK_MONOTONIC.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // This clock always exists.
	return uint64(now.Nano())
}

// Shedding says when frequent functions were left unwatched to bound the overhead. The zero value means never.
type Shedding struct {
	// Turns holds the moments at which such periods began and ended, in turn. It only grows.
	Turns []uint64
	// Functions holds the numbers of those functions. The map is replaced, never changed.
	Functions map[uint16]bool
}

// An Entry is one entry of a table of counters.
type Entry[K, V any] struct {
	Key   K
	Value V
}

// Counters is what a source held at one time. Several rows, sends or sizes may have one key, and then add up.
type Counters struct {
	// Rows reads them only now, in batches, each of which is valid until the next. It may be used more than once,
	// and adds to Warnings what it could not read.
	Rows  iter.Seq[[]Entry[records.RowKey, records.Row]]
	Sends []Entry[records.SendsKey, records.Sends]
	Sizes []Entry[records.SlotKey, uint64]
	// Threads holds those that are alive. A thread that ends sends its account as a note.
	Threads []*records.Account
	// Losses counts what could not be recorded, by kind. The ledger words them.
	Losses [records.LossKinds]uint64
	// Warnings are the engine's own.
	Warnings []profile.Warning
	// CallCosts holds, by function number, the cost of a call where that is not Info.CallCost.
	CallCosts map[uint16]int64
	// Untimed is true if library calls were only counted.
	Untimed bool
	// Late holds the pids of processes that were born during the trace, but were attached to only afterwards.
	Late map[int]bool
}

// Progress is what the counters show of a living rank. Its times count from the epoch.
type Progress struct {
	PID   int
	Start int64
	// UsesLibraries is true if the rank has called MPI or an I/O library.
	UsesLibraries bool
	// Busy is each thread's time in traced calls, and InFlight names the functions that each thread is in.
	Busy     map[int]int64
	InFlight map[int][]string
	// LastEnd says when a call of each function last ended.
	LastEnd map[string]int64
}

// An UnseenCall was found by looking at a thread.
type UnseenCall struct {
	TID          int
	Function     *catalog.Function
	File, Object string
	// Since is the first of the looks that have found the call without a break.
	Since int64
}

// Options say what to trace and how. The zero value traces the default layers.
type Options struct {
	// Engine is "bpf", which is the default, or "inprocess".
	Engine string
	Layers []string
	// Regions are names or globs of further functions to trace.
	Regions []string
	// Method and MaxOverhead are for the BPF engine alone. Method forces one of multi, perf and perf-nocookie.
	Method string
	// Isolate sets no breakpoint in a process that is not traced.
	Isolate bool
	// AllFiles keeps the system calls on sockets, pipes and the runtime's own files.
	AllFiles bool
	// MessageSlotBytes makes the message sizes' histogram linear.
	MessageSlotBytes int64
	// MaxRows, if not 0, replaces the limit past which names fold into one row.
	MaxRows uint32
	// MaxOverhead, if not 0, is the share of the time that tracing may take. Past it, the most frequent calls are
	// estimated.
	MaxOverhead float64
	// EndAtPrivilegedExec stops following a process that runs a setuid program.
	EndAtPrivilegedExec bool

	// Command and Env, if set, are what Prepare will be given, so that an engine can read the files while it starts.
	Command, Env []string `json:"-"`
	// OnEvent, if set, is given every call. It must not call the tracer.
	OnEvent func(profile.Event) `json:"-"`
	// Warnings, if set, gives each part what the caller knows to be missing. It must not call the tracer either.
	Warnings func() []profile.Warning `json:"-"`
	// AsUser, if set, runs its argument with the traced user's access to files.
	AsUser func(func()) `json:"-"`
}
