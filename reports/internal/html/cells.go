package html

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
)

// none is the index of a group, path or place that the page does not have.
const none = -1

// limits keep the page's size bounded at any size of job.
type limits struct {
	// names bounds the files and datasets with full detail, and extras those with only their totals.
	names, extras, cells int
	// Ranks are split into more than someGroups only if that adds at most spareCells.
	groups, someGroups, spareCells int
}

var defaultLimits = limits{
	names: 150_000, extras: 250_000, cells: 500_000, groups: 16_384, someGroups: 256, spareCells: 100_000,
}

// Names are dropped before ranks are joined into fewer than leastGroups.
const leastGroups = 8

// maxFindings is the number of bits that a script can use for a set of findings.
const maxFindings = 31

// A cellKey is all that a reader can choose calls by.
type cellKey struct {
	group, path, place int32
	findings           uint32
}

// A cell adds up the rows with one key.
type cell struct {
	cellKey
	calls, errors, time, self, longest, bytes, unknownSizes, first, last int64
	estimated                                                            bool
	onFile, onDataset                                                    *usage
	histograms                                                           *histograms
	// causes is nil where the layer tells what the self time went to.
	causes *digest.Breakdown
}

type usage struct {
	time int64
	digest.Traffic
}

type histograms struct {
	sizes     [len(profile.SizeBounds) + 1]int64
	latencies [len(profile.LatencyBounds) + 1]int64
}

// A grid says which cell each row of a profile belongs to.
type grid struct {
	*digest.Digest
	calls   *callTree
	names   *nameTree
	blamed  map[operation]uint32
	groups  []rankRange
	groupOf map[*digest.Rank]int
	most    limits
	extras  extras
}

// An operation is an I/O call of the program's own on one file and object, with all the calls inside it.
type operation struct {
	caller       *digest.Path
	file, object string
}

// newGrid keeps as much detail as the limits allow.
func newGrid(d *digest.Digest, found []findings.Finding, most limits) *grid {
	g := &grid{Digest: d, calls: newCallTree(d), names: newNameTree(d), blamed: map[operation]uint32{}, most: most}
	g.extras.byKey = map[extraKey]*extra{}
	for i, finding := range found {
		for _, call := range finding.Calls {
			g.blamed[operation{call.Path.Caller(), call.File, call.Object}] |= 1 << i
		}
	}
	var sharers []int
	for names := min(g.names.size, most.names); ; names = names * 3 / 4 {
		g.names.keep(names)
		if sharers = g.sharers(); cellsFor(sharers, leastGroups) <= most.cells || names == 0 {
			break
		}
	}
	groups := min(len(d.Ranks), most.groups)
	for groups > most.someGroups && cellsFor(sharers, groups) > cellsFor(sharers, most.someGroups)+most.spareCells {
		groups = max(groups/2, most.someGroups)
	}
	for groups > leastGroups && cellsFor(sharers, groups) > most.cells {
		groups = max(groups/2, leastGroups)
	}
	var alone []*digest.Rank
	if groups < len(d.Ranks) {
		alone = notableRanks(d)
		alone = alone[:min(len(alone), groups/4)]
	}
	g.groups, g.groupOf = splitRanks(d, max(groups-2*len(alone), 1), alone)
	return g
}

// sharers bounds, for each key without its group, the number of ranks that have rows for it.
func (g *grid) sharers() []int {
	index, counts := map[cellKey]int{}, []int{}
	count := func(key cellKey, ranks int) {
		if _, seen := index[key]; !seen {
			index[key], counts = len(counts), append(counts, 0)
		}
		counts[index[key]] += ranks
	}
	for _, call := range g.Calls {
		count(g.keyOf(call, 0), call.Spread.Ranks)
	}
	for _, call := range g.Outside.Calls {
		count(g.keyOf(call, none), 1)
	}
	return counts
}

func cellsFor(sharers []int, groups int) (cells int) {
	for _, ranks := range sharers {
		cells += min(ranks, groups)
	}
	return cells
}

// keyOf counts a process that is no rank, whose group is none, for its files alone.
func (g *grid) keyOf(call *digest.Call, group int) cellKey {
	key := cellKey{group: int32(group), path: none, place: int32(g.names.placeOf(call))}
	if caller := call.Path.Caller(); group != none {
		key.path = int32(g.calls.indexOf(call.Path))
		key.findings = g.blamed[operation{caller, call.File, call.Object}] | g.blamed[operation{caller, call.File, ""}]
	}
	return key
}

