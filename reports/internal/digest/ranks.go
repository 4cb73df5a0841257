package digest

import (
	"cmp"

	"iotrace/aggregate/profile"
)

// A RankID tells a rank from all others, those of other jobs too.
type RankID struct {
	Job  string
	Rank int
}

// Compare orders ranks by job and then by number.
func (id RankID) Compare(other RankID) int {
	return cmp.Or(cmp.Compare(id.Job, other.Job), cmp.Compare(id.Rank, other.Rank))
}

// A Job is one MPI world or serial program.
type Job struct {
	ID string
	// Size is 0 if unknown. Ranks counts those in the profile.
	Size, Ranks int
	// Program is that of its lowest rank.
	Program string
}

// A Split divides wall time: Compute + MPI + IO = Wall. Without the mpi layer,
// MPI is only MPI_Init and MPI_Finalize, and Compute includes communication.
type Split struct {
	Wall, Compute, MPI, IO int64
	// ComputeCPU is the CPU time used during Compute, and CPU that of all threads.
	ComputeCPU, CPU int64
	// Overhead estimates the time that tracing added.
	Overhead int64
	Traffic
}

func (s *Split) add(other Split) {
	s.Wall += other.Wall
	s.Compute += other.Compute
	s.MPI += other.MPI
	s.IO += other.IO
	s.ComputeCPU += other.ComputeCPU
	s.CPU += other.CPU
	s.Overhead += other.Overhead
	s.Traffic.add(other.Traffic)
}

// A Rank is all the processes with one RankID. Its Split follows the thread
// with most traced time. Its Traffic is what it moved in system calls if those
// were traced, so that bytes count once though one rank may write for another.
type Rank struct {
	RankID
	Host, Program string
	// Start and End leave out helper processes.
	Start, End     int64
	Init, Finalize profile.Span
	// Signal is the one that ended the rank, or 0.
	Signal int
	Split
	// Regions is the time in outermost regions during Run.
	Regions int64
	// Independent is the time in independent transfers, on all its threads.
	Independent int64

	living bool
	// busiest is the thread with most traced time, and together adds up that of each process.
	busiest, together profile.Thread
	busiestProgram    string
}

// A Host adds up the ranks that ran on it.
type Host struct {
	Name  string
	Ranks []*Rank
	Split
}

// An InFlight call had not returned when its process or the recording ended.
type InFlight struct {
	Rank         *Rank
	PID, TID     int
	Path         *Path
	File, Object string
	Start, Age   int64
	// Innermost is true if no other call was in flight inside it.
	Innermost bool
}

// addLifetimes takes in the starts and ends of the rank's processes in one part.
func (r *Rank) addLifetimes(processes []*profile.Process, shift int64) {
	for _, process := range processes {
		r.Overhead += process.Overhead
		r.CPU += process.CPUTime
		if process.Helper {
			continue
		}
		if !r.living || process.Start+shift < r.Start {
			r.Start = process.Start + shift
		}
		if last := !r.living || process.End+shift >= r.End; last {
			r.End = process.End + shift
		}
		r.living = true
		r.Signal = max(r.Signal, process.Signal)
		if r.Init == (profile.Span{}) {
			r.Program, r.Init = process.Program, shifted(process.Init, shift)
		}
		if process.Finalize != (profile.Span{}) {
			r.Finalize = shifted(process.Finalize, shift)
		}
	}
}

func shifted(span profile.Span, shift int64) profile.Span {
	if span == (profile.Span{}) {
		return span
	}
	return profile.Span{Start: span.Start + shift, End: span.End + shift}
}

// Run is the rank's life after MPI_Init and before MPI_Finalize.
func (r *Rank) Run() profile.Span {
	run := profile.Span{Start: max(r.Start, r.Init.End), End: r.End}
	if r.Finalize != (profile.Span{}) {
		run.End = r.Finalize.Start
	}
	return run
}
