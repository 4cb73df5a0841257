package ledger

import (
	"cmp"
	"iter"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// A threadRow is one thread's share in a row.
type threadRow struct {
	records.RowKey
	tid int32
}

// A busyInterval is a time in which one thread made the calls of one row.
type busyInterval struct {
	rowKey
	tid int32
	profile.Interval
}

func (l *Ledger) interval(from records.Interval, end uint64) profile.Interval {
	start := max(l.since(from.Start), 0)
	length := max(l.since(end)-start, 0)
	// Threads that share a row can race, so the busy time is kept within the possible.
	return profile.Interval{Start: start, End: start + length, Busy: min(int64(from.Busy), length)}
}

// addInterval keeps an interval that a row has finished. The rows of a process share a bounded number of them.
func (l *Ledger) addInterval(note records.IntervalNote) {
	const perProcess, fewest = 8192, 4
	p := l.process(note.Key.Process)
	if p.intervals == nil {
		p.intervals = map[threadRow]profile.Intervals{}
	}
	key := threadRow{note.Key, int32(note.Interval.Tid)}
	list := p.intervals[key]
	list = append(list, l.interval(note.Interval, note.End))
	if limit := min(max(perProcess/(len(p.intervals)+1), fewest), profile.MaxIntervals); len(list) >= 2*limit {
		list = inTurn(list).Bounded(limit)
	}
	p.intervals[key] = list
}

// isFinished is true if an interval was sent after its row was read.
func (p *process) isFinished(row threadRow, interval profile.Interval) bool {
	list := p.intervals[row]
	return len(list) > 0 && list[len(list)-1].Start >= interval.Start
}

// inTurn sorts and joins, in place, the intervals of calls that never ran at once.
func inTurn(list profile.Intervals) profile.Intervals {
	slices.SortFunc(list, func(a, b profile.Interval) int { return cmp.Compare(a.Start, b.Start) })
	joined := list[:0]
	for _, next := range list {
		if len(joined) == 0 || next.Start > joined[len(joined)-1].End+records.ShortestPause {
			joined = append(joined, next)
			continue
		}
		last := &joined[len(joined)-1]
		last.End, last.Busy = max(last.End, next.End), last.Busy+next.Busy
	}
	for i := range joined {
		joined[i].Busy = min(joined[i].Busy, joined[i].End-joined[i].Start)
	}
	return joined
}

// runs sorts intervals in place, and yields those with each key.
func runs(intervals []busyInterval, key func(busyInterval) int32) iter.Seq[[]busyInterval] {
	return func(yield func([]busyInterval) bool) {
		slices.SortFunc(intervals, func(a, b busyInterval) int { return cmp.Compare(key(a), key(b)) })
		for rest, same := intervals, 0; len(rest) > 0; rest, same = rest[same:], 0 {
			for same < len(rest) && key(rest[same]) == key(rest[0]) {
				same++
			}
			if !yield(rest[:same]) {
				return
			}
		}
	}
}

// unite adds up each thread's intervals that count, and unites the threads.
func unite(intervals []busyInterval, counts func(*busyInterval) bool) (united profile.Intervals) {
	for ofThread := range runs(intervals, func(i busyInterval) int32 { return i.tid }) {
		list := make(profile.Intervals, 0, len(ofThread))
		for i := range ofThread {
			if counts(&ofThread[i]) {
				list = append(list, ofThread[i].Interval)
			}
		}
		united, _ = united.Unite(inTurn(list).Bounded(profile.MaxIntervals))
	}
	return united
}

// joinVariables gives each variable one index, where netCDF and the HDF5 beneath it know it under several.
func (l *Ledger) joinVariables(intervals []busyInterval) {
	isNetCDF := func(i busyInterval) bool { return l.called(i.path).Layer == profile.LayerNetCDF }
	if !slices.ContainsFunc(intervals, isNetCDF) {
		return
	}
	type variable struct {
		file int32
		name string
	}
	first, joined := map[variable]int32{}, map[[2]int32]int32{}
	for n := range intervals {
		if i := &intervals[n]; i.object != 0 {
			i.object = intern(joined, [2]int32{i.file, i.object}, func() int32 {
				named := variable{l.files[i.file].first, l.names.Object(l.objects[i.object])}
				return intern(first, named, func() int32 { return i.object })
			})
		}
	}
}

// setBusy works out when a process was in I/O, and when on each file and object.
func (l *Ledger) setBusy(d *draft) {
	intervals := slices.DeleteFunc(d.busy, func(i busyInterval) bool { return !l.pathFacts[i.path].isIO })
	l.joinVariables(intervals)
	// A call inside another on the same file or object adds nothing to that one's time.
	outer := map[rowKey]bool{}
	for _, i := range intervals {
		if l.pathFacts[i.path].hasInner {
			file := l.files[i.file].first
			outer[rowKey{i.path, file, 0}], outer[rowKey{i.path, file, i.object}] = true, true
		}
	}
	isInner := func(path, file, object int32) bool {
		for path = l.paths[path].Parent; path != profile.NoPath; path = l.paths[path].Parent {
			if outer[rowKey{path, l.files[file].first, object}] {
				return true
			}
		}
		return false
	}
	d.Busy = unite(intervals, func(i *busyInterval) bool {
		return !l.pathFacts[i.path].inIO && l.called(i.path).Flags&catalog.FlagSource == 0
	})
	last := d.Busy
	for onFile := range runs(intervals, func(i busyInterval) int32 { return i.file }) {
		use := func(intervals []busyInterval, object int32) {
			busy := unite(intervals, func(i *busyInterval) bool { return !isInner(i.path, i.file, object) })
			// A rank that works on one dataset has the same list for that, its file and itself.
			if slices.Equal(busy, last) {
				busy = last
			}
			last = busy
			if file := intervals[0].file; file != 0 && len(busy) > 0 {
				d.Uses = append(d.Uses, profile.Use{File: file, Object: object, Busy: busy})
			}
		}
		use(onFile, 0)
		for onObject := range runs(onFile, func(i busyInterval) int32 { return i.object }) {
			if onObject[0].object != 0 {
				use(onObject, onObject[0].object)
			}
		}
	}
}
