package filter

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

// A rebuilder counts one process's events as the tracer counts its calls.
type rebuilder struct {
	part *profile.Part
	// whole holds the rows of the whole run, which say what events do not.
	whole   map[place]*wholeRow
	rows    map[place]*profile.Row
	threads map[int32]*profile.Thread
	sends   map[peer]*profile.Sends
	slots   map[int64]int64
	// ends holds where the last transfer ended, for a file and direction.
	ends              map[stream]int64
	calls, wholeCalls int64
	// busy says when any I/O call was under way, and uses the same for each file and dataset.
	busy digest.Union
	uses map[[2]int32]*digest.Union
	// targets holds the bytes by file and target, and stripes those that were written into, by file and offset.
	targets map[int32]map[int64]*profile.TargetBytes
	stripes map[int32]map[int64]bool
}

type place [3]int32

type wholeRow struct {
	digest.Counters
	// started and sized are true if the tracer kept the sum of starts, and the histogram of sizes.
	started, sized bool
}

type peer struct {
	group uint64
	rank  int32
}

type stream struct {
	file int32
	op   string
}

func newRebuilder(part *profile.Part, process *profile.Process) *rebuilder {
	r := &rebuilder{
		part: part, whole: map[place]*wholeRow{}, rows: map[place]*profile.Row{}, threads: map[int32]*profile.Thread{},
		sends: map[peer]*profile.Sends{}, slots: map[int64]int64{}, ends: map[stream]int64{},
		uses:    map[[2]int32]*digest.Union{},
		targets: map[int32]map[int64]*profile.TargetBytes{}, stripes: map[int32]map[int64]bool{},
	}
	for row := range process.AllRows() {
		counters := digest.CountersOf(part, row, 0)
		whole := entry(r.whole, place{row.Path, row.File, row.Object})
		whole.Add(&counters)
		whole.started = whole.started || row.StartSum != 0
		whole.sized = whole.sized || slices.Max(row.Sizes[:]) > 0
		r.wholeCalls += row.Calls
	}
	return r
}

func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

func (r *rebuilder) add(event *profile.Event, w window, outermost bool) {
	function := &r.part.Functions[r.part.Paths[event.Path].Function]
	outermost = outermost || !function.IsCall() && event.SelfTime > 0
	if time := w.clamp(event.Start+event.Duration) - w.clamp(event.Start); outermost && time > 0 {
		thread := entry(r.threads, event.TID)
		if thread.TID = int(event.TID); function.Layer == profile.LayerMPI {
			thread.MPITime += time
		} else {
			thread.IOTime += time
			r.busy.Add(profile.Intervals{{Start: w.clamp(event.Start), End: w.clamp(event.Start) + time, Busy: time}})
		}
	}
	if (function.Op == profile.OpOpen || function.Op == profile.OpCreate) && function.Layer == profile.LayerPOSIX {
		// A new descriptor starts afresh.
		delete(r.ends, stream{event.File, profile.OpRead})
		delete(r.ends, stream{event.File, profile.OpWrite})
	}
	transfer := function.Op == profile.OpRead || function.Op == profile.OpWrite
	positioned := transfer && function.Layer == profile.LayerPOSIX && event.Offset >= 0 && event.Bytes >= 0
	var lastEnd int64
	if key := (stream{event.File, function.Op}); positioned {
		lastEnd, r.ends[key] = r.ends[key], event.Offset+event.Bytes
	}
	if !w.holds(event.Start) {
		return
	}
	row := r.count(event)
	if event.Duration > 0 && slices.Contains(profile.IOLayers[:], function.Layer) {
		call := profile.Intervals{{Start: event.Start, End: event.Start + event.Duration, Busy: event.Duration}}
		if entry(r.uses, [2]int32{event.File, 0}).Add(call); event.Object != 0 {
			entry(r.uses, [2]int32{event.File, event.Object}).Add(call)
		}
	}
	if positioned {
		file := &r.part.Files[event.File]
		row.Sequential += one(event.Offset >= lastEnd)
		row.Consecutive += one(event.Offset == lastEnd)
		row.Aligned += one(file.IsAligned(event.Offset))
		r.place(event, file.Layout)
		row.EndOffset = max(row.EndOffset, event.Offset+event.Bytes)
	}
	if outermost && function.Op == profile.OpSend && event.Peer >= 0 && !event.Failed {
		r.send(event)
	}
}

func (r *rebuilder) place(event *profile.Event, layout *profile.Layout) {
	// No system call moves more, so a damaged event cannot keep this busy.
	const largest = 1 << 31
	if layout == nil || event.Bytes > largest {
		return
	}
	if r.targets[event.File] == nil {
		r.targets[event.File], r.stripes[event.File] = map[int64]*profile.TargetBytes{}, map[int64]bool{}
	}
	for piece := range layout.Pieces(event.Offset, event.Bytes) {
		if event.Written > 0 {
			r.stripes[event.File][piece.Stripe] = true
		}
		if piece.HasTarget {
			target := entry(r.targets[event.File], piece.Target)
			written := piece.Bytes * one(event.Written > 0)
			*target = profile.TargetBytes{
				Target: piece.Target, Read: target.Read + piece.Bytes - written, Written: target.Written + written,
			}
		}
	}
}

