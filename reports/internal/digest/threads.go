package digest

import (
	"cmp"

	"iotrace/aggregate/profile"
)

// A worker is a process across its execs, in which a thread keeps its ID.
type worker struct {
	program string
	helper  bool
	threads map[int]profile.Thread
}

// addThreads takes in the traced time of the rank's processes in one part.
func (r *Rank) addThreads(processes []*profile.Process, t *tables) {
	var workers []*worker
	byPID := map[int]*worker{}
	for _, process := range processes {
		w := byPID[process.PID]
		if w == nil {
			w = &worker{threads: map[int]profile.Thread{}}
			byPID[process.PID], workers = w, append(workers, w)
		}
		w.program, w.helper = process.Program, process.Helper
		for _, thread := range process.Threads {
			w.threads[thread.TID] = sumOf(w.threads[thread.TID], thread)
		}
		for _, open := range process.InFlight {
			w.threads[open.TID] = sumOf(w.threads[open.TID], timeInFlight(t.paths[open.Path], process.End-max(open.Start, process.Start)))
		}
	}
	for _, w := range workers {
		var busiest profile.Thread
		for _, thread := range w.threads {
			if busier(thread, busiest) {
				busiest = thread
			}
		}
		r.together = sumOf(r.together, busiest)
		if !w.helper && busier(busiest, r.busiest) {
			r.busiest, r.busiestProgram = busiest, w.program
		}
	}
}

// timeInFlight books an open call as a finished one would be: only if nothing but regions encloses it.
func timeInFlight(path *Path, age int64) profile.Thread {
	isCall := func(p *Path) bool { return p.Layer != profile.LayerRegion }
	switch {
	case !isCall(path) || path.Ancestor(isCall) != nil || age < 0:
		return profile.Thread{}
	case path.IsIO():
		return profile.Thread{IOTime: age}
	}
	return profile.Thread{MPITime: age}
}

func sumOf(a, b profile.Thread) profile.Thread {
	return profile.Thread{IOTime: a.IOTime + b.IOTime, MPITime: a.MPITime + b.MPITime, ComputeCPU: a.ComputeCPU + b.ComputeCPU}
}

func busier(a, b profile.Thread) bool {
	return cmp.Or(cmp.Compare(a.IOTime+a.MPITime, b.IOTime+b.MPITime), cmp.Compare(a.IOTime, b.IOTime), cmp.Compare(a.ComputeCPU, b.ComputeCPU)) > 0
}

func (r *Rank) finish() {
	r.Wall = max(r.End-r.Start, 0)
	thread := r.busiest
	// Without MPI a rank may be a script's programs, which run one after another.
	if r.Init == (profile.Span{}) && thread.MPITime == 0 {
		thread, r.Program = r.together, cmp.Or(r.busiestProgram, r.Program)
	}
	if r.ComputeCPU = thread.ComputeCPU; thread == (profile.Thread{}) {
		r.ComputeCPU = r.CPU
	}
	// Estimated times, and those of processes side by side, can exceed the wall time.
	r.IO = min(thread.IOTime, r.Wall)
	r.MPI = min(thread.MPITime, r.Wall-r.IO)
	r.Compute = r.Wall - r.IO - r.MPI
}
