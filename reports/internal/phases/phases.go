// Package phases writes where in its life each rank spent its time.
package phases

import (
	"cmp"
	"io"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// Write prints the phases of p, whose digest is d.
func Write(w io.Writer, p profile.Profile, d *digest.Digest) error {
	phased, err := digest.Of(byPhase{p, d})
	if err != nil {
		return err
	}
	r := report{Page: page.New(w, d), roots: phased.Roots, table: text.Table{Fit: page.FitCall}}
	if len(d.Ranks) > 0 {
		r.addPhases()
		r.Section(r.table.Render(r.Style))
	}
	r.Section(r.hint(), r.Legend(), r.Warning("Note:", r.Distortion()), r.WarningLines(len(d.Warnings)))
	return r.Flush()
}

type report struct {
	*page.Page
	// roots are the outermost calls once they are sorted into phases.
	roots []*digest.Path
	table text.Table
}

func (r *report) addPhases() {
	r.table.Add("Phase", "calls", "avg", "min", "max", "slowest")
	initialized := slices.ContainsFunc(r.Ranks, func(rank *digest.Rank) bool { return rank.Init != profile.Span{} })
	finalized := slices.ContainsFunc(r.Ranks, func(rank *digest.Rank) bool { return rank.Finalize != profile.Span{} })
	if initialized {
		r.addPhase("start-up", startUp, func(rank *digest.Rank) int64 { return max(rank.Init.Start-rank.Start, 0) })
		r.addPhase("MPI_Init", initialize, func(rank *digest.Rank) int64 { return rank.Init.End - rank.Init.Start })
	}
	rest := "run"
	for _, region := range r.regions() {
		rest = "outside regions"
		r.addCall(region, "")
	}
	r.addPhase(rest, run, func(rank *digest.Rank) int64 {
		span := rank.Run()
		return max(span.End-span.Start-rank.Regions, 0)
	})
	if finalized {
		r.addPhase("MPI_Finalize", finalize, func(rank *digest.Rank) int64 {
			return rank.Finalize.End - rank.Finalize.Start
		})
		r.addPhase("exit", exit, func(rank *digest.Rank) int64 {
			if rank.Finalize == (profile.Span{}) {
				return 0
			}
			return max(rank.End-rank.Finalize.End, 0)
		})
	}
	r.addRow("total", "", r.OverRanks(func(rank *digest.Rank) int64 { return rank.Wall }))
	if r.OverheadKnown() {
		r.addRow("tracing overhead (estimated)", "",
			r.OverRanks(func(rank *digest.Rank) int64 { return rank.Overhead }))
	} else {
		r.table.Add("tracing overhead (not estimated)")
	}
}

// regions lists the outermost regions in the order in which they began.
func (r *report) regions() []*digest.Path {
	regions := slices.DeleteFunc(slices.Clone(r.roots), func(path *digest.Path) bool {
		return path.Layer != profile.LayerRegion
	})
	slices.SortStableFunc(regions, func(a, b *digest.Path) int { return cmp.Compare(a.First, b.First) })
	return regions
}

func (r *report) hint() string {
	if len(r.regions()) > 0 {
		return ""
	}
	return page.Paragraph("Trace with --region SYMBOL to make a function of the program a phase.")
}

func (r *report) addPhase(name string, phase int32, time func(*digest.Rank) int64) {
	spread := r.OverRanks(time)
	r.addRow(name, "", spread)
	isPhase := func(root *digest.Path) bool { return root.Function == phaseFunction(phase) }
	if i := slices.IndexFunc(r.roots, isPhase); i >= 0 {
		r.addInside(r.roots[i], "  ", spread.Sum)
	}
}

func (r *report) addCall(path *digest.Path, indent string) {
	switch {
	case path.Calls == 0:
		r.table.Add(indent + path.Label())
	case path.Untimed && path.Time == 0:
		r.table.Add(indent+path.Label(), page.Calls(&path.Counters), "-", "-", "-")
	default:
		r.addRow(indent+path.Label(), page.Calls(&path.Counters), path.Spread)
	}
	r.addInside(path, indent+"  ", path.Weight())
}

// addInside folds the calls that take under 1% of the time of those beside them,
// or 0.1% of the whole if they are system calls. Regions and the libraries'
// transfers stay. The folded ones get a row only where a subtotal follows.
func (r *report) addInside(outer *digest.Path, indent string, whole int64) {
	var sum *digest.Path
	var inside int64
	for _, child := range outer.Children {
		if child.Function == subtotal {
			sum = child
		} else {
			inside += child.Weight()
		}
	}
	shown := func(child *digest.Path) bool {
		if child.Layer == profile.LayerPOSIX {
			return child.Weight()*100 >= inside && child.Weight()*1000 >= whole
		}
		return child.Weight()*100 >= inside || child.Layer == profile.LayerRegion || child.IsDataTransfer()
	}
	var folded []*digest.Path
	var rest digest.Counters
	for _, child := range outer.Children {
		switch {
		case child == sum:
		case shown(child):
			r.addCall(child, indent)
		default:
			folded = append(folded, child)
			rest.Add(&child.Counters)
		}
	}
	if sum == nil {
		return
	}
	if len(folded) == 1 {
		r.addCall(folded[0], indent)
	} else if len(folded) > 1 {
		r.table.Add(indent+"("+text.Count(len(folded))+" other functions)",
			page.Calls(&rest), text.Duration(rest.Time/int64(len(r.Ranks))))
	}
	r.addRow(indent+"subtotal", page.Calls(&sum.Counters), sum.Spread)
}

func (r *report) addRow(name, calls string, spread digest.Spread) {
	spread = spread.Over(len(r.Ranks))
	r.table.Add(name, calls, text.Duration(spread.Mean()), text.Duration(spread.Min), text.Duration(spread.Max),
		r.Slowest(spread))
}
