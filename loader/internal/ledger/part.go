package ledger

import (
	"maps"
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/ranks"
	"iotrace/loader/internal/records"
)

// Part returns all that has been recorded so far, with its warnings. The ledger does not change the result later.
// Nothing is read after a final part.
func (l *Ledger) Part(final bool) *profile.Part {
	l.building.Lock()
	defer l.building.Unlock()
	l.Update()
	l.mutex.Lock()
	ended, running, hasManyNames := l.unsettled(), l.runningPrograms(), l.names.Len() > l.nameLimit()
	l.unpacked = l.settledRows
	l.mutex.Unlock()

	counters := l.source.Read()
	drafts := l.readRows(counters, hasManyNames)
	if final {
		ended = nil
	} else if err := l.source.Forget(ended); err != nil {
		counters.Warnings = append(counters.Warnings, engine.Incomplete("Some counters could not be freed: %v.", err))
	}

	l.mutex.Lock()
	// The names and processes of the counters were sent before those were read.
	l.readNotes()
	var part *profile.Part
	l.options.AsUser(func() {
		header := l.nextHeader(final)
		l.completeDrafts(drafts, counters, ended, header)
		part = l.assemble(header, drafts)
	})
	part.Warnings = l.warnings(part, counters, running)
	attached, living := l.info.Attached, l.livingRanks(part)
	if l.finished = final; final {
		// The report that follows needs the memory.
		l.names, l.tables, l.byKey, l.born, l.listed = names.New(), newTables(), map[uint64]*process{}, nil, nil
	}
	l.mutex.Unlock()
	if attached {
		l.addUnseen(part, living)
	}
	return part
}

func (l *Ledger) nextHeader(final bool) profile.Header {
	h := &l.header
	h.Engine, h.Method, h.CallCost, h.SyscallCost = l.info.Engine, l.info.Method, l.info.CallCost, l.info.SyscallCost
	h.Sequence, h.Final, h.Start, h.Duration = h.Sequence+1, final, l.info.Clock.Start, l.since(engine.Now())
	return *h
}

// livingRanks says, by their place in a part, whether those use MPI or an I/O library.
func (l *Ledger) livingRanks(part *profile.Part) map[int32]bool {
	living := map[int32]bool{}
	for _, p := range l.listed {
		if p.traced && !p.ended && part.Processes[p.index].Rank != profile.NoRank {
			living[p.index] = p.UsesMPI || p.UsesLibrary
		}
	}
	return living
}

// assemble makes a part without warnings.
func (l *Ledger) assemble(header profile.Header, drafts drafts) *profile.Part {
	var images []*ranks.Image
	for _, p := range l.born {
		if p.traced {
			images = append(images, &p.Image)
		}
	}
	roles := ranks.Assign(images, header.Host)
	for _, p := range l.born {
		if role, ok := roles[&p.Image]; p.DoesIO || ok && !role.Helper || p.traced && p.MayLeaveTheNode() {
			l.list(p)
		}
	}

	part := &profile.Part{Header: header, Functions: slices.Clone(l.functions), Paths: slices.Clone(l.paths)}
	part.Processes = make([]profile.Process, 0, len(l.listed))
	isListed := map[*ranks.Image]bool{}
	for _, p := range l.listed {
		isListed[&p.Image] = true
	}
	for _, p := range l.listed {
		record := p.record
		if d := drafts[p]; d != nil {
			record = d.Process
		}
		record.PID, record.Program, record.Rank = p.PID, p.Program, profile.NoRank
		record.Parent = p.NearestAncestor(isListed)
		if role, ok := roles[&p.Image]; ok {
			record.Job, record.Rank, record.Helper = role.Job, role.Rank, role.Helper
		}
		if l.info.Attached {
			dropCPUTimes(&record)
		}
		part.Processes = append(part.Processes, record)
	}
	part.Jobs = jobsOf(roles)
	part.Files, part.Objects = l.describeFiles(spansNodes(part)), make([]string, len(l.objects))
	l.names.LookUp(header.Final, func(file uint64) string { return l.names.FinalName(l.names.Use(file)) })
	for i, id := range l.objects {
		part.Objects[i] = l.names.Object(id)
	}
	l.markUnknownBytes(part)
	return part
}

func spansNodes(part *profile.Part) bool {
	return slices.ContainsFunc(part.Jobs, func(job profile.Job) bool { return job.Size > len(job.Ranks) })
}

// describeFiles gives the files their final names. Other nodes do not see a rename, so a file that is shared with
// them keeps the name that they know.
func (l *Ledger) describeFiles(spansNodes bool) []profile.File {
	files := make([]profile.File, len(l.files))
	for i := range l.files {
		file := &l.files[i]
		if files[i] = l.names.Describe(file.Name); !spansNodes || !file.isParallel {
			files[i].Name = l.names.FinalName(file.FileUse)
		}
		files[i].FoldedFiles = int64(file.foldedFiles)
	}
	return files
}

// dropCPUTimes leaves them unknown. They are read at calls, so after an attach they lack the time before a thread's
// first call and after its last.
func dropCPUTimes(record *profile.Process) {
	record.CPUTime, record.Threads = 0, slices.Clone(record.Threads)
	for i := range record.Threads {
		record.Threads[i].ComputeCPU = 0
	}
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
			Group: entry.Key.Group, Peer: int32(entry.Key.Peer), Messages: int64(sent.Messages), Bytes: int64(sent.Bytes),
			Smallest: int64(sent.Smallest), Largest: int64(sent.Largest), UnknownSizes: int64(sent.UnknownSizes),
			First: max(l.since(sent.First), 0), Last: max(l.since(sent.Last), 0),
		})
	}
	for _, entry := range counters.Sizes {
		record := recordOf(l.process(entry.Key.Process))
		record.MessageSizes = append(record.MessageSizes, profile.Slot{Index: int64(entry.Key.Slot), Count: int64(entry.Value)})
	}
	for i := range counters.Threads {
		account := &counters.Threads[i]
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
		if ended[key] {
			p.record, p.settled, p.missed, p.intervals = *record, true, nil, nil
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

func jobsOf(roles map[*ranks.Image]ranks.Role) (jobs []profile.Job) {
	byID := map[string]profile.Job{}
	for _, role := range roles {
		job := byID[role.Job]
		byID[role.Job] = profile.Job{ID: role.Job, Size: max(job.Size, role.Size), Ranks: append(job.Ranks, role.Rank)}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		job := byID[id]
		slices.Sort(job.Ranks)
		job.Ranks = slices.Compact(job.Ranks)
		jobs = append(jobs, job)
	}
	return jobs
}
