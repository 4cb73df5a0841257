package ledger

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/ranks"
	"iotrace/loader/internal/sites"
)

// Part returns all that has been recorded so far, with its warnings. The ledger does not change the result later.
// Nothing is read after a final part.
func (l *Ledger) Part(final bool) *profile.Part {
	l.building.Lock()
	defer l.building.Unlock()
	l.Update()
	l.mutex.Lock()
	ended, running, hasManyNames := l.unsettled(), l.runningPrograms(), l.names.Len() > l.nameLimit()
	l.unpacked, l.used.rows, l.used.pieces = l.settledRows, 0, 0
	l.mutex.Unlock()

	counters := l.source.Read()
	// After the end of an attach, the accounts no longer follow the processes.
	if !final && l.locateStalls(counters.Threads) {
		counters = l.source.Read()
	}
	if len(counters.Threads) > manyThreads {
		collectEagerly()
	}
	l.awaitStripes(counters, final)
	drafts := l.readRows(counters, hasManyNames)
	if final {
		ended = nil
	} else if err := l.source.Forget(ended); err != nil {
		counters.Warnings = append(counters.Warnings, profile.Incomplete("Some counters could not be freed: %v.", err))
	}

	l.mutex.Lock()
	// The names and processes of the counters were sent before those were read.
	l.readNotes()
	var part *profile.Part
	var selected *selected
	l.options.AsUser(func() {
		header := l.nextHeader(final)
		l.completeDrafts(drafts, counters, ended, header)
		part = l.assemble(header, drafts)
		part.MPIIO = l.mpiioLibrary()
		selected = l.nameSelections(part)
	})
	part.Warnings = l.warnings(part, counters, running)
	attached, living, changes := l.info.Attached, l.livingRanks(part), l.changes
	if l.finished = final; final {
		// The report that follows needs the memory.
		l.sites = sites.New()
		l.names, l.tables, l.byKey, l.born, l.listed = names.New(), newTables(), map[uint64]*process{}, nil, nil
	}
	l.mutex.Unlock()
	if final {
		part.Datasets = l.describeDatasets(part, changes)
		selected.addTo(part)
	}
	if attached {
		l.addUnseen(part, living)
	}
	return part
}

func (l *Ledger) nextHeader(final bool) profile.Header {
	h := &l.header
	h.Engine, h.Method, h.CallCost, h.SyscallCost = l.info.Engine, l.info.Method, l.info.CallCost, l.info.SyscallCost
	h.Final, h.Start, h.Duration = final, l.info.Clock.Start, l.since(engine.Now())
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
	scripts := ranks.Scripts(images, roles)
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
		} else if program := scripts[&p.Image]; program != nil {
			record.ScriptOf = program.PID
		}
		if l.info.Attached {
			dropCPUTimes(&record)
		}
		part.Processes = append(part.Processes, record)
	}
	part.Jobs, part.Sites = jobsOf(roles, part.Processes), l.sites.Sites()
	part.SchedulerJob = ranks.SchedulerJob(images, roles)
	fates := l.followFiles()
	l.changes = l.findChanges(fates)
	part.Files, part.Objects = l.describeFiles(fates, spansNodes(part)), make([]string, len(l.objects))
	part.Renames = l.renamesForOthers(part)
	l.names.LookUp(header.Final, l.locate)
	for i, id := range l.objects {
		part.Objects[i] = l.names.Object(id)
	}
	l.markUnknownBytes(part)
	return part
}

func spansNodes(part *profile.Part) bool {
	return slices.ContainsFunc(part.Jobs, func(job profile.Job) bool { return job.Size > len(job.Ranks) })
}

// renamesForOthers lists the renames that may concern the files of other nodes: those of the files that this part
// shares with them or, in a part without MPI, those that a script made.
func (l *Ledger) renamesForOthers(part *profile.Part) (renames []profile.Rename) {
	const most = 1024
	hasMPI := slices.ContainsFunc(l.listed, func(p *process) bool { return p.UsesMPI })
	if hasMPI && !spansNodes(part) {
		return nil
	}
	shared := map[string]bool{}
	for i := range l.files {
		for name := l.files[i].Name; l.files[i].isParallel && len(name) > 1 && !shared[name]; name = path.Dir(name) {
			shared[name] = true
		}
	}
	var all []profile.Rename
	l.names.EachRename(func(from, to string, moment uint64) {
		all = append(all, profile.Rename{From: from, To: to, Time: l.since(moment)})
	})
	slices.SortStableFunc(all, func(a, b profile.Rename) int { return cmp.Compare(a.Time, b.Time) })
	for _, rename := range all {
		if (shared[rename.From] || !hasMPI) && len(renames) < most {
			renames, shared[rename.To] = append(renames, rename), true
		}
	}
	return renames
}

// dropCPUTimes leaves them unknown. They are read at calls, so after an attach they lack the time before a thread's
// first call and after its last.
func dropCPUTimes(record *profile.Process) {
	record.CPUTime, record.Threads = 0, slices.Clone(record.Threads)
	for i := range record.Threads {
		record.Threads[i].ComputeCPU = 0
	}
}

func jobsOf(roles map[*ranks.Image]ranks.Role, processes []profile.Process) (jobs []profile.Job) {
	starts := map[string]int64{}
	for i := range processes {
		if earlier, seen := starts[processes[i].Job]; !seen || processes[i].Start < earlier {
			starts[processes[i].Job] = max(processes[i].Start, 0)
		}
	}
	byID := map[string]profile.Job{}
	for _, role := range roles {
		job := byID[role.Job]
		byID[role.Job] = profile.Job{ID: role.Job, Size: max(job.Size, role.Size), Ranks: append(job.Ranks, role.Rank)}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		job := byID[id]
		slices.Sort(job.Ranks)
		job.Ranks, job.Start = slices.Compact(job.Ranks), starts[id]
		jobs = append(jobs, job)
	}
	return jobs
}