// fill reads the profile's rows into cells.
func (g *grid) fill(p profile.Profile) ([]*cell, error) {
	var cells []*cell
	byKey := map[cellKey]*cell{}
	err := g.EachRow(p, func(row *digest.Row) {
		group := none
		if row.Rank != nil {
			group = g.groupOf[row.Rank]
		}
		key := g.keyOf(row.Call, group)
		c := byKey[key]
		if c == nil {
			c = &cell{cellKey: key}
			byKey[key], cells = c, append(cells, c)
		}
		c.add(row, key.place != none && g.names.places[key.place].Kind == datasetKind)
		g.addExtras(row, key)
	})
	g.extras.byKey = nil
	// Cells of one path are alike, and compress better side by side.
	slices.SortFunc(cells, func(a, b *cell) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.place, b.place), cmp.Compare(a.group, b.group),
			cmp.Compare(a.findings, b.findings))
	})
	return cells, err
}

func (c *cell) add(row *digest.Row, onDataset bool) {
	c.calls += row.Calls
	c.errors += row.Errors
	c.time += row.Time
	c.self += row.SelfTime
	c.longest = max(c.longest, row.Slowest)
	c.bytes += row.Bytes
	c.unknownSizes += row.UnknownSizes
	c.estimated = c.estimated || row.Estimated
	// Untimed calls have no moments.
	if row.Last != 0 && (c.last == 0 || row.First < c.first) {
		c.first = row.First
	}
	c.last = max(c.last, row.Last)
	c.onFile = c.onFile.plus(row.Call.OnFile(&row.Counters))
	if onDataset {
		c.onDataset = c.onDataset.plus(row.Call.OnDataset(&row.Counters))
	}
	if b := row.Breakdown(); b.Total() > b.Kernel+b.Other {
		c.causes = cmp.Or(c.causes, &digest.Breakdown{})
		c.causes.Add(b)
	}
	if inHistograms(row.Call.Path) {
		c.histograms = cmp.Or(c.histograms, &histograms{})
		for slot := range row.Sizes {
			c.histograms.sizes[slot] += row.Sizes[slot]
			c.histograms.latencies[slot] += row.Latencies[slot]
		}
	}
}

// plus leaves a usage nil until there is something to add.
func (u *usage) plus(time int64, moved digest.Traffic) *usage {
	if time == 0 && moved == (digest.Traffic{}) {
		return u
	}
	if u == nil {
		u = &usage{}
	}
	u.time += time
	u.Add(moved)
	return u
}

func (u *usage) packed() []int64 {
	if u == nil {
		return nil
	}
	return []int64{u.time, u.Reads, u.Writes, u.Read, u.Written, u.UnknownReads, u.UnknownWrites}
}

// MarshalJSON gives a PackedCell.
func (c *cell) MarshalJSON() ([]byte, error) {
	var slots [][]int64
	if c.histograms != nil {
		slots = [][]int64{c.histograms.sizes[:], c.histograms.latencies[:]}
	}
	var causes []int64
	if b := c.causes; b != nil {
		causes = []int64{b.Locks, b.Ranks, b.Filters, b.Conversion, b.Selections, b.Formatting}
	}
	return json.Marshal([]any{
		c.group, c.path, c.place, c.findings, c.calls, c.errors, c.time, c.self, c.longest, c.bytes, c.unknownSizes,
		c.first, c.last, c.estimated, c.onFile.packed(), c.onDataset.packed(), slots, causes,
	})
}

// writeList writes a member of a JSON object one item at a time, so that its text is never held whole.
func writeList[T json.Marshaler](w io.Writer, key string, items []T) error {
	_, err := fmt.Fprintf(w, ",%q:[", key)
	for i := 0; i < len(items) && err == nil; i++ {
		var item []byte
		if item, err = items[i].MarshalJSON(); err == nil && i < len(items)-1 {
			item = append(item, ',')
		}
		if err == nil {
			_, err = w.Write(item)
		}
	}
	if err == nil {
		_, err = io.WriteString(w, "]")
	}
	return err
}
