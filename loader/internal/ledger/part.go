package ledger

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/ranks"
	"iotrace/loader/internal/records"
)

// An Entry is one entry of a kernel map.
type Entry[K, V any] struct {
	Key   K
	Value V
}

// Counters is what the kernel's maps held at one time.
type Counters struct {
	Rows    []Entry[records.RowKey, records.Row]
	Sends   []Entry[records.SendsKey, records.Sends]
	Sizes   []Entry[records.SlotKey, uint64]
	Threads []records.Account
	// Ended holds the processes whose entries are final, and will not be given again.
	Ended map[uint64]bool
}

// Part completes a header with all that is known. The ledger does not change the result later.
func (l *Ledger) Part(header profile.Header, counters *Counters) *profile.Part {
	current := l.currentRecords(counters, header)
	var images []*ranks.Image
	for _, p := range l.born {
		if p.traced {
			images = append(images, &p.Image)
		}
	}
	roles := ranks.Assign(images, header.Host)
	for _, p := range l.born {
		if role, ok := roles[&p.Image]; p.DoesIO || ok && !role.Helper {
			l.list(p)
		}
	}

	part := &profile.Part{Header: header, Functions: slices.Clone(l.functions), Paths: slices.Clone(l.paths)}
	for _, p := range l.listed {
		record := *cmp.Or(current[p], &p.record)
		record.PID, record.Program, record.Rank = p.PID, p.Program, profile.NoRank
		if role, ok := roles[&p.Image]; ok {
			record.Job, record.Rank, record.Helper = role.Job, role.Rank, role.Helper
		}
		part.Processes = append(part.Processes, record)
	}
	for _, file := range l.files {
		part.Files = append(part.Files, l.Names.Describe(file.name))
	}
	for _, id := range l.objects {
		part.Objects = append(part.Objects, l.Names.Object(id))
	}
	part.Jobs = jobsOf(roles)
	return part
}

// currentRecords joins the counters to the records of all processes that are not settled.
func (l *Ledger) currentRecords(counters *Counters, header profile.Header) map[*process]*profile.Process {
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
		if counters.Ended[key] {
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
