package findings

import (
	"cmp"
	"fmt"
	"slices"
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
	hidesWork := s.isParallel || len(s.Filters) > 0 && !r.MeasuresLibraryWork
	if !s.hasGaps(c.Path.Op) || hidesWork || box < smallSize || 2*work < c.Time || work/c.Calls < boxTime*box {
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
		f.Advice = r.changeInMemory(m.lead)
	}
	r.explain(e, f)
}

// movesWholeInPython is false for a dataset that is too large to be moved whole, or far larger than a selection of
// some size.
func (r *run) movesWholeInPython(c *digest.Call) bool {
	const mostExcess = 4
	s := r.storageOf(c)
	if s == nil || r.dialectOf(c).language != inPython {
		return r.dialectOf(c).language == inPython
	}
	whole, box := s.size(s.Shape), s.size(s.selection(c.Path.Op))
	return whole <= largestCache && (box < smallSize || whole <= mostExcess*box*c.Calls)
}

const wholeIndex = ", where index is all that stands in your brackets now"

// pickInMemory is the code for it, after a colon, or empty.
func (r *run) pickInMemory(c *digest.Call) string {
	if !r.movesWholeInPython(c) {
		return ""
	}
	return ": " + r.dialectOf(c).either(code{python: "dataset[:][index]"}, code{python: "variable[:][index]"}) +
		wholeIndex + ". In a loop, read the whole only once, before it"
}

// changeInMemory keeps the values that lie between those which a call writes.
func (r *run) changeInMemory(c *digest.Call) string {
	advice := cure("Read the range that spans the values, put the new ones into it in memory, and write it back")
	if r.movesWholeInPython(c) {
		advice += ": " + cure("values = %[1]s[:]; values[index] = new; %[1]s[:] = values",
			map[bool]string{true: "variable", false: "dataset"}[r.isNetCDF(c)]) + wholeIndex +
			". In a loop, read only once before it, and write once after it"
	}
	if r.sharers(c) > 1 {
		return advice + ". Do all this only where no other rank writes within that range."
	}
	return advice + "."
}

// transferFor returns the transfer that most likely uses the selections which a call builds, or nil. It is one from
// the same line, or else one with an irregular selection, or else the costliest if all go in the same direction.
func (r *run) transferFor(c *digest.Call) *digest.Call {
	isTransfer := func(c *digest.Call) bool { return isLibraryTransfer(c, c.Path.Op) }
	if isTransfer(c) {
		return c
	}
	lines, all := r.SitesOf(c), r.gather(isTransfer)
	sharesLine := func(c *digest.Call) bool {
		return isTransfer(c) && len(lines) > 0 && lines[0].Known() &&
			slices.ContainsFunc(r.SitesOf(c), func(line digest.SiteTime) bool { return line.Site == lines[0].Site })
	}
	if slices.ContainsFunc(all.calls, func(c *digest.Call) bool { return c.Path.Op != all.lead.Path.Op }) {
		all.lead = nil
	}
	return cmp.Or(r.gather(sharesLine).lead,
		r.gather(func(c *digest.Call) bool { return isTransfer(c) && r.isIrregular(c) }).lead, all.lead)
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
	used := r.transferFor(m.lead)
	if used == nil {
		f.Advice = "If the line reads: " + r.selectionCure(m.lead, m.lead, profile.OpRead) +
			" If it writes: " + r.selectionCure(m.lead, m.lead, profile.OpWrite)
		r.explain(e, f)
		return
	}
	e.lead, f.Advice = used, r.selectionCure(m.lead, used, used.Path.Op)
	if r.isIrregular(used) {
		if pieces := r.storageOf(used).typical(used.Path.Op).Pieces; pieces > 0 {
			f.Text += fmt.Sprintf(" The typical %s of this dataset had %s.", used.Path.Op, text.Plural(pieces, "piece"))
		}
	}
	r.explain(e, f)
}

func (r *run) selectionCure(selecting, transfer *digest.Call, op string) string {
	advice := cure("Read the whole range, and pick the values in memory") + r.pickInMemory(transfer) + "."
	batches := cure("numpy.concatenate([dataset[index[i:i + 500]] for i in range(0, len(index), 500)])")
	if op == profile.OpWrite {
		advice = r.changeInMemory(transfer)
		batches = cure("for i in range(0, len(index), 500): dataset[index[i:i + 500]] = new[i:i + 500]")
	}
	switch d := r.dialectOf(selecting); {
	case selecting.SelectionTime == 0 || selecting.Path.Name == "H5Sselect_elements":
		return advice
	case d.language == inPython:
		return advice + " If that is too much, select 500 at a time. For a list of numbers on the first axis: " +
			batches + "."
	default:
		return advice + " If that is too much, select all the values in one call of " +
			d.pick(code{c: "H5Sselect_elements", fortran: "h5sselect_elements_f"}) + "."
	}
}
