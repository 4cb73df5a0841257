package ledger

import (
	"cmp"
	"reflect"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

type rowKey struct{ path, file, object int32 }

// sharedFields pairs the fields of records.Row and profile.Row that have one name, so that a new counter needs no code
// here.
var sharedFields = func() (pairs [][2]int) {
	for from := range reflect.TypeFor[records.Row]().Fields() {
		if to, ok := reflect.TypeFor[profile.Row]().FieldByName(from.Name); ok {
			pairs = append(pairs, [2]int{from.Index[0], to.Index[0]})
		}
	}
	return pairs
}()

func copyCounter(to, from reflect.Value) {
	switch {
	case to.CanInt():
		to.SetInt(int64(from.Uint()))
	case to.CanUint():
		to.SetUint(from.Uint())
	default:
		for slot := range to.Len() {
			copyCounter(to.Index(slot), from.Index(slot))
		}
	}
}

func (l *Ledger) rowKey(key records.RowKey) rowKey {
	return rowKey{l.path(key.Path), l.file(key.File), l.object(key.Object)}
}

// readRow translates counters into l.row, which is reused as a job can have a million.
func (l *Ledger) readRow(key rowKey, counters *records.Row) *profile.Row {
	row := &l.row
	*row = profile.Row{Path: key.path, File: key.file, Object: key.object}
	to, from := reflect.ValueOf(row).Elem(), reflect.ValueOf(counters).Elem()
	for _, pair := range sharedFields {
		copyCounter(to.Field(pair[1]), from.Field(pair[0]))
	}
	row.First, row.Last = max(l.since(counters.First), 0), max(l.since(counters.Last), 0)
	called := l.called(row.Path)
	row.Estimated = called.Family == profile.FamilyPageFault
	row.Written = writtenBy(called, row.Bytes, row.Written)
	if called.Handles == catalog.HandlesHDF5 {
		sums := detailOf[records.Hdf5Sums](counters)
		row.Selections, row.Selected = int64(sums.Selections), int64(sums.Selected)
		row.FilterTime, row.ConversionTime = int64(sums.FilterTime), int64(sums.ConversionTime)
	}
	switch called.Work {
	case catalog.WorkSelection:
		row.SelectionTime = row.SelfTime
	case catalog.WorkFormatting:
		row.FormattingTime = row.SelfTime
	}
	if l.lacksBytes(called, row.Bytes) {
		forgetBytes(row)
	}
	if row.Untimed = l.untimed && called.Layer != profile.LayerPOSIX; row.Untimed {
		clear(row.Latencies[:])
	}
	row.Overhead = row.Calls * l.callCost(row.Path)
	return row
}

// detailOf reads the counters that only one kind of row has.
func detailOf[T any](counters *records.Row) T {
	return records.Decode[T](records.Encode(&counters.Detail))
}

func (l *Ledger) callCost(path int32) int64 {
	if l.called(path).Layer == profile.LayerPOSIX {
		return l.info.SyscallCost
	}
	return cmp.Or(l.callCosts[l.functionNumbers[l.paths[path].Function]], l.info.CallCost)
}

// addRow adds one entry of the source's to a draft.
func (l *Ledger) addRow(p *process, d *draft, raw records.RowKey, counters *records.Row) {
	key, tid := l.rowKey(raw), int32(counters.Interval.Tid)
	row, called := l.readRow(key, counters), l.called(key.path)
	l.realigned.Apply(raw, row)
	if called.Layer != profile.LayerPOSIX {
		// The estimate of the whole process has charged these calls the usual cost.
		d.Overhead += row.Overhead - row.Calls*l.info.CallCost
	}
	if l.hides(key.path, key.file) {
		d.hidden = append(d.hidden, hiddenRow{
			path: row.Path, tid: int(tid), span: profile.Span{Start: row.First, End: row.Last},
			time: row.Time, selfTime: row.SelfTime, bytes: row.Bytes, written: row.Written,
		})
		return
	}
	switch {
	case isTransfer(called) && (called.Flags&catalog.FlagSyscall != 0 || called.Handles == catalog.HandlesMPIFile):
		l.keepTransfers(d, raw, row, counters)
	case hasNetCDFSums(called) && l.unpacked < profile.UnpackedRows:
		keepNetCDFSums(d, key, counters)
	}
	if l.packs(d, row) {
		d.Packed.Add(row)
	} else {
		d.rowOf(key).Add(row)
	}
	if last := l.interval(counters.Interval, counters.Last); row.Last > 0 && !p.isFinished(threadRow{raw, tid}, last) {
		d.busy = append(d.busy, busyInterval{key, tid, last})
	}
	l.pathFacts[key.path].wasUnwatched = l.pathFacts[key.path].wasUnwatched || counters.PartlyWatched > 0
	// netCDF-4 looks at each dimension by reference, which is not worth reading the file for.
	if key.object != 0 && !l.pathFacts[key.path].inNetCDF {
		l.names.Want(raw.Object)
	}
	file := &l.files[key.file]
	file.isParallel = file.isParallel || called.Layer == profile.LayerMPIIO
	if row.Calls > row.Errors {
		file.noteHistory(called, key.object != 0, !l.pathFacts[key.path].inIO, counters)
	}
	l.noteCutShort(d, row, counters.CutShort > 0, int(tid) != p.PID)
}

// packs is true for a row of a large part to which nothing will be added. A few rows of each library
// call stay unpacked, so that Rows alone tells which ones a process makes.
func (l *Ledger) packs(d *draft, row *profile.Row) bool {
	const unpackedOfAPath, manyProcesses = 8, 2048
	l.unpacked++
	isSmall := l.unpacked <= profile.UnpackedRows && len(l.born) < manyProcesses
	called, file := l.called(row.Path), &l.files[row.File]
	if isSmall || !l.pathFacts[row.Path].isIO || len(l.turns) > 0 ||
		called.Flags&catalog.FlagNonblocking != 0 || file.foldedFiles > 0 || l.isFoldedObject[row.Object] {
		return false
	}
	if called.Layer == profile.LayerPOSIX {
		return true
	}
	if d.rowsOfPath == nil {
		d.rowsOfPath = map[int32]int{}
	}
	d.rowsOfPath[row.Path]++
	return d.rowsOfPath[row.Path] > unpackedOfAPath
}

func (d *draft) rowOf(key rowKey) *profile.Row {
	if d.rowAt == nil {
		d.rowAt = map[rowKey]int32{}
	}
	add := func() int32 { return push(&d.Rows, profile.Row{Path: key.path, File: key.file, Object: key.object}) }
	at := intern(d.rowAt, key, add)
	return &d.Rows[at]
}

// finishRows completes a draft that has all of its rows.
func (l *Ledger) finishRows(p *process, d *draft) {
	for raw, list := range p.intervals {
		if key := l.rowKey(raw.RowKey); !l.hides(key.path, key.file) {
			d.busy = slices.Grow(d.busy, len(list))
			for _, interval := range list {
				d.busy = append(d.busy, busyInterval{key, raw.tid, interval})
			}
		}
	}
	l.addEstimates(p, d)
	d.Rows, d.rowAt = slices.DeleteFunc(d.Rows, func(row profile.Row) bool { return row.Calls == 0 }), nil
	slices.SortFunc(d.Rows, func(a, b profile.Row) int { return cmp.Compare(a.First, b.First) })
	l.removeHiddenTime(d)
	l.settleNonblocking(d)
	l.setBusy(d)
	d.busy, d.hidden, d.rowsOfPath = nil, nil, nil
	d.Packed.Trim()
	if len(d.Rows) < cap(d.Rows)*7/8 {
		d.Rows = append(make([]profile.Row, 0, len(d.Rows)), d.Rows...)
	}
}

// removeHiddenTime gives the time of the calls that are left out back to the calls around them, or to computing.
func (l *Ledger) removeHiddenTime(d *draft) {
	if len(d.hidden) == 0 {
		return
	}
	d.Bins = slices.Clone(d.Bins)
	inside := map[int32]int64{}
	for _, row := range d.hidden {
		inside[l.paths[row.path].Parent] += row.time
		inside[row.path] -= row.time - row.selfTime // What lay inside it is no other row's.
		if l.pathFacts[row.path].inIO {
			continue
		}
		takeFromBins(&d.Process, row.span, binOf(l.called(row.path).Op, row.time, row.bytes, row.written))
		// Threads can share a row. The one that it names gives first.
		first := max(slices.IndexFunc(d.Threads, func(thread profile.Thread) bool { return thread.TID == row.tid }), 0)
		for n, left := 0, row.time; n < len(d.Threads) && left > 0; n++ {
			thread := &d.Threads[(first+n)%len(d.Threads)]
			taken := min(left, thread.IOTime)
			if thread.IOTime, left = thread.IOTime-taken, left-taken; l.pathFacts[row.path].inMPI {
				thread.MPITime += taken
			}
		}
	}
	for i := range d.Rows {
		row := &d.Rows[i]
		if returned := min(inside[row.Path], row.Time-row.SelfTime); returned > 0 {
			row.SelfTime += returned
			inside[row.Path] -= returned
		}
	}
}

// event translates an event, unless it is hidden.
func (l *Ledger) event(raw *records.Event) (profile.Event, bool) {
	key := l.rowKey(raw.Key)
	event := profile.Event{
		TID: raw.Tid, Path: key.path, File: key.file, Object: key.object,
		Start: l.since(raw.Start), Duration: int64(raw.Duration), SelfTime: int64(raw.SelfTime),
		Bytes: raw.Bytes, Asked: raw.Asked, Written: raw.Written, Offset: max(raw.Offset, -1), Failed: raw.Failed != 0,
		Group: raw.Group, Peer: raw.Peer, Tag: raw.Tag, Source: raw.Source, Request: raw.Request,
	}
	if l.hides(event.Path, event.File) {
		return event, false
	}
	event.Written = writtenBy(l.called(event.Path), max(event.Bytes, 0), event.Written)
	if called := l.called(event.Path); l.lacksBytes(called, event.Bytes) && !event.Failed {
		if event.Bytes, event.Written = -1, 0; called.Size == catalog.SizeBelow {
			event.Asked = -1
		}
	}
	event.Process = l.list(l.process(raw.Key.Process))
	return event, true
}
