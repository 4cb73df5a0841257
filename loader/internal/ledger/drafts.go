package ledger

import (
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// A draft is a process's record while the counters are added to it.
type draft struct {
	profile.Process
	// rowAt indexes Rows.
	rowAt      map[rowKey]int32
	rowsOfPath map[int32]int
	busy       []busyInterval
	// hidden holds the rows of the calls that are left out, and their threads.
	hidden []hiddenRow
	// helperMoved holds what threads other than the main one moved by offset outside any library.
	helperMoved map[direction]moved
	transfers   []transferRow
	netcdfSums  map[rowKey]*records.NetcdfSums
}

// A hiddenRow is small, as most of the rows of an MPI rank are on its library's own files.
type hiddenRow struct {
	path           int32
	tid            int
	span           profile.Span
	time, selfTime int64
	bytes, written int64
}

// drafts holds the records of the processes that are not settled.
type drafts map[*process]*draft

func (all drafts) of(p *process) *draft {
	if all[p] == nil {
		all[p] = &draft{}
	}
	return all[p]
}

// eachRow takes the rows in batches, so that they are never held twice and the ledger stays free for notes.
func (l *Ledger) eachRow(counters *engine.Counters, visit func(records.RowKey, *records.Row)) {
	for batch := range counters.Rows {
		l.mutex.Lock()
		l.readNotes()
		l.untimed, l.callCosts = counters.Untimed, counters.CallCosts
		l.options.AsUser(func() {
			for i := range batch {
				visit(batch[i].Key, &batch[i].Value)
			}
		})
		l.mutex.Unlock()
	}
}

// readRows starts the drafts. If not all names may fit, those of the rows with much time or data come first.
func (l *Ledger) readRows(counters *engine.Counters, hasManyNames bool) drafts {
	const muchTime, muchData = 10 * time.Millisecond, 1 << 20
	if hasManyNames {
		l.eachRow(counters, func(key records.RowKey, row *records.Row) {
			if row.Time >= uint64(muchTime) || row.Bytes >= muchData {
				l.spareNames = l.nameLimit() / 4
				l.rowKey(key)
				l.spareNames = 0
			}
		})
	}
	all := drafts{}
	l.eachRow(counters, func(key records.RowKey, row *records.Row) {
		p := l.process(key.Process)
		l.addRow(p, all.of(p), key, row)
	})
	return all
}

// completeDrafts adds the rest of the counters to the rows. Those of the ended processes will not be given again.
func (l *Ledger) completeDrafts(all drafts, counters *engine.Counters, ended map[uint64]bool, header profile.Header) {
	isStarted := map[*process]bool{}
	recordOf := func(p *process) *profile.Process {
		d := all.of(p)
		if !isStarted[p] {
			rows, packed, overhead := d.Rows, d.Packed, d.Overhead
			d.Process, isStarted[p] = p.record, true
			d.Threads, d.InFlight, d.Groups = slices.Clone(d.Threads), slices.Clone(d.InFlight), slices.Clone(d.Groups)
			d.Rows, d.Packed, d.Overhead = rows, packed, overhead+p.calls*header.CallCost+p.syscalls*header.SyscallCost
			if !p.ended {
				d.End = max(header.Duration, d.Start)
			}
		}
		return &d.Process
	}
	for _, entry := range counters.Sends {
		record, sent := recordOf(l.process(entry.Key.Process)), entry.Value
		record.Sends = append(record.Sends, profile.Sends{
			Group:        entry.Key.Group,
			Peer:         int32(entry.Key.Peer),
			Messages:     int64(sent.Messages),
			Bytes:        int64(sent.Bytes),
			Smallest:     int64(sent.Smallest),
			Largest:      int64(sent.Largest),
			UnknownSizes: int64(sent.UnknownSizes),
			First:        max(l.since(sent.First), 0),
			Last:         max(l.since(sent.Last), 0),
		})
	}
	for _, entry := range counters.Sizes {
		record := recordOf(l.process(entry.Key.Process))
		record.MessageSizes = append(
			record.MessageSizes,
			profile.Slot{Index: int64(entry.Key.Slot), Count: int64(entry.Value)},
		)
	}
	for _, account := range counters.Threads {
		p := l.process(account.Process)
		record := recordOf(p)
		// A thread can end, and send its account, just after the map was read.
		isSame := func(thread profile.Thread) bool { return thread.TID == int(account.Tid) }
		if !slices.ContainsFunc(record.Threads, isSame) && (account.Calls > 0 || account.Syscalls > 0) {
			l.addThread(p, record, account)
			record.Overhead += int64(account.Calls)*header.CallCost + int64(account.Syscalls)*header.SyscallCost
			record.CPUTime += max(int64(account.CpuSeen-account.CpuBase), 0)
		}
	}
	for key, p := range l.byKey {
		if p.settled {
			delete(all, p)
			continue
		}
		record := recordOf(p)
		l.finishRows(p, all[p])
		l.observe(p, record)
		record.SiteTimes = l.siteTimesOf(p)
		record.Placements = l.stripes.Placements(key, l.file)
		record.Patterns, p.netcdfSums = l.patternsOf(p, all[p]), all[p].netcdfSums
		if all[p].transfers = nil; ended[key] {
			l.forgetRuns(p)
			p.record, p.settled, p.missed, p.intervals = *record, true, nil, nil
			p.code, p.siteTimes = nil, nil
			l.stripes.Forget(key)
			l.settledRows += len(record.Rows)
		}
	}
}

// observe notes what kind of calls a process makes, which decides whether it is a rank.
func (l *Ledger) observe(p *process, record *profile.Process) {
	see := func(path int32) {
		layer := l.called(path).Layer
		p.DoesIO = true
		p.UsesLibrary = p.UsesLibrary || layer != profile.LayerPOSIX && layer != profile.LayerStdio
	}
	for row := range record.AllRows() {
		see(row.Path)
	}
	for _, call := range record.InFlight {
		see(call.Path)
	}
}

// addThread adds a thread's totals, timeline and unfinished calls to a record of its process.
func (l *Ledger) addThread(p *process, record *profile.Process, account *records.Account) {
	computeCPU := int64(account.CpuSeen - account.CpuBase - account.CpuInCalls)
	record.Threads = append(record.Threads, profile.Thread{
		TID: int(account.Tid), IOTime: int64(account.IoTime), MPITime: int64(account.MpiTime),
		ComputeCPU: max(computeCPU, 0),
	})
	addBins(record, account)
	for depth := 1; depth <= int(account.Depth) && depth < records.MaxDepth; depth++ {
		frame := &account.Frames[depth]
		// A frame that is being pushed has no start yet.
		if frame.Start == 0 || int(frame.Function) >= len(l.info.Functions) || frame.PathLength > records.MaxDepth {
			break
		}
		if l.info.Functions[frame.Function].Op == profile.OpInit {
			p.UsesMPI = true
		}
		wasUnwatched := l.info.Shedding.Functions[frame.Function] && int(frame.Turns) != len(l.turns)
		hasLeft := frame.LeftAt != 0 && frame.State&records.FrameInterrupted == 0
		if wasUnwatched || frame.State&records.FrameSilent != 0 || frame.PathLength == 0 || hasLeft {
			continue
		}
		call := profile.OpenCall{
			TID: int(account.Tid), Path: l.pathOf(account.Path.Functions[:frame.PathLength]),
			File: l.file(frame.File), Object: l.object(frame.Object), Start: l.since(frame.Start),
		}
		if frame.State&records.FrameInIo != 0 {
			outermost, _ := stallOf(account)
			call.Site = l.stalls.sites[outermost]
		}
		if !l.hides(call.Path, call.File) {
			record.InFlight = append(record.InFlight, call)
		}
	}
}
