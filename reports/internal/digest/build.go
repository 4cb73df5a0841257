package digest

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

// A builder is a Digest in the making. It takes in one rank after another.
type builder struct {
	Digest
	pendingSends
	warned map[string]int
	sizes  map[string]int
	// listed counts the parts whose header lists a rank.
	listed map[RankID]int
	ranks  map[RankID]*Rank
	// shares belongs to the current rank. A rank in several parts keeps its shares in pending until all parts are read.
	shares  []share
	pending map[*Rank][]share
	// rankPaths and rankUses are those that the current rank has time in.
	rankPaths []*Path
	rankUses  []use
	// unsettled holds the transfers that count for their rank only once all calls on their file are known.
	// rankUnsettled finds the current rank's among them.
	unsettled     []unsettled
	rankUnsettled map[transfers]int
	// outsideTime is the I/O time of each program that is no rank.
	outsideTime map[string]int64
}

// A share is one rank's part in a Call.
type share struct {
	call           *Call
	amount         traffic.Amount
	time, startSum int64
	// span holds the calls if their process has no intervals of its own, and is otherwise zero.
	span profile.Span
	// started is true if the starts of the calls were added up.
	started bool
}

// A use is one rank's part in a Usage.
type use struct {
	usage *Usage
	time  int64
	span  profile.Span
}

type transfers struct {
	file *File
	kind traffic.Kind
}

type unsettled struct {
	transfers
	rank   *Rank
	amount traffic.Amount
}

func newBuilder(headers []profile.Header) *builder {
	b := &builder{
		pendingSends: pendingSends{slots: map[[2]int64]int64{}}, warned: map[string]int{}, sizes: map[string]int{},
		ranks: map[RankID]*Rank{}, pending: map[*Rank][]share{}, rankUnsettled: map[transfers]int{},
		outsideTime: map[string]int64{},
	}
	b.order, b.listed = newJobOrder(headers), b.readHeaders(headers)
	b.MeasuresLibraryWork = !slices.ContainsFunc(headers, func(h profile.Header) bool {
		return h.Revision < 2 || h.Engine != "inprocess"
	})
	b.names = newNames(b.Layers, len(b.listed))
	b.Timeline = newTimeline(slices.SortedFunc(maps.Keys(b.listed), b.order.compare), b.Duration)
	b.Timeline.order = b.order
	return b
}

