package digest

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
)

// A folder is a Digest in the making.
type folder struct {
	Digest
	names
	mail
	warned map[string]int
	sizes  map[string]int
	// listed counts the parts whose header lists a rank.
	listed map[RankID]int
	ranks  map[RankID]*Rank
	// shares belongs to the current rank. A rank in several parts keeps its
	// shares in pending until all parts are read.
	shares  []share
	pending map[*Rank][]share
	// rankPaths and rankUsages are those that the current rank has time in.
	rankPaths  []*Path
	rankUsages []*Usage
}

// A share is one rank's part in a Call.
type share struct {
	call                             *Call
	calls, time, bytes, unknownSizes int64
	startSum                         int64
	// started is true if the starts of the calls were added up.
	started bool
}

func newFolder(headers []profile.Header) *folder {
	f := &folder{
		names: newNames(), mail: mail{slots: map[[2]int64]int64{}}, warned: map[string]int{}, sizes: map[string]int{},
		ranks: map[RankID]*Rank{}, pending: map[*Rank][]share{},
	}
	f.listed = f.readHeaders(headers)
	f.Timeline = newTimeline(slices.SortedFunc(maps.Keys(f.listed), RankID.Compare), f.Duration)
	return f
}

func (f *folder) addPart(part *profile.Part) {
	t := f.resolve(part)
	t.shift = Shift(&part.Header, f.Start)
	f.resolver.Add(part)
	byRank := map[RankID][]*profile.Process{}
	for i := range part.Processes {
		if process := &part.Processes[i]; process.Rank != profile.NoRank {
			id := RankID{process.Job, process.Rank}
			byRank[id] = append(byRank[id], process)
		}
	}
	for id, processes := range byRank {
		rank := f.ranks[id]
		if rank == nil {
			rank = &Rank{RankID: id}
			f.ranks[id] = rank
		}
		if !rank.living {
			rank.Host = part.Host
		}
		slices.SortStableFunc(processes, func(a, b *profile.Process) int { return cmp.Compare(a.Start, b.Start) })
		rank.addLifetimes(processes, t.shift)
		rank.addThreads(processes, t)
		for _, earlier := range f.pending[rank] {
			f.addShare(earlier)
		}
		for _, process := range processes {
			f.addProcess(rank, process, t)
			f.addSends(rank, process, part.MessageSlotBytes, t.shift)
		}
		for _, s := range f.shares {
			s.call.share = 0
		}
		if f.listed[id] > 1 {
			f.pending[rank] = slices.Clone(f.shares)
		} else {
			f.endRank(rank, f.shares)
		}
		f.shares = f.shares[:0]
	}
}

func (f *folder) addProcess(rank *Rank, process *profile.Process, t *tables) {
	f.shares = slices.Grow(f.shares, len(process.Rows))
	for i := range process.Rows {
		row := &process.Rows[i]
		if row.Calls == 0 {
			continue
		}
		call := f.call(t, row)
		counters := CountersOf(row, t.shift)
		call.Add(&counters)
		if call.Path.Parent == nil && call.Path.Layer == profile.LayerRegion && !process.Helper {
			run := rank.Run()
			rank.Regions += max(min(row.Time, min(counters.Last, run.End)-max(counters.First, run.Start)), 0)
		}
		f.addShare(share{
			call: call, calls: row.Calls, time: row.Time, bytes: row.Bytes, unknownSizes: row.UnknownSizes,
			startSum: row.StartSum + row.Calls*t.shift,
			started:  row.StartSum != 0 && call.Path.Layer != profile.LayerPOSIX,
		})
	}
	for i, open := range process.InFlight {
		f.InFlight = append(f.InFlight, InFlight{
			Rank: rank, PID: process.PID, TID: open.TID,
			Path: t.paths[open.Path], File: t.files[open.File].Name, Object: t.objects[open.Object].name,
			Start: open.Start + t.shift, Age: process.End - open.Start,
			Innermost: !slices.ContainsFunc(process.InFlight[i+1:], func(inner profile.OpenCall) bool { return inner.TID == open.TID }),
		})
	}
	f.Timeline.add(rank.RankID, process, t.shift)
}

func (f *folder) addShare(s share) {
	if s.call.share == 0 {
		f.shares = append(f.shares, s)
		s.call.share = len(f.shares)
		return
	}
	sum := &f.shares[s.call.share-1]
	sum.calls += s.calls
	sum.time += s.time
	sum.bytes += s.bytes
	sum.unknownSizes += s.unknownSizes
	sum.startSum += s.startSum
	sum.started = sum.started && s.started
}

// endRank enters a rank's shares into every spread.
func (f *folder) endRank(rank *Rank, shares []share) {
	var layers layered
	for i := range shares {
		s := &shares[i]
		call, path := s.call, s.call.Path
		call.Spread.Add(rank, s.time)
		if !path.rankSeen {
			path.rankSeen, f.rankPaths = true, append(f.rankPaths, path)
		}
		path.rankTime += s.time
		if !path.IsIO() {
			continue
		}
		layers[path.layer].addCalls(path, s.calls, s.bytes, s.unknownSizes)
		if path.independent {
			rank.Independent += s.time
		}
		if call.file != nil {
			f.use(&call.file.Usage, s)
		}
		if call.dataset != nil {
			f.use(&call.dataset.Usage, s)
		}
		if s.started && call.arrivals == nil {
			call.arrivals = &arrivals{}
		}
		if call.arrivals != nil {
			call.arrivals.add(rank, s)
		}
	}
	for _, path := range f.rankPaths {
		path.Spread.Add(rank, path.rankTime)
		path.rankTime, path.rankSeen = 0, false
	}
	for _, usage := range f.rankUsages {
		usage.endRank(rank)
	}
	f.rankPaths, f.rankUsages = f.rankPaths[:0], f.rankUsages[:0]
	if rank.Traffic = layers[posix]; !f.Traced(profile.LayerPOSIX) {
		rank.Traffic = layers.once()
	}
}

func (f *folder) use(usage *Usage, s *share) {
	if !usage.rankSeen {
		usage.rankSeen, f.rankUsages = true, append(f.rankUsages, usage)
	}
	usage.rankTime.add(s.call.Path, s.time)
}
