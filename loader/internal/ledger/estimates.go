package ledger

import (
	"math"
	"sort"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// shedding follows the periods in which the shed functions were not watched.
type shedding struct {
	// turns holds the moments at which those began and ended, and unwatched their length until each.
	turns, unwatched []uint64
	// byTimeAlone is true once calls were estimated without the kernel's count of transfers.
	byTimeAlone bool
}

func (r *shedding) setTurns(turns []uint64) {
	for _, moment := range turns[len(r.turns):] {
		r.turns, r.unwatched = append(r.turns, moment), append(r.unwatched, r.unwatchedUntil(moment))
	}
}

func (r *shedding) unwatchedUntil(moment uint64) uint64 {
	past := sort.Search(len(r.turns), func(i int) bool { return r.turns[i] > moment })
	if past == 0 {
		return 0
	}
	return r.unwatched[past-1] + uint64(past%2)*(moment-r.turns[past-1])
}

// shedFunctions names the shed functions that were called, and says what share of the time so far they went unwatched.
func (l *Ledger) shedFunctions(now uint64) (names []string, share float64) {
	for _, number := range l.functionNumbers {
		switch function := &l.info.Functions[number]; {
		case !l.info.Shedding.Functions[number]:
		case function.Layer == profile.LayerPOSIX:
			names = append(names, "system calls")
		default:
			names = append(names, function.Name)
		}
	}
	return names, float64(l.unwatchedUntil(now)) / float64(max(now-l.info.Clock.Epoch, 1))
}

func (l *Ledger) isShed(path int32) bool {
	return l.info.Shedding.Functions[l.functionNumbers[l.paths[path].Function]]
}

// An estimate is what a row missed.
type estimate struct {
	calls, errors, unknownSizes, bytes, time, selfTime float64
	span                                               profile.Span
	tid                                                int32
}

// estimates are what one process missed.
type estimates struct {
	rows map[rowKey]*estimate
	// threads holds the time of outermost calls, and latest each thread's last good sample.
	threads map[int]profile.Thread
	latest  map[int32]*records.Sample
	// timeline has only bins.
	timeline profile.Process
}

// addSample takes a thread's calls before an unwatched period to have gone on during it.
func (l *Ledger) addSample(sent *records.Sample) {
	p := l.process(sent.Process)
	if p.missed == nil {
		p.missed = &estimates{
			rows: map[rowKey]*estimate{}, threads: map[int]profile.Thread{}, latest: map[int32]*records.Sample{},
		}
	}
	// A thread that hardly ran between two such periods is better told by its sample before.
	const enoughCalls = 150
	before := p.missed.latest[sent.Tid]
	if sent.Calls >= enoughCalls || sent.Calls > 0 && (before == nil || before.Calls < sent.Calls) {
		p.missed.latest[sent.Tid] = sent
	}
	sample := p.missed.latest[sent.Tid]
	if sample == nil {
		return
	}
	unseen := l.unwatchedUntil(sent.Sent.Time) - l.unwatchedUntil(sent.Last.Time)
	counts, times := l.factors(sample, unseen, sent.Sent.Transfers-sent.Last.Transfers)
	span := profile.Span{Start: l.since(sent.Last.Time), End: l.since(sent.Last.Time + unseen)}
	for i := range sample.Slots {
		slot := &sample.Slots[i]
		if slot.Calls == 0 {
			continue
		}
		key := rowKey{l.path(slot.Path), l.file(slot.File), l.object(slot.Object)}
		if !l.isShed(key.path) || l.hides(key.path, key.file) {
			continue
		}
		if p.missed.rows[key] == nil {
			p.missed.rows[key] = &estimate{span: span, tid: sent.Tid}
		}
		row := p.missed.rows[key]
		row.calls, row.errors = row.calls+counts*float64(slot.Calls), row.errors+counts*float64(slot.Errors)
		bytes, time := counts*float64(slot.Bytes), times*float64(slot.Time)
		row.bytes, row.unknownSizes = row.bytes+bytes, row.unknownSizes+counts*float64(slot.UnknownSizes)
		row.time, row.selfTime = row.time+time, row.selfTime+times*float64(slot.Time-slot.InnerTime)
		row.span.End = span.End
		l.addMissedTime(p.missed, int(sent.Tid), key.path, span, int64(time), int64(bytes))
	}
}

// factors says how many times over a sample's counts and times were missed. The
// kernel's count of transfers is exact. Time is a poor guide, as tracing slowed the sample down.
func (l *Ledger) factors(sample *records.Sample, unseen, unseenTransfers uint64) (counts, times float64) {
	const enoughTransfers, callsPerTransfer, mostSlowdown = 16, 16, 20
	length := float64(max(sample.Last.Time-sample.First.Time, 1))
	transfers := sample.Last.Transfers - sample.First.Transfers
	if transfers > 0 && transfers >= min(enoughTransfers, uint64(sample.Calls)/callsPerTransfer) {
		counts = float64(unseenTransfers) / float64(transfers)
	} else {
		counts = float64(unseen) / max(length-float64(sample.Cost), length/mostSlowdown)
		l.byTimeAlone = true
	}
	return counts, min(counts, float64(unseen)/length)
}

// addMissedTime books the time of outermost calls to their thread and its timeline.
func (l *Ledger) addMissedTime(missed *estimates, tid int, path int32, span profile.Span, time, bytes int64) {
	facts, called, thread := l.pathFacts[path], l.called(path), missed.threads[tid]
	switch {
	case facts.inIO || facts.inMPI:
	case called.Flags&catalog.FlagCommunicates != 0:
		thread.MPITime += time
	case facts.isIO:
		thread.IOTime += time
		spread(&missed.timeline, span, binOf(called.Op, time, bytes, writtenOf(called, bytes)))
	}
	missed.threads[tid] = thread
}

// writtenOf takes the bytes of a call that is no read to be written.
func writtenOf(called *catalog.Function, bytes int64) int64 {
	if called.Flags&(catalog.FlagReads|catalog.FlagCommunicates) != 0 {
		return 0
	}
	return bytes
}

// addEstimates completes a record with what its process missed, and marks the rows that may lack calls.
func (l *Ledger) addEstimates(p *process, record *draft) {
	if len(l.turns) == 0 {
		return
	}
	if p.missed != nil {
		l.addMissedRows(p.missed, record)
		for i := range record.Threads {
			thread := &record.Threads[i]
			missed := p.missed.threads[thread.TID]
			thread.IOTime, thread.MPITime = thread.IOTime+missed.IOTime, thread.MPITime+missed.MPITime
			thread.ComputeCPU = max(thread.ComputeCPU-missed.IOTime-missed.MPITime, 0)
		}
		mergeBins(&record.Process, int(p.missed.timeline.FirstBin), p.missed.timeline.Bins, p.missed.timeline.BinWidth)
	}
	epoch := l.info.Clock.Epoch
	if l.unwatchedUntil(epoch+uint64(record.End)) == l.unwatchedUntil(epoch+uint64(record.Start)) {
		return
	}
	for i := range record.Rows {
		// A call that was watched throughout vouches for all the calls inside.
		row, watched := &record.Rows[i], record.Rows[i].Path
		for watched != profile.NoPath && l.isShed(watched) {
			watched = l.paths[watched].Parent
		}
		if watched != row.Path && (watched == profile.NoPath || l.pathFacts[watched].wasUnwatched) {
			row.Estimated = true
		}
	}
}

func (l *Ledger) addMissedRows(missed *estimates, record *draft) {
	missedInside := map[int32]int64{}
	var sendsSeen, sendsMissed int64
	for _, row := range record.Rows {
		if l.called(row.Path).Op == profile.OpSend {
			sendsSeen += row.Calls
		}
	}
	for key, more := range missed.rows {
		record.rowOf(key).Add(more.row(record.rowOf(key), l.called(key.path)))
		record.rowOf(key).StartSum = 0
		busy := profile.Interval{Start: more.span.Start, End: more.span.End, Busy: int64(more.time)}
		record.busy = append(record.busy, busyInterval{key, more.tid, busy})
		if parent := l.paths[key.path].Parent; parent != profile.NoPath && !l.isShed(parent) {
			missedInside[parent] += int64(more.time)
		}
		if l.called(key.path).Op == profile.OpSend {
			sendsMissed += int64(more.calls)
		}
	}
	for i := range record.Rows {
		row := &record.Rows[i]
		taken := min(missedInside[row.Path], row.SelfTime)
		row.SelfTime, missedInside[row.Path] = row.SelfTime-taken, missedInside[row.Path]-taken
	}
	growth := 1 + float64(sendsMissed)/float64(max(sendsSeen, 1))
	for i := range record.Sends {
		scale(growth, &record.Sends[i].Messages, &record.Sends[i].Bytes, &record.Sends[i].UnknownSizes)
	}
	for i := range record.MessageSizes {
		scale(growth, &record.MessageSizes[i].Count)
	}
}

// row takes its histograms and shares from the calls that were seen.
func (e *estimate) row(seen *profile.Row, called *catalog.Function) *profile.Row {
	row := *seen
	row.Scale(e.calls / float64(max(seen.Calls, 1)))
	whole := func(amount float64) int64 { return int64(math.Round(amount)) }
	row.Calls, row.Errors, row.UnknownSizes = whole(e.calls), whole(e.errors), whole(e.unknownSizes)
	row.Bytes, row.Time, row.SelfTime = whole(e.bytes), whole(e.time), whole(e.selfTime)
	row.Asked, row.Written = row.Bytes, writtenOf(called, row.Bytes)
	// These calls ran without their probes.
	row.First, row.Last, row.Overhead, row.Estimated = e.span.Start, e.span.End, 0, true
	return &row
}

func scale(factor float64, counts ...*int64) {
	for _, count := range counts {
		*count = int64(float64(*count) * factor)
	}
}
