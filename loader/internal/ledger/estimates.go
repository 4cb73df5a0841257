package ledger

import (
	"math"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

type rowKey struct{ path, file, object int32 }

// An estimate is what a row missed.
type estimate struct {
	calls, errors, unknownSizes, bytes, time, selfTime float64
	last                                               int64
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

// addSample takes a thread's calls before a rest to have gone on during it.
func (l *Ledger) addSample(sent *records.Sample) {
	p := l.process(sent.Process)
	if p.missed == nil {
		p.missed = &estimates{rows: map[rowKey]*estimate{}, threads: map[int]profile.Thread{}, latest: map[int32]*records.Sample{}}
	}
	// A thread that hardly ran between two rests is better told by its sample before.
	const enoughCalls = 150
	if before := p.missed.latest[sent.Tid]; sent.Calls >= enoughCalls || sent.Calls > 0 && (before == nil || before.Calls < sent.Calls) {
		p.missed.latest[sent.Tid] = sent
	}
	sample := p.missed.latest[sent.Tid]
	if sample == nil {
		return
	}
	unseen := l.restedUntil(sent.Sent.Time) - l.restedUntil(sent.Last.Time)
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
			p.missed.rows[key] = &estimate{}
		}
		row := p.missed.rows[key]
		row.calls, row.errors = row.calls+counts*float64(slot.Calls), row.errors+counts*float64(slot.Errors)
		row.bytes, row.unknownSizes = row.bytes+counts*float64(slot.Bytes), row.unknownSizes+counts*float64(slot.UnknownSizes)
		row.time, row.selfTime = row.time+times*float64(slot.Time), row.selfTime+times*float64(slot.Time-slot.InnerTime)
		row.last = span.End
		l.addMissedTime(p.missed, int(sent.Tid), key.path, span, int64(times*float64(slot.Time)), int64(counts*float64(slot.Bytes)))
	}
}

// factors says how many times over a sample's counts and times were missed. The
// kernel's count of transfers is exact. Time is a poor guide, as tracing slowed the sample down.
func (l *Ledger) factors(sample *records.Sample, unseen, unseenTransfers uint64) (counts, times float64) {
	const enoughTransfers, callsPerTransfer, mostSlowdown = 16, 16, 20
	length, transfers := float64(max(sample.Last.Time-sample.First.Time, 1)), sample.Last.Transfers-sample.First.Transfers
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
	for around := l.paths[path].Parent; around != profile.NoPath; around = l.paths[around].Parent {
		if l.called(around).Flags&catalog.FlagRegion == 0 {
			return
		}
	}
	thread, flags := missed.threads[tid], l.called(path).Flags
	switch {
	case flags&catalog.FlagCommunicates != 0:
		thread.MPITime += time
	case flags&catalog.FlagRegion == 0:
		thread.IOTime += time
		bin := profile.Bin{Time: time}
		if flags&catalog.FlagReads != 0 {
			bin.Read = bytes
		} else {
			bin.Written = bytes
		}
		spread(&missed.timeline, span, bin)
	}
	missed.threads[tid] = thread
}

// addEstimates completes a record with what its process missed, and marks the rows that may lack calls.
func (l *Ledger) addEstimates(p *process, record *profile.Process, rested map[int32]bool) {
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
		mergeBins(record, p.missed.timeline.Bins, p.missed.timeline.BinWidth)
	}
	if l.restedUntil(l.info.Clock.Epoch+uint64(record.End)) == l.restedUntil(l.info.Clock.Epoch+uint64(record.Start)) {
		return
	}
	for i := range record.Rows {
		// A call that was watched throughout vouches for all the calls inside.
		row, watched := &record.Rows[i], record.Rows[i].Path
		for watched != profile.NoPath && l.isShed(watched) {
			watched = l.paths[watched].Parent
		}
		row.Estimated = row.Estimated || watched != row.Path && (watched == profile.NoPath || rested[watched])
	}
}

func (l *Ledger) addMissedRows(missed *estimates, record *profile.Process) {
	seen, missedInside := map[rowKey]int{}, map[int32]int64{}
	for i, row := range slices.Backward(record.Rows) {
		seen[rowKey{row.Path, row.File, row.Object}] = i
	}
	var sendsSeen, sendsMissed int64
	for _, row := range record.Rows {
		if l.called(row.Path).Op == profile.OpSend {
			sendsSeen += row.Calls
		}
	}
	for key, more := range missed.rows {
		at, found := seen[key]
		if !found {
			at = int(push(&record.Rows, profile.Row{Path: key.path, File: key.file, Object: key.object, First: record.Start}))
		}
		more.addTo(&record.Rows[at])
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

// addTo keeps the row's histograms and shares in proportion.
func (e *estimate) addTo(row *profile.Row) {
	growth := 1 + e.calls/float64(max(row.Calls, 1))
	scale(growth, &row.Sequential, &row.Consecutive, &row.Aligned, &row.CollectiveAsked, &row.CollectiveRefused)
	for slot := range records.SlotCount {
		scale(growth, &row.Sizes[slot], &row.Latencies[slot])
	}
	whole := func(amount float64) int64 { return int64(math.Round(amount)) }
	row.Calls, row.Errors, row.UnknownSizes = row.Calls+whole(e.calls), row.Errors+whole(e.errors), row.UnknownSizes+whole(e.unknownSizes)
	row.Bytes, row.Time, row.SelfTime = row.Bytes+whole(e.bytes), row.Time+whole(e.time), row.SelfTime+whole(e.selfTime)
	row.Last, row.StartSum, row.Estimated = max(row.Last, e.last), 0, true
}

func scale(factor float64, counts ...*int64) {
	for _, count := range counts {
		*count = int64(float64(*count) * factor)
	}
}
