// Package diff compares two runs by call path, file and finding.
package diff

import (
	"cmp"
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
)

// A Diff is what changed from one run to another. Times are nanoseconds, summed over ranks.
type Diff struct {
	before, after *digest.Digest
	// total is the outermost I/O calls.
	total change
	// paths and files have the largest change in time first.
	paths, files []change
	// stayed holds the findings as the later run has them.
	came, went, stayed []findings.Finding
}

type figures struct {
	calls, time, bytes int64
	estimated          bool
}

// A side is a call path or a file in one run. It has no name in a run that lacks it.
type side struct {
	name []string
	figures
}

type change struct{ before, after side }

func (c change) growth() int64 { return c.after.time - c.before.time }

func (c change) name() []string {
	if c.after.name == nil {
		return c.before.name
	}
	return c.after.name
}

// Of compares two runs.
func Of(before, after *digest.Digest) *Diff {
	d := &Diff{
		before: before, after: after, total: change{total(before), total(after)},
		paths: changes(paths(before), paths(after), wholeName),
		files: changes(files(before), files(after), wholeName, lastElements(3), lastElements(2), lastElements(1), withoutNumbers, extension),
	}
	same := func(f findings.Finding) string { return f.ID + f.Title + f.Object }
	alike := func(f findings.Finding) string { return f.ID }
	pairs, went, came := match(findings.Find(before), findings.Find(after), same, alike)
	d.went, d.came = went, came
	for _, pair := range pairs {
		d.stayed = append(d.stayed, pair[1])
	}
	return d
}

func total(d *digest.Digest) side {
	sum := figures{bytes: d.Total.Read + d.Total.Written, estimated: d.Estimated}
	for _, path := range d.Paths {
		if path.OutermostIO() {
			sum.calls += path.Calls
			sum.time += path.Weight()
		}
	}
	return side{figures: sum}
}

// paths adds up those that are spelled alike, as H5Idec_ref is for a file and a dataset.
func paths(d *digest.Digest) []side {
	var sides []side
	index := map[string]int{}
	for _, path := range d.Paths {
		key := path.String()
		if _, seen := index[key]; !seen {
			index[key], sides = len(sides), append(sides, side{name: path.Names()})
		}
		sum := &sides[index[key]]
		sum.calls += path.Calls
		sum.time += path.Time
		sum.bytes += path.Bytes
		sum.estimated = sum.estimated || path.Estimated
	}
	return sides
}

func files(d *digest.Digest) []side {
	var sides []side
	for _, file := range d.Files {
		sides = append(sides, side{[]string{file.Name}, figures{file.Reads + file.Writes, file.Time, file.Read + file.Written, file.Estimated}})
	}
	return sides
}

func changes(before, after []side, keys ...func(side) string) []change {
	pairs, gone, added := match(before, after, keys...)
	var all []change
	for _, pair := range pairs {
		all = append(all, change{pair[0], pair[1]})
	}
	for _, s := range gone {
		all = append(all, change{before: s})
	}
	for _, s := range added {
		all = append(all, change{after: s})
	}
	slices.SortFunc(all, func(a, b change) int {
		return cmp.Or(cmp.Compare(abs(b.growth()), abs(a.growth())), slices.Compare(a.name(), b.name()))
	})
	return all
}

func wholeName(s side) string { return strings.Join(s.name, " > ") }

func abs(n int64) int64 { return max(n, -n) }

// leastGrowth keeps the jitter of a run with almost no I/O from failing a gate.
const leastGrowth = 1e6

// Exceeds reports whether the I/O time grew by more than a percentage.
func (d *Diff) Exceeds(percent float64) bool {
	growth := d.total.growth()
	return growth > leastGrowth && 100*float64(growth) > percent*float64(d.total.before.time)
}
