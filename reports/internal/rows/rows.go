// Package rows streams a profile's per-process rows with their names resolved,
// in an order that does not depend on how the tracer stored them.
package rows

import (
	"cmp"
	"iter"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A Process is one of a part. Shift turns its moments into moments of the run.
type Process struct {
	*profile.Process
	Host  string
	Shift int64

	tables *tables
}

// A Row has names in valid UTF-8, and moments since the start of the run.
type Row struct {
	Path     []string
	Function profile.Function
	File     profile.File
	Object   string
	digest.Counters
	// selects is true for the transfers of a dataset's values, in a part that records what they selected.
	selects bool
}

type tables struct {
	part      *profile.Part
	paths     [][]string
	functions []profile.Function
	files     []profile.File
	objects   []string
}

// Processes yields each part's processes by job and rank, with launchers last.
func Processes(p profile.Profile) iter.Seq2[Process, error] {
	return func(yield func(Process, error) bool) {
		origin := digest.Origin(p.Headers())
		for part, err := range p.Parts() {
			if err != nil {
				yield(Process{}, err)
				return
			}
			t := resolve(part)
			processes := make([]Process, len(part.Processes))
			for i := range processes {
				processes[i] = Process{&part.Processes[i], text.Valid(part.Host), digest.Shift(&part.Header, origin), t}
			}
			slices.SortStableFunc(processes, compare)
			for _, process := range processes {
				if !yield(process, nil) {
					return
				}
			}
		}
	}
}

func compare(a, b Process) int {
	if (a.Rank == profile.NoRank) != (b.Rank == profile.NoRank) {
		return cmp.Compare(b.Rank, a.Rank)
	}
	return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Start, b.Start),
		cmp.Compare(a.PID, b.PID))
}

func resolve(part *profile.Part) *tables {
	t := &tables{part: part}
	for _, path := range part.Paths {
		var outer []string
		if path.Parent != profile.NoPath {
			outer = slices.Clip(t.paths[path.Parent])
		}
		function := part.Functions[path.Function]
		function.Family = text.Valid(function.Family)
		t.paths, t.functions = append(t.paths, append(outer, text.Valid(function.Name))), append(t.functions, function)
	}
	for _, file := range part.Files {
		file.Name, file.Mount, file.FSType = text.Valid(file.Name), text.Valid(file.Mount), text.Valid(file.FSType)
		t.files = append(t.files, file)
	}
	for _, object := range part.Objects {
		t.objects = append(t.objects, text.Valid(object))
	}
	return t
}

// Calls yields the rows that have calls, by path, file and object. The packed rows of a very large process follow
// as they are stored, since sorting them would take seven times their memory.
func (p Process) Calls() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		t := p.tables
		sorted := make([]*profile.Row, len(p.Rows))
		for i := range p.Rows {
			sorted[i] = &p.Rows[i]
		}
		slices.SortStableFunc(sorted, func(a, b *profile.Row) int {
			return cmp.Or(slices.Compare(t.paths[a.Path], t.paths[b.Path]),
				cmp.Compare(t.files[a.File].Name, t.files[b.File].Name),
				cmp.Compare(t.objects[a.Object], t.objects[b.Object]))
		})
		visit := func(row *profile.Row) bool {
			counters := digest.CountersOf(t.part, row, p.Shift)
			return row.Calls == 0 || yield(Row{
				t.paths[row.Path], t.functions[row.Path], t.files[row.File], t.objects[row.Object], counters,
				t.part.Revision >= 2 && digest.Selects(t.functions[row.Path]),
			})
		}
		for _, row := range sorted {
			if !visit(row) {
				return
			}
		}
		(&profile.Process{Packed: p.Packed}).AllRows()(visit)
	}
}

// HasOffsets is true where Sequential, Consecutive and Aligned were counted.
func (r *Row) HasOffsets() bool {
	return r.Function.Layer == profile.LayerPOSIX &&
		(r.Function.Op == profile.OpRead || r.Function.Op == profile.OpWrite)
}

// AskedBytes is what the calls asked for. For the values of a dataset, that is what they selected.
func (r *Row) AskedBytes() (bytes int64, known bool) {
	if r.selects {
		return r.Selected, r.SelectedKnown()
	}
	return r.Asked, r.AskedKnown(r.Function)
}
