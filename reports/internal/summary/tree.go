package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

const mostTreeRows = 18

// contexts are the standard report's, which are shown however short they were.
var contexts = []string{
	"H5Dwrite", "H5Dread", "H5Dclose", "H5Fclose", "H5Fcreate", "H5FD_truncate", "MPI_File_sync", "MPI_File_close",
}

// The reasons to show a path in the tree, strongest first.
const (
	heavy = iota
	standard
	transfer
	notable
	trivial
)

// choose picks the rows of the tree. Each comes with the calls around it.
func choose(d *digest.Digest) map[*digest.Path]bool {
	var io, all int64
	for _, path := range d.Paths {
		if path.OutermostIO() {
			io += path.Time
		}
		if path.Parent == nil {
			all += path.Time
		}
	}
	claims := map[*digest.Path]int{}
	for _, path := range d.Paths {
		if claims[path] = claim(path, io); !path.Caller().IsIO() {
			claims[path] = claim(path, all)
		}
	}
	ranked := slices.Clone(d.Paths)
	slices.SortStableFunc(ranked, func(a, b *digest.Path) int {
		return cmp.Or(cmp.Compare(claims[a], claims[b]), cmp.Compare(b.Time, a.Time))
	})
	shown := map[*digest.Path]bool{}
	for _, path := range ranked {
		var needed []*digest.Path
		for outer := path; outer != nil && !shown[outer]; outer = outer.Parent {
			needed = append(needed, outer)
		}
		if claims[path] < trivial && len(shown)+len(needed) <= mostTreeRows {
			for _, outer := range needed {
				shown[outer] = true
			}
		}
	}
	return shown
}

func claim(path *digest.Path, whole int64) int {
	isTransfer := path.Layer == profile.LayerMPIIO && path.IsTransfer()
	switch {
	case path.Calls == 0:
		return trivial
	case path.Time*10 >= whole:
		return heavy
	case isContext(path), isTransfer && path.Ancestor(isContext) != nil, path.Layer == profile.LayerRegion:
		return standard
	case isTransfer:
		return transfer
	case path.Time*100 >= whole, path.Untimed:
		return notable
	}
	return trivial
}

func isContext(path *digest.Path) bool { return slices.Contains(contexts, path.Family) }

func tree(p *page.Page, shown map[*digest.Path]bool) string {
	if len(p.Roots) == 0 {
		return page.Paragraph("No rank finished a traced call (layers: %s).", strings.Join(p.Layers, ", "))
	}
	table := &text.Table{Fit: page.FitCall}
	table.Add("Call", "calls", "coll", "total", "self", "min", "mean", "max", "rank", "bytes")
	var add func(path *digest.Path, indent string)
	add = func(path *digest.Path, indent string) {
		table.Add(indent+path.Label(), figures(p, path)...)
		for _, child := range path.Children {
			if shown[child] {
				add(child, indent+"  ")
			}
		}
	}
	var folded []*digest.Path
	var rest digest.Counters
	for _, root := range p.Roots {
		if shown[root] {
			add(root, "")
		} else {
			folded = append(folded, root)
			rest.Add(&root.Counters)
		}
	}
	if len(folded) == 1 && rest.Calls > 0 {
		add(folded[0], "")
	} else if rest.Calls > 0 {
		name := fmt.Sprintf("(%d other functions)", len(folded))
		table.Add(name, page.Calls(&rest), "", compact(rest.Time), compact(rest.SelfTime))
	}
	return table.Render(p.Style) + legend(p) + p.Legend()
}

func legend(p *page.Page) string {
	var notes []string
	if slices.ContainsFunc(p.Roots, func(root *digest.Path) bool { return collectiveShare(root) != "" }) {
		notes = append(notes, "coll is the share of the MPI-IO reads and writes inside that were collective.")
	}
	// Calls on several threads can add up to more than the time in I/O.
	switch overlaps := p.CallTime() > p.Total.IO+p.Total.IO/20; {
	case overlaps:
		notes = append(notes, "total and self add up all threads and processes, which ran at the same time.")
	case len(p.Ranks) > 1:
		notes = append(notes, "total and self are added up over the ranks.")
	}
	if len(p.Ranks) > 1 {
		notes = append(notes, "min, mean and max are for one rank, and rank is the slowest.")
	}
	return page.Paragraph("%s", strings.Join(notes, " "))
}

func collectiveShare(path *digest.Path) string {
	collective, all := transfers(path)
	if all == 0 || path.Layer == profile.LayerMPIIO {
		return ""
	}
	return text.Percent(collective, all)
}

func figures(p *page.Page, path *digest.Path) []string {
	if path.Calls == 0 {
		return nil
	}
	cells := []string{page.Calls(&path.Counters), collectiveShare(path)}
	if path.Untimed && path.Time == 0 {
		return append(cells, "-", "-")
	}
	cells = append(cells, compact(path.Time), compact(path.SelfTime))
	if spread := path.Spread.Over(len(p.Ranks)); len(p.Ranks) > 1 {
		return append(cells, compact(spread.Min), compact(spread.Mean()), compact(spread.Max), p.Slowest(spread))
	}
	// One rank has no spread, which leaves room for its bytes.
	if path.Bytes > 0 || path.UnknownSizes > 0 {
		cells = append(cells, "", "", "", "", page.Mark(path.Estimated, page.Bytes(path.Bytes, path.UnknownSizes > 0)))
	}
	return cells
}

// transfers counts the MPI-IO reads and writes at or below path.
func transfers(path *digest.Path) (collective, all int64) {
	if path.Layer == profile.LayerMPIIO && path.IsTransfer() {
		if path.Collective {
			return path.Calls, path.Calls
		}
		return 0, path.Calls
	}
	for _, child := range path.Children {
		innerCollective, innerAll := transfers(child)
		collective, all = collective+innerCollective, all+innerAll
	}
	return collective, all
}

// compact leaves room for names beside five times.
func compact(time int64) string { return strings.ReplaceAll(text.Duration(time), " ", "") }
