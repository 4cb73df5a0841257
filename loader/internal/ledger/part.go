package ledger

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/ranks"
)

// Part returns all that has been recorded so far, with its warnings. The ledger does not change the result later.
// Nothing is read after a final part.
func (l *Ledger) Part(final bool) *profile.Part {
	l.building.Lock()
	defer l.building.Unlock()
	l.Update()
	l.mutex.Lock()
	ended, running := l.unsettled(), l.runningPrograms()
	l.mutex.Unlock()

	counters := l.source.Read()
	if final {
		ended = nil
	} else if err := l.source.Forget(ended); err != nil {
		counters.Warnings = append(counters.Warnings, engine.Incomplete("Some counters could not be freed: %v.", err))
	}

	l.mutex.Lock()
	// The names and processes of the counters were sent before those were read.
	l.readNotes()
	var part *profile.Part
	l.options.AsUser(func() { part = l.assemble(l.nextHeader(final), counters, ended) })
	part.Warnings = l.warnings(part, counters, running)
	attached, living := l.info.Attached, l.livingRanks(part)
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

// assemble makes a part without warnings. The counters of the ended processes will not be given again.
func (l *Ledger) assemble(header profile.Header, counters *engine.Counters, ended map[uint64]bool) *profile.Part {
	l.untimed = counters.Untimed
	current := l.currentRecords(counters, ended, header)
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
	isListed := map[*ranks.Image]bool{}
	for _, p := range l.listed {
		isListed[&p.Image] = true
	}
	for _, p := range l.listed {
		record := *cmp.Or(current[p], &p.record)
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
	for _, file := range l.files {
		part.Files = append(part.Files, l.names.Describe(file.name))
	}
	for _, id := range l.objects {
		part.Objects = append(part.Objects, l.names.Object(id))
	}
	part.Jobs = jobsOf(roles)
	return part
}

// dropCPUTimes leaves them unknown. They are read at calls, so after an attach they lack the time before a thread's
// first call and after its last.
func dropCPUTimes(record *profile.Process) {
	record.CPUTime, record.Threads = 0, slices.Clone(record.Threads)
	for i := range record.Threads {
		record.Threads[i].ComputeCPU = 0
	}
}

// currentRecords joins the counters to the records of all processes that are not settled.
func (l *Ledger) currentRecords(counters *engine.Counters, ended map[uint64]bool, header profile.Header) map[*process]*profile.Process {
	current := map[*process]*profile.Process{}
	recordOf := func(p *process) *profile.Process {
		if current[p] == nil {
			record := p.record
			record.Threads, record.InFlight = slices.Clone(record.Threads), slices.Clone(record.InFlight)
			record.Groups = slices.Clone(record.Groups)
			record.Overhead = p.calls*header.CallCost + p.syscalls*header.SyscallCost
			if !p.ended {
				record.End = max(header.Duration, record.Start)
			}
			current[p] = &record
		}
		return current[p]
	}
	rested := map[int32]bool{}
	for i := range counters.Rows {
		entry := &counters.Rows[i]
		record, row := recordOf(l.process(entry.Key.Process)), l.row(entry.Key, &entry.Value)
		record.Rows = append(record.Rows, row)
		rested[row.Path] = rested[row.Path] || entry.Value.Rested > 0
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
			continue
		}
		record := recordOf(p)
		record.Rows = l.shownRows(record.Rows)
		l.addEstimates(p, record, rested)
		l.observe(p, record)
		if ended[key] {
			p.record, p.settled, p.missed = *record, true, nil
		}
	}
	return current
}

// observe notes what kind of calls a process makes, which decides whether it is a rank.
func (l *Ledger) observe(p *process, record *profile.Process) {
	see := func(path int32) {
		layer := l.called(path).Layer
		p.DoesIO = true
		p.UsesLibrary = p.UsesLibrary || layer != profile.LayerPOSIX && layer != profile.LayerStdio
	}
	for i := range record.Rows {
		see(record.Rows[i].Path)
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
