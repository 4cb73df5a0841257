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

// Compare orders ranks by their jobs' IDs and then by number, to break ties.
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
	// Split adds up its ranks.
	Split
}

// A Split divides wall time: Compute + MPI + IO = Wall. IO is the time during which any thread of the rank or of its
// workers was in an I/O call. Without the mpi layer, MPI is only MPI_Init and MPI_Finalize, and Compute includes
// communication.
type Split struct {
	Wall, Compute, MPI, IO int64
	// ComputeCPU is the CPU time used outside traced calls.
	ComputeCPU int64
	// ShellIO is the part of Compute in which a script's shell, which is no rank, did I/O of its own.
	ShellIO int64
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
	s.ShellIO += other.ShellIO
	s.Overhead += other.Overhead
	s.Add(other.Traffic)
}

// A Rank is all the processes with one RankID.
type Rank struct {
	RankID
	Host, Program, Engine string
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
	// busy says when any thread was in an I/O call. It is needed only if more than one thread, or a helper, made any.
	overlaps     bool
	busy, shells Union
	// busiestProgram is that of the process with most I/O time.
	busiestProgram string
	busiestTime    int64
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
	Site         Site
	// Innermost is true if no other call was in flight inside it.
	Innermost bool
}

// addLifetimes takes in the starts and ends of the rank's processes in one part.
func (r *Rank) addLifetimes(processes []*profile.Process, shift int64) {
	const sigPipe, sigTerm = 13, 15
	last := processes[0]
	for _, process := range processes {
		if !process.Helper {
			last = process
		}
	}
	for _, process := range processes {
		r.Overhead += process.Overhead
		if process.Helper {
			continue
		}
		if !r.living || process.Start+shift < r.Start {
			r.Start = process.Start + shift
		}
		if !r.living || process.End+shift >= r.End {
			r.End = process.End + shift
		}
		r.living = true
		// A script's pipes and its kill commands end programs in these ways, and the script goes on.
		inScript := process.PID != processes[0].PID || process.PID != last.PID
		routine := inScript && !usesMPI(process) && (process.Signal == sigPipe || process.Signal == sigTerm)
		if !routine {
			r.Signal = max(r.Signal, process.Signal)
		}
		if r.Init == (profile.Span{}) {
			r.Program, r.Init = process.Program, shifted(process.Init, shift)
		}
		if process.Finalize != (profile.Span{}) {
			r.Finalize = shifted(process.Finalize, shift)
		}
	}
}

func usesMPI(process *profile.Process) bool { return process.Init != profile.Span{} }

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

// addThreads takes in the traced time of the rank's processes in one part.
func (r *Rank) addThreads(processes []*profile.Process, t *tables) {
	// A thread keeps its ID when its process runs another program.
	threads := map[[2]int]profile.Thread{}
	for _, process := range processes {
		var ioTime int64
		add := func(tid int, io, mpi int64) {
			// A helper can outlive its rank, so it counts only through its intervals.
			if ioTime += io; process.Helper {
				r.overlaps = r.overlaps || io > 0
				return
			}
			thread := threads[[2]int{process.PID, tid}]
			thread.IOTime, thread.MPITime = thread.IOTime+io, thread.MPITime+mpi
			threads[[2]int{process.PID, tid}] = thread
		}
		for _, thread := range process.Threads {
			add(thread.TID, thread.IOTime, thread.MPITime)
			r.ComputeCPU += thread.ComputeCPU
		}
		if len(process.Threads) == 0 {
			r.ComputeCPU += process.CPUTime
		}
		if hasIntervals(t.part, process) {
			r.busy.Add(process.Busy.Shifted(t.shift))
		} else {
			r.busy.addEvenly(profile.Span{Start: process.Start + t.shift, End: process.End + t.shift}, ioTime)
		}
		for _, open := range process.InFlight {
			path, start := t.paths[open.Path], max(open.Start, process.Start)
			switch age := process.End - start; {
			case age < 0 || !path.isCall() || path.Ancestor((*Path).isCall) != nil:
			case path.IsIO():
				add(open.TID, age, 0)
				r.busy.addEvenly(profile.Span{Start: start + t.shift, End: process.End + t.shift}, age)
			default:
				add(open.TID, 0, age)
			}
		}
		if ioTime > r.busiestTime {
			r.busiestProgram, r.busiestTime = process.Program, ioTime
		}
	}
	for _, thread := range threads {
		r.overlaps = r.overlaps || r.IO > 0 && thread.IOTime > 0
		r.IO, r.MPI = max(r.IO, thread.IOTime), max(r.MPI, thread.MPITime)
	}
}

// addShells takes in the I/O that a script's shells do themselves, before, between and after its programs.
func (r *Rank) addShells(shells []*profile.Process, shift int64) {
	for _, shell := range shells {
		if busy := shell.Busy.Shifted(shift); len(busy) > 0 && r.living {
			r.Start, r.End = min(r.Start, busy[0].Start), max(r.End, busy[len(busy)-1].End)
			r.shells.Add(busy)
		}
	}
}

func (p *Path) isCall() bool { return p.Layer != profile.LayerRegion }

// settle turns the intervals into a time, so that those of all ranks need not be held at once.
func (r *Rank) settle() {
	if r.overlaps {
		busy, _ := r.busy.Result()
		r.IO = max(r.IO, busy.Within(profile.Span{Start: r.Start, End: r.End}).Total())
	}
	shells, _ := r.shells.Result()
	r.ShellIO += shells.Total()
	r.busy, r.shells = Union{}, Union{}
}

func (r *Rank) finish() {
	r.settle()
	r.Wall = max(r.End-r.Start, 0)
	// Without MPI a rank may be a script, which is known best by the program that did most I/O.
	if r.Init == (profile.Span{}) && r.MPI == 0 {
		r.Program = cmp.Or(r.busiestProgram, r.Program)
	}
	// Estimated times can exceed the wall time, and one thread can communicate while another does I/O.
	r.IO = min(r.IO, r.Wall)
	r.MPI = min(r.MPI, r.Wall-r.IO)
	r.Compute = r.Wall - r.IO - r.MPI
	r.ShellIO = min(r.ShellIO, r.Compute)
}