func one(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (r *rebuilder) count(event *profile.Event) *profile.Row {
	key := place{event.Path, event.File, event.Object}
	row, whole := entry(r.rows, key), entry(r.whole, key)
	if row.Calls == 0 {
		*row = profile.Row{Path: event.Path, File: event.File, Object: event.Object, First: event.Start}
		row.Estimated, row.Untimed = whole.Estimated, whole.Untimed
	}
	r.calls++
	row.Calls++
	row.Errors += one(event.Failed)
	row.Asked += max(event.Asked, 0)
	row.Written += event.Written
	row.Overhead += whole.Overhead / max(whole.Calls, 1)
	// Events do not divide their time, so it is divided like that of the whole row.
	part := func(time int64) int64 {
		return int64(float64(event.SelfTime) * float64(time) / float64(max(whole.SelfTime, 1)))
	}
	row.FilterTime += part(whole.FilterTime)
	row.ConversionTime += part(whole.ConversionTime)
	row.SelectionTime += part(whole.SelectionTime)
	row.FormattingTime += part(whole.FormattingTime)
	row.Time += event.Duration
	row.SelfTime += event.SelfTime
	row.Slowest = max(row.Slowest, event.Duration)
	row.First, row.Last = min(row.First, event.Start), max(row.Last, event.Start+event.Duration)
	row.StartSum += event.Start * one(whole.started)
	slot, _ := slices.BinarySearch(profile.LatencyBounds[:], event.Duration)
	row.Latencies[slot]++
	if event.Bytes < 0 {
		row.UnknownSizes += one(whole.UnknownSizes > 0)
	} else if row.Bytes += event.Bytes; whole.sized && !event.Failed {
		slot, _ := slices.BinarySearch(profile.SizeBounds[:], event.Bytes)
		row.Sizes[slot]++
	}
	// What came of a collective request is known where all the row's calls were alike.
	if whole.Calls > 0 && whole.CollectiveAsked == whole.Calls && whole.CollectiveRefused%whole.Calls == 0 {
		row.CollectiveAsked++
		row.CollectiveRefused += one(whole.CollectiveRefused > 0)
		row.RefusalCauses = whole.RefusalCauses
	}
	return row
}

func (r *rebuilder) send(event *profile.Event) {
	sends := entry(r.sends, peer{event.Group, event.Peer})
	if sends.Messages == 0 {
		*sends = profile.Sends{Group: event.Group, Peer: event.Peer, First: event.Start}
	}
	sends.First, sends.Last = min(sends.First, event.Start), max(sends.Last, event.Start)
	if sends.Messages++; event.Bytes < 0 {
		sends.UnknownSizes++
		return
	}
	if sends.Messages == sends.UnknownSizes+1 || event.Bytes < sends.Smallest {
		sends.Smallest = event.Bytes
	}
	sends.Bytes, sends.Largest = sends.Bytes+event.Bytes, max(sends.Largest, event.Bytes)
	if width := r.part.MessageSlotBytes; width > 0 {
		r.slots[min(event.Bytes/width, profile.LastLinearSlot)]++
	} else {
		r.slots[int64(bits.Len64(uint64(event.Bytes)))]++
	}
}

func (r *rebuilder) replace(process *profile.Process) {
	process.Packed = nil
	process.Rows = values(r.rows, func(a, b place) int { return slices.Compare(a[:], b[:]) })
	process.Threads = values(r.threads, cmp.Compare)
	process.Sends = values(r.sends, func(a, b peer) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.rank, b.rank))
	})
	process.Busy, _ = r.busy.Result()
	process.Uses, process.SiteTimes, process.Patterns = nil, nil, nil
	ascending := func(a, b [2]int32) int { return slices.Compare(a[:], b[:]) }
	for _, key := range slices.SortedFunc(maps.Keys(r.uses), ascending) {
		busy, _ := r.uses[key].Result()
		process.Uses = append(process.Uses, profile.Use{File: key[0], Object: key[1], Busy: busy})
	}
	process.Placements = nil
	for _, file := range slices.Sorted(maps.Keys(r.targets)) {
		process.Placements = append(process.Placements, profile.Placement{
			File: file, Targets: values(r.targets[file], cmp.Compare), WrittenStripes: int64(len(r.stripes[file])),
		})
	}
	process.MessageSizes = nil
	for _, index := range slices.Sorted(maps.Keys(r.slots)) {
		process.MessageSizes = append(process.MessageSizes, profile.Slot{Index: index, Count: r.slots[index]})
	}
	process.Overhead = int64(float64(process.Overhead) * float64(r.calls) / float64(max(r.wholeCalls, 1)))
}

func values[K comparable, V any](m map[K]*V, compare func(a, b K) int) []V {
	var sorted []V
	for _, key := range slices.SortedFunc(maps.Keys(m), compare) {
		sorted = append(sorted, *m[key])
	}
	return sorted
}
