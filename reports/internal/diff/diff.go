// Package diff compares two runs by call path, file and finding.
package diff

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
)

// A Diff is what changed from one run to another. Times are nanoseconds, summed over ranks.
type Diff struct {
	// These have no calls, files or datasets.
	Before, After *digest.Digest
	// Total is the outermost I/O calls.
	Total Change
	// Paths and Files have the largest change in time first.
	Paths, Files []Change
	// Stayed holds the findings as the later run has them.
	Came, Went, Stayed []findings.Finding
}

// A Side is a call path or a file in one run. It has no Name in a run that lacks it.
type Side struct {
	Name  []string `json:"-"`
	Calls int64    `json:"calls"`
	Time  int64    `json:"time"`
	Bytes int64    `json:"bytes"`
	// SomeUnknown is true if Bytes leaves out calls of unknown size.
	SomeUnknown bool `json:"someUnknown"`
	Estimated   bool `json:"estimated"`
}

// A Change pairs the two sides of a call path or file.
type Change struct{ Before, After Side }

// Growth is how much longer it took in the later run.
func (c Change) Growth() int64 { return c.After.Time - c.Before.Time }

// Name is that of the later run, if it has one.
func (c Change) Name() []string {
	if c.After.Name == nil {
		return c.Before.Name
	}
	return c.After.Name
}

// A Run is what a comparison needs of a digest. It is small, so that two whole digests are never held at once.
type Run struct {
	totals       *digest.Digest
	total        Side
	paths, files []Side
	findings     []findings.Finding
}

// RunOf returns one side of a comparison.
func RunOf(d *digest.Digest) Run {
	r := Run{d.WithoutNames(), total(d), paths(d), files(d), findings.Find(d)}
	for i := range r.findings {
		r.findings[i].Calls = nil
	}
	return r
}

// Of compares two runs.
func Of(before, after Run) *Diff {
	d := &Diff{
		Before: before.totals, After: after.totals, Total: Change{before.total, after.total},
		Paths: changes(before.paths, after.paths, wholeName),
		Files: changes(before.files, after.files,
			wholeName, lastElements(3), lastElements(2), lastElements(1), withoutNumbers, extension),
	}
	same := func(f findings.Finding) string { return f.ID + f.Title + f.Object }
	alike := func(f findings.Finding) string { return f.ID }
	pairs, went, came := match(before.findings, after.findings, same, alike)
	d.Went, d.Came = went, came
	for _, pair := range pairs {
		d.Stayed = append(d.Stayed, pair[1])
	}
	return d
}

func total(d *digest.Digest) Side {
	sum := Side{
		Time: d.CallTime(), Bytes: d.Total.Read + d.Total.Written, Estimated: d.Estimated,
		SomeUnknown: !d.Total.Exact(),
	}
	// A run that hung has not got faster.
	for open := range d.OutermostInFlight() {
		sum.Time += open.Age
	}
	for _, path := range d.Paths {
		if path.OutermostIO() {
			sum.Calls += path.Calls
		}
	}
	return sum
}

// paths names the calls as the summary does, and adds up those that then read alike.
func paths(d *digest.Digest) []Side {
	var sides []Side
	index := map[string]int{}
	for _, path := range d.Paths {
		key := path.String()
		if _, seen := index[key]; !seen {
			index[key], sides = len(sides), append(sides, Side{Name: labels(path)})
		}
		sum := &sides[index[key]]
		sum.Calls += path.Calls
		sum.Time += path.Time
		sum.Bytes += path.Bytes
		sum.Estimated = sum.Estimated || path.Estimated
		sum.SomeUnknown = sum.SomeUnknown || path.UnknownSizes > 0
	}
	for _, open := range d.InFlight {
		if i, seen := index[open.Path.String()]; seen {
			sides[i].Time += open.Age
		}
	}
	return sides
}

func labels(path *digest.Path) []string {
	if path == nil {
		return nil
	}
	return append(labels(path.Parent), path.Label())
}

func files(d *digest.Digest) []Side {
	var sides []Side
	unfinished := map[string]int64{}
	for open := range d.OutermostInFlight() {
		unfinished[open.File] += open.Age
	}
	for _, file := range d.Files {
		sides = append(sides, Side{
			Name: []string{file.Name}, Calls: file.Reads + file.Writes, Time: file.Time + unfinished[file.Name],
			Bytes: file.Read + file.Written, Estimated: file.Estimated, SomeUnknown: !file.Exact(),
		})
	}
	return sides
}

func changes(before, after []Side, keys ...func(Side) string) []Change {
	pairs, gone, added := match(before, after, keys...)
	var all []Change
	for _, pair := range pairs {
		all = append(all, Change{pair[0], pair[1]})
	}
	for _, s := range gone {
		all = append(all, Change{Before: s})
	}
	for _, s := range added {
		all = append(all, Change{After: s})
	}
	slices.SortFunc(all, func(a, b Change) int {
		return cmp.Or(cmp.Compare(abs(b.Growth()), abs(a.Growth())), slices.Compare(a.Name(), b.Name()))
	})
	return all
}

func wholeName(s Side) string { return strings.Join(s.Name, " > ") }

func abs(n int64) int64 { return max(n, -n) }

// leastGrowth keeps the jitter of a run with almost no I/O from failing a gate.
const leastGrowth = 1e6

// Exceeds reports whether the I/O time grew by more than a percentage.
func (d *Diff) Exceeds(percent float64) bool {
	growth := d.Total.Growth()
	return growth > leastGrowth && 100*float64(growth) > percent*float64(d.Total.Before.Time)
}

// match pairs the items that have a key to themselves in both runs. It tries the
// keys in turn on what is left, and returns what none of them paired.
func match[T any](before, after []T, keys ...func(T) string) (pairs [][2]T, gone, added []T) {
	gone, added = before, after
	for _, key := range keys {
		earlier, later := groupBy(gone, key), groupBy(added, key)
		paired := func(item T) bool { k := key(item); return len(earlier[k]) == 1 && len(later[k]) == 1 }
		for _, item := range added {
			if paired(item) {
				pairs = append(pairs, [2]T{earlier[key(item)][0], item})
			}
		}
		gone, added = slices.DeleteFunc(slices.Clone(gone), paired), slices.DeleteFunc(slices.Clone(added), paired)
	}
	return pairs, gone, added
}

func groupBy[T any](items []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// lastElements matches files that two runs put into different folders.
func lastElements(n int) func(Side) string {
	return func(file Side) string {
		elements := strings.Split(file.Name[0], "/")
		return strings.Join(elements[max(len(elements)-n, 0):], "/")
	}
}

var number = regexp.MustCompile(`[0-9]+`)

// withoutNumbers matches names that hold a date or a job's number.
func withoutNumbers(file Side) string { return number.ReplaceAllString(path.Base(file.Name[0]), "0") }

func extension(file Side) string { return path.Ext(file.Name[0]) }