func (b *builder) addPart(part *profile.Part) {
	t := b.names.resolve(part, Shift(&part.Header, b.Start))
	b.resolver.Add(part)
	byRank, shells := map[RankID][]*profile.Process{}, map[int][]*profile.Process{}
	for i := range part.Processes {
		if process := &part.Processes[i]; process.Rank == profile.NoRank {
			b.addRows(nil, process, t)
			b.endRank(nil, b.takeShares())
			if process.ScriptOf != 0 {
				shells[process.ScriptOf] = append(shells[process.ScriptOf], process)
			}
		} else {
			id := RankID{process.Job, process.Rank}
			byRank[id] = append(byRank[id], process)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(byRank), b.order.compare) {
		b.addRank(id, byRank[id], shells, t)
	}
	b.names.describe(part)
}

// addRank takes the shells of the part's scripts by their ScriptOf.
func (b *builder) addRank(id RankID, processes []*profile.Process, shells map[int][]*profile.Process, t *tables) {
	rank := b.ranks[id]
	if rank == nil {
		rank = &Rank{RankID: id}
		b.ranks[id] = rank
	}
	if !rank.living {
		rank.Host, rank.Engine = t.part.Host, EngineOf(&t.part.Header)
	}
	slices.SortStableFunc(processes, func(x, y *profile.Process) int { return cmp.Compare(x.Start, y.Start) })
	rank.addLifetimes(processes, t.shift)
	rank.addThreads(processes, t)
	for _, earlier := range b.pending[rank] {
		b.addShare(earlier)
	}
	for _, process := range processes {
		rank.addShells(shells[process.PID], t.shift)
		delete(shells, process.PID)
		b.addRows(rank, process, t)
		b.addSites(process, t)
		b.addInFlight(rank, process, t)
		b.Timeline.add(id, process, t.shift)
		b.addSends(rank, process, t.part.MessageSlotBytes, t.shift)
	}
	if b.listed[id] > 1 {
		b.pending[rank] = slices.Clone(b.takeShares())
		return
	}
	b.endRank(rank, b.takeShares())
	if rank.living {
		rank.settle()
	}
}

// addRows takes in a process's calls. The rank is nil for a process that is none.
func (b *builder) addRows(rank *Rank, process *profile.Process, t *tables) {
	var counters Counters
	recorded := hasIntervals(t.part, process)
	place := -1
	if t.hasCollectives {
		for row := range process.AllRows() {
			if t.paths[row.Path].kind.IsCollective() {
				t.files[row.File].hasCollectives = true
			}
		}
	}
	for row := range process.AllRows() {
		if place++; row.Calls == 0 {
			continue
		}
		call := b.names.callAt(t, place, row, rank == nil)
		counters.load(t.part, row, t.shift)
		call.Add(&counters)
		switch path := call.Path; {
		case rank == nil && path.OutermostIO():
			b.Outside.Time += row.Time
			b.outsideTime[process.Program] += row.Time
		case rank != nil && path.Parent == nil && path.Layer == profile.LayerRegion && !process.Helper:
			run := rank.Run()
			rank.Regions += max(min(row.Time, min(counters.Last, run.End)-max(counters.First, run.Start)), 0)
		}
		s := share{
			call: call, amount: traffic.AmountOf(row), time: row.Time, startSum: counters.StartSum,
			started: row.StartSum != 0 && call.Path.Layer != profile.LayerPOSIX,
		}
		if !recorded {
			s.span = profile.Span{Start: counters.First, End: counters.Last}
		}
		call.file.rule.See(call.Path.kind, s.amount)
		b.addShare(s)
	}
	if recorded {
		b.addUses(process, t)
	}
	b.names.addPatterns(process, t)
	b.names.addPlacements(process, t)
}

func (b *builder) addUses(process *profile.Process, t *tables) {
	for _, use := range process.Uses {
		file := t.files[use.File]
		if use.Object == 0 {
			file.intervals.Add(use.Busy.Shifted(t.shift))
		} else if dataset := b.names.datasetOf(file, t.objects[use.Object]); dataset != nil {
			dataset.intervals.Add(use.Busy.Shifted(t.shift))
		}
	}
}

func (b *builder) addInFlight(rank *Rank, process *profile.Process, t *tables) {
	innermost := map[int]int{}
	for i, open := range process.InFlight {
		innermost[open.TID] = i
	}
	for i, open := range process.InFlight {
		b.InFlight = append(b.InFlight, InFlight{
			Rank: rank, PID: process.PID, TID: open.TID,
			Path: t.paths[open.Path], File: t.files[open.File].Name, Object: t.objects[open.Object].name,
			Start: open.Start + t.shift, Age: process.End - open.Start, Innermost: innermost[open.TID] == i,
			Site: Site(open.Site),
		})
	}
}

func (b *builder) addShare(s share) {
	if s.call.share == 0 {
		b.shares = append(b.shares, s)
		s.call.share = int32(len(b.shares))
		return
	}
	sum := &b.shares[s.call.share-1]
	sum.amount.Add(s.amount)
	sum.time += s.time
	sum.startSum += s.startSum
	sum.span, sum.started = joined(sum.span, s.span), sum.started && s.started
}

// joined is the span that holds both, where a zero one stands for none.
func joined(a, b profile.Span) profile.Span {
	if a == (profile.Span{}) || b == (profile.Span{}) {
		return cmp.Or(a, b)
	}
	return profile.Span{Start: min(a.Start, b.Start), End: max(a.End, b.End)}
}

// takeShares makes way for the next rank. The result is valid until a share is added.
func (b *builder) takeShares() []share {
	shares := b.shares
	for i := range shares {
		shares[i].call.share = 0
	}
	b.shares = b.shares[:0]
	return shares
}

// endRank enters a rank's shares into every spread. The rank is nil for a process that is none.
func (b *builder) endRank(rank *Rank, shares []share) {
	for i := range shares {
		s := &shares[i]
		if call := s.call; call.Path.IsIO() {
			if call.inFile = call.file.encloses(call.Path); !call.inFile {
				b.use(&call.file.Usage, s)
			}
			if call.inDataset = call.dataset == nil || call.dataset.encloses(call.Path); !call.inDataset {
				b.use(&call.dataset.Usage, s)
			}
		}
		if rank != nil {
			b.addToRank(rank, s)
		}
	}
	for _, path := range b.rankPaths {
		path.Spread.Add(rank, path.rankTime)
		path.rankTime, path.rankSeen = 0, false
	}
	for _, u := range b.rankUses {
		u.usage.Time, u.usage.current = u.usage.Time+u.time, 0
		if u.usage.intervals.addEvenly(u.span, u.time); rank == nil {
			continue
		}
		// Rows do not tell how far the calls of several threads overlapped.
		if u.usage.Spread.Add(rank, u.time); rank.overlaps && u.span != (profile.Span{}) {
			u.usage.intervals.doubt += min(u.time, u.span.End-u.span.Start) / 2
		}
	}
	b.rankPaths, b.rankUses = b.rankPaths[:0], b.rankUses[:0]
	clear(b.rankUnsettled)
}

func (b *builder) use(usage *Usage, s *share) {
	if usage.current == 0 {
		b.rankUses = append(b.rankUses, use{usage: usage})
		usage.current = int32(len(b.rankUses))
	}
	u := &b.rankUses[usage.current-1]
	u.time, u.span = u.time+s.time, joined(u.span, s.span)
}

func (b *builder) addToRank(rank *Rank, s *share) {
	call, path := s.call, s.call.Path
	call.Spread.Add(rank, s.time)
	if !path.rankSeen {
		path.rankSeen, b.rankPaths = true, append(b.rankPaths, path)
	}
	if path.rankTime += s.time; !path.IsIO() {
		return
	}
	if path.independent {
		rank.Independent += s.time
	}
	if s.started && call.arrivals == nil {
		call.arrivals = &arrivals{}
	}
	if call.arrivals != nil {
		call.arrivals.add(rank, s)
	}
	if path.kind.Settled(call.file.hasCollectives) {
		rank.Add(call.file.rule.Share(path.kind, s.amount))
		return
	}
	// A path's calls are mostly on the same file as its last ones, which spares the map.
	key, i := transfers{call.file, path.kind}, path.unsettled
	if i >= len(b.unsettled) || b.unsettled[i].rank != rank || b.unsettled[i].transfers != key {
		var seen bool
		if i, seen = b.rankUnsettled[key]; !seen {
			i, b.unsettled = len(b.unsettled), append(b.unsettled, unsettled{transfers: key, rank: rank})
		}
		b.rankUnsettled[key], path.unsettled = i, i
	}
	b.unsettled[i].amount.Add(s.amount)
}
