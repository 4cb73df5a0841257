package harness

import (
	"cmp"
	"slices"
	"time"

	"iotrace/aggregate/profile"
)

// Whether a fault is a finding depends on its share of the time, and so on the machine, its load and its file system.
// A test of findings therefore keeps what a real run counted, and gives it the times of one imagined machine.
const (
	streamCall  = 100 * time.Nanosecond
	libraryCall = 5 * time.Microsecond
	systemCall  = 20 * time.Microsecond
	// Syncing and resizing wait for the disk. Moving a byte takes a nanosecond.
	diskCall = time.Millisecond
	// computing is the time that each process spends outside its calls.
	computing = 100 * time.Millisecond
)

// SteadyName is the profile in the workspace that Steady writes.
const SteadyName = "steady.iotrace"

// Costs holds the times that counts cannot tell.
type Costs struct {
	// Forced is a function whose measured time stands, because the program forces it with a sleep.
	Forced string
	// Worker is a glob for the functions that compute for Work inside their library.
	Worker string
	Work   time.Duration
	// Latency is added to each system call.
	Latency time.Duration
}

// TraceSteady is Trace with the report of Steady.
func (w Workspace) TraceSteady(args ...any) Trace {
	w.t.Helper()
	return Trace{w.Tracer(args...).Start().Succeed(), w.Steady(Costs{})}
}

// Steady reports on the profile that Tracer wrote, with times that follow from its counts.
func (w Workspace) Steady(costs Costs) Report {
	w.t.Helper()
	part := w.Part()
	part.CallCost, part.SyscallCost = 0, 0
	var longest int64
	for i := range part.Processes {
		costs.retime(part, &part.Processes[i])
		longest = max(longest, part.Processes[i].End)
	}
	part.Duration = longest
	Check(w.t, profile.Save(w.Path(SteadyName), profile.Of(part)))
	return w.Report(SteadyName)
}

func (c Costs) retime(part *profile.Part, p *profile.Process) {
	function := func(row *profile.Row) profile.Function { return part.Functions[part.Paths[row.Path].Function] }
	var workerCalls int64
	for i := range p.Rows {
		if matches(c.Worker, function(&p.Rows[i]).Name) {
			workerCalls += p.Rows[i].Calls
		}
	}
	// A path stands after its parent, so inner calls come first in this order.
	slices.SortStableFunc(p.Rows, func(a, b profile.Row) int { return cmp.Compare(b.Path, a.Path) })
	inside := make([]int64, len(p.Rows))
	var total int64
	for i := range p.Rows {
		row := &p.Rows[i]
		f := function(row)
		kind := takeWork(row)
		if f.Name != c.Forced {
			row.SelfTime, row.StartSum = steadyTime(f, row), 0
		}
		if f.Layer == profile.LayerPOSIX {
			row.SelfTime += row.Calls * int64(c.Latency)
		}
		if matches(c.Worker, f.Name) {
			*kind = int64(c.Work) * row.Calls / workerCalls
			row.SelfTime += *kind
		}
		row.Time, row.Overhead, row.First, row.Last = row.SelfTime+inside[i], 0, 0, 0
		row.Slowest = row.Time / max(row.Calls, 1)
		slot, _ := slices.BinarySearch(profile.LatencyBounds[:], row.Slowest)
		clear(row.Latencies[:])
		row.Latencies[slot] = row.Calls
		if outer := enclosing(part, p.Rows, row); outer >= 0 {
			inside[outer] += row.Time
		} else if slices.Contains(profile.IOLayers[:], f.Layer) {
			total += row.Time
		}
	}
	p.Start, p.End, p.Overhead, p.Bins, p.Uses = 0, total+int64(computing), 0, nil, nil
	p.Threads = []profile.Thread{{TID: p.PID, IOTime: total}}
	p.Busy = profile.Intervals{{Start: 0, End: total, Busy: total}}
	if p.Init != (profile.Span{}) {
		p.Init, p.Finalize = profile.Span{End: 1}, profile.Span{Start: p.End - 1, End: p.End}
	}
}

// takeWork clears the parts of a row's time that are a library's work. It returns the one that was measured to take
// much of the row's time, if any did.
func takeWork(row *profile.Row) *int64 {
	largest, most := new(int64), row.SelfTime/10
	for _, part := range []*int64{&row.FilterTime, &row.ConversionTime, &row.SelectionTime, &row.FormattingTime} {
		if *part > most {
			largest, most = part, *part
		}
		*part = 0
	}
	return largest
}

func steadyTime(f profile.Function, row *profile.Row) int64 {
	switch {
	case f.Layer == profile.LayerStdio:
		return row.Calls * int64(streamCall)
	case f.Layer != profile.LayerPOSIX:
		return row.Calls * int64(libraryCall)
	case f.Op == profile.OpSync || f.Op == profile.OpTruncate:
		return row.Calls * int64(diskCall)
	case f.Op == profile.OpRead || f.Op == profile.OpWrite:
		return row.Calls*int64(systemCall) + row.Bytes
	}
	return row.Calls * int64(systemCall)
}

// enclosing returns the index of the row whose calls made those of another, or -1. A call on a whole file can have
// calls on its datasets inside, and calls on other files.
func enclosing(part *profile.Part, rows []profile.Row, inner *profile.Row) int {
	parent := part.Paths[inner.Path].Parent
	if parent == profile.NoPath {
		return -1
	}
	for _, fits := range []func(profile.Row) bool{
		func(r profile.Row) bool { return r.File == inner.File && r.Object == inner.Object },
		func(r profile.Row) bool { return r.File == inner.File },
		func(profile.Row) bool { return true },
	} {
		if i := slices.IndexFunc(rows, func(r profile.Row) bool { return r.Path == parent && fits(r) }); i >= 0 {
			return i
		}
	}
	return -1
}
