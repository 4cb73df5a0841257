package digest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

func (f *folder) finish() *Digest {
	for rank, shares := range f.pending {
		f.endRank(rank, shares)
	}
	f.finishRanks()
	f.Timeline.keepBandsOf(f.Ranks)
	f.finishCalls()
	f.findWaits()
	f.finishMessages()
	slices.SortStableFunc(f.InFlight, func(a, b InFlight) int {
		return cmp.Or(a.Rank.Compare(b.Rank.RankID), cmp.Compare(a.PID, b.PID), cmp.Compare(a.TID, b.TID))
	})
	f.warnOfRows()
	f.Complete = !slices.ContainsFunc(f.Warnings, func(warning profile.Warning) bool { return warning.Incomplete })
	// A copy lets the folder's maps be collected.
	d := f.Digest
	return &d
}

func (f *folder) finishRanks() {
	hosts := map[string]*Host{}
	for _, id := range slices.SortedFunc(maps.Keys(f.ranks), RankID.Compare) {
		rank := f.ranks[id]
		rank.finish()
		f.Ranks = append(f.Ranks, rank)
		f.Total.add(rank.Split)
		if hosts[rank.Host] == nil {
			hosts[rank.Host] = &Host{Name: rank.Host}
		}
		host := hosts[rank.Host]
		host.Ranks = append(host.Ranks, rank)
		host.add(rank.Split)
		if len(f.Jobs) == 0 || f.Jobs[len(f.Jobs)-1].ID != id.Job {
			f.Jobs = append(f.Jobs, Job{ID: id.Job, Size: f.sizes[id.Job], Program: rank.Program})
		}
		f.Jobs[len(f.Jobs)-1].Ranks++
		f.listed[id]++
	}
	f.Hosts = slices.SortedFunc(maps.Values(hosts), func(a, b *Host) int { return cmp.Compare(a.Name, b.Name) })
	f.warnOfMissingRanks(slices.SortedFunc(maps.Keys(f.listed), RankID.Compare))
}

func (f *folder) finishCalls() {
	f.Calls = slices.AppendSeq(make([]*Call, 0, len(f.calls)), maps.Values(f.calls))
	for _, call := range f.Calls {
		call.Path.Add(&call.Counters)
	}
	f.Roots = f.prune(f.roots)
	f.listPaths(f.Roots)
	slices.SortFunc(f.Calls, compareCalls)
	for _, call := range f.Calls {
		if call.file != nil {
			call.file.Calls = append(call.file.Calls, call)
			call.file.parallel = call.file.parallel || call.Path.Layer == profile.LayerMPIIO
		}
		if call.dataset != nil {
			call.dataset.Calls = append(call.dataset.Calls, call)
		}
	}
	for _, file := range f.files {
		if file.Spread.Ranks > 0 {
			file.finish((*Path).IsIO)
			f.Files = append(f.Files, file)
		}
	}
	slices.SortFunc(f.Files, func(a, b *File) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name)) })
	for _, dataset := range f.datasets {
		if slices.ContainsFunc(dataset.Calls, onDataset) {
			dataset.finish((*Path).IsDataTransfer)
			f.Datasets = append(f.Datasets, dataset)
		}
	}
	slices.SortFunc(f.Datasets, func(a, b *Dataset) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.File, b.File), cmp.Compare(a.Name, b.Name))
	})
	f.finishTraffic()
}

// onDataset tells a dataset from a group, of which only attributes are read and written.
func onDataset(call *Call) bool {
	return call.Path.IsDataTransfer() || strings.HasPrefix(call.Path.Family, "H5D")
}

// finishTraffic picks the layer for the job's bytes file by file, as different
// files go through different layers.
func (f *folder) finishTraffic() {
	var unnamed Usage
	for _, call := range f.Calls {
		if call.file == nil {
			unnamed.Calls = append(unnamed.Calls, call)
		}
	}
	unnamed.finish((*Path).IsIO)
	f.Total.Traffic = unnamed.Traffic
	for _, file := range f.Files {
		f.Total.Traffic.add(file.Traffic)
	}
}

func (f *folder) warnOfRows() {
	estimated, untimed := map[string]bool{}, map[string]bool{}
	for _, path := range f.Paths {
		if path.Estimated {
			estimated[path.Name] = true
		}
		if path.Untimed {
			untimed[path.Name] = true
		}
	}
	if f.Estimated = len(estimated) > 0; f.Estimated {
		f.incomplete("the figures for %s are estimated from samples: trace without --max-overhead for exact ones",
			some(slices.Sorted(maps.Keys(estimated))))
	}
	if len(untimed) > 0 {
		f.incomplete("calls of %s were counted but not timed", some(slices.Sorted(maps.Keys(untimed))))
	}
	if f.folded {
		f.warn(profile.Warning{Text: "past " + text.Count(maxCalls) + " combinations of call path, file and object, further names count as " +
			profile.Folded + " in the tables over ranks: totals are exact, and --file or --format csv shows any name"})
	}
}
