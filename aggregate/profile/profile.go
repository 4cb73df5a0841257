// Package profile is the model of what iotrace recorded, and its file format.
//
// A profile is a set of parts. A part is what one tracer saw on one node, and
// needs no other part to be read. Merging is the union of such sets, so it is
// associative and commutative. Durations are integer nanoseconds, and moments
// are nanoseconds since the part's Header.Start.
package profile

import (
	"fmt"
	"iter"
)

// A Profile yields its parts one at a time, so that a reader's memory need not
// grow with the job. Both methods may be called many times, and agree in order.
type Profile interface {
	Headers() []Header
	Parts() iter.Seq2[*Part, error]
}

// A Header describes a part, and can be read without the part's rows.
type Header struct {
	// ID is unique to one tracer's recording. Of two parts with one ID, the
	// one with the higher Sequence is the later snapshot and replaces the other.
	ID       string
	Sequence int
	// Final is false in a snapshot taken while the job ran.
	Final bool
	// Run is shared by all the parts of one traced command.
	Run string

	Host    string
	UID     int
	Command []string
	// ExitStatus is nil where the command's end was not seen.
	ExitStatus *int
	// Version is that of the iotrace that recorded the part.
	Version string
	// Method names how calls were intercepted. It is for people to read.
	Method string
	Layers []string

	// Start is in Unix nanoseconds on the host's clock. Adding ClockOffset puts
	// it on the run's common clock, to within ClockUncertainty (-1 if unknown).
	Start            int64
	Duration         int64
	ClockOffset      int64
	ClockUncertainty int64

	// Jobs lists the ranks in this part, so that missing ones can be named.
	Jobs     []Job
	Warnings []Warning

	// CallCost and SyscallCost estimate what tracing adds to one library call
	// and to one system call. They are 0 where they were not calibrated.
	CallCost    int64
	SyscallCost int64
	// MessageSlotBytes is the width of a slot of Process.MessageSizes, or 0 for
	// powers of two, where slot n holds the sizes that are n bits long.
	MessageSlotBytes int64
	// HasEvents is true if single calls were recorded.
	HasEvents bool

	// Revision says which fields were recorded, so that a 0 in a field that is
	// marked "since revision 1" can be told from one that an older part lacks.
	Revision int
	// Engine is "bpf" or "inprocess". Since revision 1; all older parts are bpf's.
	Engine string
	// MPIIO is the implementation of MPI-IO that the job used, or empty if that is unknown.
	MPIIO string
	// Renames lists those that other nodes' parts cannot know of. A file that a job on several nodes opened with
	// MPI-IO stands in each part under the name that it had then, and iotrace's reports follow it from there.
	Renames []Rename
	// SchedulerJob is the batch scheduler's ID for the job, or empty.
	SchedulerJob string
}

// The values of Header.MPIIO.
const (
	MPIIOOmpio = "ompio"
	MPIIORomio = "romio"
)

// Revision is the Header.Revision of the parts that this version records.
const Revision = 2

// A Job is one MPI world, or one serial program.
type Job struct {
	// ID is the same on every node of the job.
	ID string
	// Size is the number of ranks in the world, or 0 if unknown.
	Size  int
	Ranks []int
	// Start is when the first of those ranks started. It is 0 in old profiles.
	Start int64
}

// A Rename gave a file or a folder another name.
type Rename struct {
	From, To string
	Time     int64
}

// A Warning is a sentence for the user.
type Warning struct {
	Text string
	// Incomplete is true if something was dropped, estimated or left unprobed.
	Incomplete bool
}

// Incomplete returns a warning that marks a profile as incomplete.
func Incomplete(format string, args ...any) Warning {
	return Warning{Text: fmt.Sprintf(format, args...), Incomplete: true}
}

// A Part holds tables of names, and processes whose rows index those tables.
// A name may stand in its table more than once, so readers group by name.
type Part struct {
	Header
	Functions []Function
	Paths     []Path
	// Files[0] and Objects[0] have the empty name, which stands for none.
	Files     []File
	Objects   []string
	Processes []Process
	// Datasets describes the costliest ones, in a final part.
	Datasets []Dataset
	// Events yields each thread's calls in the order in which they ended, so a
	// call follows the calls inside it. It is nil unless HasEvents.
	Events iter.Seq2[Event, error]
	// Sites is empty in a part whose stacks were not sampled.
	Sites []Site
}

// NoPath is the parent of an outermost call.
const NoPath = -1

// A Path is a call of Function made inside the path Parent, which stands
// earlier in the table.
type Path struct {
	Parent   int32
	Function int32
	// Data marks the calls whose bytes count for their dataset or variable: its
	// outermost transfers, and what flushes or closes it. No other Data call
	// has the same bytes, so their rows simply add up. Since revision 1.
	Data bool
}

// A File is an absolute name and where it is stored.
type File struct {
	Name   string
	Mount  string
	FSType string
	// BlockSize is what Row.Aligned was measured against, unless the file has a Layout. See BlockAt.
	BlockSize int64
	// FoldedFiles counts the files that stand under this name, which ends in Folded. It is 0 if they were not counted.
	FoldedFiles int64
	// Layout is nil unless the file is on Lustre, had data moved, and could still be asked.
	Layout *Layout
}

// Folded names the file or object that stands for all those past a limit, by itself or after their folder's name.
const Folded = "(other)"

// Of returns the profile that consists of the given parts.
func Of(parts ...*Part) Profile { return inMemory(parts) }

type inMemory []*Part

func (m inMemory) Headers() []Header {
	headers := make([]Header, len(m))
	for i, part := range m {
		headers[i] = part.Header
	}
	return headers
}

func (m inMemory) Parts() iter.Seq2[*Part, error] {
	return func(yield func(*Part, error) bool) {
		for _, part := range m {
			if !yield(part, nil) {
				return
			}
		}
	}
}
