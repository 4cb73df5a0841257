package findings

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// scatteredWork is the library's own time in a transfer whose selection has gaps, if moving the whole box around the
// selection would be much quicker.
func (r *run) scatteredWork(c *digest.Call) int64 {
	// Moving a box takes under boxTime nanoseconds for each byte.
	const boxTime = 2
	if !isLibraryTransfer(c, c.Path.Op) {
		return 0
	}
	s, work := r.storageOf(c), r.breakdown(c).Other
	if s == nil || s.typical(c.Path.Op) == nil {
		// The function's name is the only evidence, so it must be stronger.
		const leastEach, ownShare = 10e6, 0.8
		isStrided := strings.Contains(c.Path.Name, "_vars") || strings.Contains(c.Path.Name, "_varm")
		if isStrided && r.isClassic(c) && c.Time/c.Calls >= leastEach && ratio(work, c.Time) >= ownShare {
			return work
		}
		return 0
	}
	box := s.size(s.selection(c.Path.Op))
	hasGaps := s.selection(c.Path.Op) != nil && s.typical(c.Path.Op).Elements*s.ElementSize < box
	hidesWork := s.isParallel || len(s.Filters) > 0 && !r.MeasuresLibraryWork
	if !hasGaps || hidesWork || box < smallSize || 2*work < c.Time || work/c.Calls < boxTime*box {
		return 0
	}
	return work
}

func (r *run) isIrregular(c *digest.Call) bool {
	s := r.storageOf(c)
	return s != nil && s.typical(c.Path.Op) != nil && s.typical(c.Path.Op).Kind != profile.SelectionRegular
}

// stridedAccess finds strided transfers that the library carries out value by value.
func stridedAccess(r *run) {
	e := r.gather(func(c *digest.Call) bool { return !r.isIrregular(c) && r.scatteredWork(c) > 0 })
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	f := Finding{
		ID: "strided-access", Title: "A strided " + m.lead.Path.Op + " goes value by value",
		Text: fmt.Sprintf("%s selected values with gaps between them, and spent %s of the time in the library's own "+
			"code.", m.called(), text.Percent(r.breakdown(m.calls...).Other, m.Time)),
		Advice: cure("Read the whole range without a stride, and pick the values in memory") +
			r.pickInMemory(m.lead) + ".",
	}
	if m.lead.Path.Op == profile.OpWrite {
		f.Advice = cure("Put the values into an array for the whole range, and write that without a stride.")
	}
	r.explain(e, f)
}

// pickInMemory is the code for it, after a colon, unless the dataset is too large to be read whole.
func (r *run) pickInMemory(c *digest.Call) string {
	d := r.dialectOf(c)
	if s := r.storageOf(c); d.language != inPython || s != nil && s.size(s.Shape) > largestCache {
		return ""
	}
	return ": " + d.either(code{python: "dataset[:][index]"}, code{python: "variable[:][index]"})
}

// costlySelections finds selections of many pieces. HDF5 goes through all the earlier ones for each that it adds.
func costlySelections(r *run) {
	e := r.gather(func(c *digest.Call) bool {
		return c.SelectionTime >= slowEntry*max(c.Calls, 1) || r.isIrregular(c) && r.scatteredWork(c) > 0
	})
	if !r.takesLong(e) {
		return
	}
	m := e.focus(byStake)
	f := Finding{
		ID: "costly-selection", Title: "Time goes to selecting the values, not to moving them",
		Text: fmt.Sprintf("%s took %s to handle selections of many pieces.", m.called(), text.Duration(m.Time)),
	}
	// A selection belongs to no dataset until a transfer uses it.
	if used := r.gather(func(c *digest.Call) bool {
		return isLibraryTransfer(c, c.Path.Op) && r.isIrregular(c)
	}).lead; used != nil {
		e.lead = used
		if pieces := r.storageOf(used).typical(used.Path.Op).Pieces; pieces > 0 {
			f.Text += fmt.Sprintf(" The typical %s of this dataset had %s.", used.Path.Op, text.Plural(pieces, "piece"))
		}
	}
	f.Advice = cure("Move the whole range, and pick the values in memory") + r.pickInMemory(e.lead) + "."
	switch d := r.dialectOf(m.lead); {
	case m.lead.SelectionTime == 0 || m.lead.Path.Name == "H5Sselect_elements":
	case d.language == inPython:
		f.Advice += " If that is too much, select 500 at a time: " +
			cure("numpy.concatenate([dataset[index[i:i + 500]] for i in range(0, len(index), 500)])") + "."
	default:
		f.Advice += " If that is too much, select all the values in one call of " +
			d.pick(code{c: "H5Sselect_elements", fortran: "h5sselect_elements_f"}) + "."
	}
	r.explain(e, f)
}
