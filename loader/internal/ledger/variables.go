package ledger

import (
	"cmp"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// This file works out the bytes that netCDF calls selected.

func definesVariable(f *catalog.Function) bool {
	return f.Effect == catalog.EffectVariable && f.Args.Key != 0
}

func hasNetCDFSums(f *catalog.Function) bool {
	return f.Flags&catalog.FlagSelects != 0 && f.Args.List != 0 || definesVariable(f)
}

func keepNetCDFSums(d *draft, key rowKey, counters *records.Row) {
	if d.netcdfSums == nil {
		d.netcdfSums = map[rowKey]*records.NetcdfSums{}
	}
	more := detailOf[records.NetcdfSums](counters)
	if sums := d.netcdfSums[key]; sums != nil {
		more.Selections += sums.Selections
		for i, elements := range sums.Elements {
			more.Elements[i] += elements
		}
	}
	d.netcdfSums[key] = &more
}

// definitions are those of one variable's name during the run. A file that is made anew has another each time.
type definitions struct {
	// first is when the first began, and last when the last ended.
	first, last int64
	// These count each call, and add up a number for its type and rank and that number's square.
	count, sum, squares uint64
	isUnknown           bool
}

func (s *selected) definitionsIn(part *profile.Part) map[datasetName]*definitions {
	all := map[datasetName]*definitions{}
	for i := range part.Processes {
		for row := range part.Processes[i].AllRows() {
			if !definesVariable(s.calls[row.Path]) || row.Calls == row.Errors {
				continue
			}
			key := rowKey{row.Path, row.File, row.Object}
			d := cmp.Or(all[nameOf(part, key)], &definitions{first: row.First})
			all[nameOf(part, key)], d.first, d.last = d, min(d.first, row.First), max(d.last, row.Last)
			if sums := s.sums[i][key]; sums != nil {
				d.count, d.sum, d.squares = d.count+sums.Selections, d.sum+sums.Elements[0], d.squares+sums.Elements[1]
			} else {
				d.isUnknown = true
			}
		}
	}
	return all
}

// lastFits says whether the variable that the file has in the end is like that which a row's calls used.
func (d *definitions) lastFits(row *profile.Row, called *catalog.Function) bool {
	if d == nil || row.First >= d.last {
		return true
	}
	// A call without a list of counts goes by the lengths of the dimensions, which may have been others.
	return row.First >= d.first && called.Args.Count != 0 && !d.isUnknown && d.count*d.squares == d.sum*d.sum
}

// addVariableSelections works out what the netCDF calls selected, for which it needs each variable's rank and type.
// Where those do not tell, netCDF-4 has what HDF5 selected for it.
func (s *selected) addVariableSelections(part *profile.Part, described map[datasetName]*profile.Dataset) {
	isVariableRow := func(row profile.Row) bool {
		return s.calls[row.Path].Layer == profile.LayerNetCDF && s.calls[row.Path].Flags&catalog.FlagSelects != 0
	}
	// A variable and its HDF5 dataset are two objects with one name.
	type variableCall struct {
		path, file int32
		object     string
	}
	written := map[string]bool{}
	for row := range rowsOf(part) {
		if s.calls[row.Path].Op == profile.OpWrite {
			written[part.Files[row.File].Name] = true
		}
	}
	defined := s.definitionsIn(part)
	for i := range part.Processes {
		process := &part.Processes[i]
		if !slices.ContainsFunc(process.Rows, isVariableRow) {
			continue
		}
		inside := map[variableCall]*profile.Row{}
		// The rows of a settled process also belong to earlier parts.
		process.Rows = slices.Clone(process.Rows)
		for at, row := range process.Rows {
			if parent := part.Paths[row.Path].Parent; row.Selections > 0 && parent != profile.NoPath &&
				s.calls[parent].Op == s.calls[row.Path].Op {
				inside[variableCall{parent, row.File, part.Objects[row.Object]}] = &process.Rows[at]
			}
		}
		for at := range process.Rows {
			row := &process.Rows[at]
			if !isVariableRow(*row) || row.Estimated {
				continue
			}
			key := rowKey{row.Path, row.File, row.Object}
			name, called := nameOf(part, key), s.calls[row.Path]
			if d := described[name]; d != nil && d.ElementSize > 0 && defined[name].lastFits(row, called) {
				calls, elements := elementsOf(row, called, s.sums[i][key], d, written[d.File])
				row.Selections, row.Selected = calls, elements*d.ElementSize
			}
			inner := inside[variableCall{row.Path, row.File, part.Objects[row.Object]}]
			if row.Selections == 0 && inner != nil && inner.Selections == row.Calls-row.Errors {
				row.Selections, row.Selected = inner.Selections, inner.Selected
			}
		}
	}
}

// elementsOf gives the elements that a netCDF row selected, and for how many of its calls that is known.
func elementsOf(row *profile.Row, called *catalog.Function, sums *records.NetcdfSums, d *profile.Dataset,
	fileWasWritten bool,
) (calls, elements int64) {
	calls, rank := row.Calls-row.Errors, len(d.Shape)
	mayHaveGrown := fileWasWritten && (d.Layout == profile.LayoutRecords || d.Layout == profile.LayoutChunked)
	switch {
	case rank == 0 || called.Args.Count != 0 && called.Args.List == 0:
		return calls, calls
	case called.Args.Count == 0 && !mayHaveGrown:
		elements = calls
		for _, length := range d.Shape {
			elements *= length
		}
		return calls, elements
	case called.Args.List != 0 && sums != nil && rank <= len(sums.Elements):
		return int64(sums.Selections), int64(sums.Elements[rank-1])
	}
	return 0, 0
}
