package ledger

import (
	"cmp"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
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
	list := append(p.intervals[key], l.interval(note.Interval, note.End))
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

// unite adds up each thread's intervals, and unites the threads. It reorders its argument.
func unite(intervals []busyInterval, limit int) (united profile.Intervals) {
	slices.SortFunc(intervals, func(a, b busyInterval) int { return cmp.Compare(a.tid, b.tid) })
	for len(intervals) > 0 {
		var list profile.Intervals
		for tid := intervals[0].tid; len(intervals) > 0 && intervals[0].tid == tid; intervals = intervals[1:] {
			list = append(list, intervals[0].Interval)
		}
		united, _ = united.Unite(inTurn(list).Bounded(profile.MaxIntervals))
	}
	return united.Bounded(limit)
}

// setBusy works out when a process was in I/O, and when on each file and object.
func (l *Ledger) setBusy(d *draft) {
	intervals := slices.DeleteFunc(d.busy, func(i busyInterval) bool { return !l.pathFacts[i.path].isIO })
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
	var outermost, uses []busyInterval
	for _, i := range intervals {
		if !l.pathFacts[i.path].inIO {
			outermost = append(outermost, i)
		}
		if i.file != 0 && i.object != 0 && !isInner(i.path, i.file, i.object) {
			uses = append(uses, i)
		}
		if i.object = 0; i.file != 0 && !isInner(i.path, i.file, 0) {
			uses = append(uses, i)
		}
	}
	d.Busy, d.Uses = unite(outermost, profile.MaxIntervals), nil
	byName := func(a, b busyInterval) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.object, b.object))
	}
	for slices.SortFunc(uses, byName); len(uses) > 0; {
		same := 1
		for same < len(uses) && byName(uses[0], uses[same]) == 0 {
			same++
		}
		use := profile.Use{File: uses[0].file, Object: uses[0].object}
		use.Busy = unite(uses[:same], profile.MaxIntervals)
		d.Uses, uses = append(d.Uses, use), uses[same:]
	}
}
