package digest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
	"iotrace/reports/traffic"
)

func (b *builder) finish() *Digest {
	for _, rank := range slices.SortedFunc(maps.Keys(b.pending), func(x, y *Rank) int {
		return b.order.compare(x.RankID, y.RankID)
	}) {
		b.endRank(rank, b.pending[rank])
	}
	b.names.sealed, b.names.counted = true, nil
	b.finishCalls()
	b.finishRanks()
	b.Timeline.keepBandsOf(b.Ranks)
	b.findWaits()
	b.bookWaits()
	b.finishMessages()
	slices.SortStableFunc(b.InFlight, func(x, y InFlight) int {
		return cmp.Or(b.order.compare(x.Rank.RankID, y.Rank.RankID), cmp.Compare(x.PID, y.PID),
			cmp.Compare(x.TID, y.TID))
	})
	b.warnOfRows()
	order := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(b.Warnings, func(x, y profile.Warning) int {
		return order[x.Incomplete] - order[y.Incomplete]
	})
	b.Complete = len(b.Warnings) == 0 || !b.Warnings[0].Incomplete
	// A copy lets the builder's maps be collected.
	d := b.Digest
	return &d
}

func (b *builder) finishRanks() {
	for _, u := range b.unsettled {
		u.rank.Add(u.file.rule.Share(u.kind, u.amount))
	}
	seesBytes := slices.ContainsFunc(profile.IOLayers[:], b.Traced)
	hosts := map[string]*Host{}
	for _, id := range slices.SortedFunc(maps.Keys(b.ranks), b.order.compare) {
		rank := b.ranks[id]
		if rank.finish(); !seesBytes {
			rank.UnknownReads, rank.UnknownWrites = 1, 1
		}
		b.Ranks = append(b.Ranks, rank)
		b.Total.add(rank.Split)
		if hosts[rank.Host] == nil {
			hosts[rank.Host] = &Host{Name: rank.Host}
		}
		host := hosts[rank.Host]
		host.Ranks = append(host.Ranks, rank)
		host.add(rank.Split)
		if len(b.Jobs) == 0 || b.Jobs[len(b.Jobs)-1].ID != id.Job {
			b.Jobs = append(b.Jobs, Job{ID: id.Job, Size: b.sizes[id.Job], Program: rank.Program})
		}
		job := &b.Jobs[len(b.Jobs)-1]
		job.Ranks++
		job.add(rank.Split)
		b.listed[id]++
	}
	b.Hosts = slices.SortedFunc(maps.Values(hosts), func(x, y *Host) int { return cmp.Compare(x.Name, y.Name) })
	b.warnOfMissingRanks(slices.SortedFunc(maps.Keys(b.listed), b.order.compare))
}

func (b *builder) finishCalls() {
	calls := b.names.made
	for _, call := range calls {
		if !call.Outside {
			call.Path.Add(&call.Counters)
		}
	}
	b.Roots = prune(slices.Clone(b.names.roots))
	b.listPaths(b.Roots)
	b.names.sortCalls()
	b.names.made = nil
	for _, call := range calls {
		call.file.Calls = append(call.file.Calls, call)
		call.file.parallel = call.file.parallel || call.Path.Layer == profile.LayerMPIIO
		if call.dataset != nil {
			call.dataset.Calls = append(call.dataset.Calls, call)
		}
	}
	b.finishFiles()
	b.finishDatasets()
	for _, call := range calls {
		if call.Outside {
			_, moved := call.OnFile(&call.Counters)
			b.Outside.Calls = append(b.Outside.Calls, call)
			b.Outside.Add(moved)
		}
	}
	b.Calls = slices.DeleteFunc(calls, func(call *Call) bool { return call.Outside })
	b.Outside.Programs = slices.SortedFunc(maps.Keys(b.outsideTime), func(x, y string) int {
		return cmp.Or(cmp.Compare(b.outsideTime[y], b.outsideTime[x]), cmp.Compare(x, y))
	})
}

func (b *builder) finishFiles() {
	// Only the whole run tells whose bytes a rank moved. But a selection of layers asks for their own view.
	followsWhole := b.Whole != nil &&
		(len(b.Layers) == len(b.Whole.Layers) || b.Traced(profile.LayerPOSIX) && b.Traced(profile.LayerMPIIO))
	for _, file := range b.names.files {
		count := file.rule.Moved
		if followsWhole {
			if whole := b.Whole.names.files[file.Name]; whole != nil && whole.rule != file.rule {
				file.rule, count = whole.rule, whole.rule.Share
			}
		}
		for _, call := range file.Calls {
			file.Add(count(call.Path.kind, traffic.AmountOf(&call.Row)))
		}
		file.finishPatterns(func(*Path) bool { return true })
		if file.finish(); file.Name != "" && slices.ContainsFunc(file.Calls, isIO) {
			b.Files = append(b.Files, file)
		}
	}
	slices.SortFunc(b.Files, compareFiles)
}

func isIO(call *Call) bool { return call.Path.IsIO() }

func (b *builder) finishDatasets() {
	for _, dataset := range b.names.datasets {
		if slices.ContainsFunc(dataset.Calls, onDataset) {
			dataset.finish()
			b.Datasets = append(b.Datasets, dataset)
		}
	}
	slices.SortFunc(b.Datasets, func(x, y *Dataset) int {
		return cmp.Or(cmp.Compare(y.Time, x.Time), cmp.Compare(x.File, y.File), cmp.Compare(x.Name, y.Name))
	})
}

// onDataset tells a dataset from a group, of which only attributes are read and written.
func onDataset(call *Call) bool {
	return call.Path.isData || strings.HasPrefix(call.Path.Family, "H5D")
}

func (b *builder) warnOfRows() {
	estimated, untimed := map[string]bool{}, map[string]bool{}
	for _, path := range b.Paths {
		// Page faults have a warning of their own.
		if b.Estimated = b.Estimated || path.Estimated; path.Estimated && path.IsCall() {
			estimated[path.Name] = true
		}
		if path.Untimed {
			untimed[path.Name] = true
		}
	}
	if len(estimated) > 0 {
		b.incomplete("the figures for %s are estimated from samples: trace without --max-overhead for exact ones",
			some(slices.Sorted(maps.Keys(estimated))))
	}
	if len(untimed) > 0 {
		b.incomplete("calls of %s were counted but not timed", some(slices.Sorted(maps.Keys(untimed))))
	}
	if b.names.full {
		b.warn(profile.Warning{Text: "the run has over " + text.Count(b.names.limit) + " pairs of a call path and " +
			"a file or dataset, so the tables show the quicker ones together as " + profile.Folded +
			"; the totals are exact, and --file or --format csv shows any name"})
	}
}
