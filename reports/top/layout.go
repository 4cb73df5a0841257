package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"iotrace/reports/internal/text"
)

// A layout is what fits into a width.
type layout struct {
	width   int
	columns []column
	// marked names the column to mark, if any.
	marked string
}

// newLayout leaves room for names on a narrow screen, at the cost of the two columns that say least.
func newLayout(width int, marked string) layout {
	const wide = 110
	return layout{width, slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return width < wide && (c.name == "errors" || c.name == "total") && c.name != marked
	}), marked}
}

func (l layout) heading(t table) string {
	mark := func(name, heading string) string {
		if name == l.marked {
			return "*" + heading
		}
		return heading
	}
	var line strings.Builder
	for _, c := range l.columns {
		fmt.Fprintf(&line, "%*s ", c.width-1, mark(c.name, c.heading))
	}
	return line.String() + " " + mark("name", strings.ToUpper(tableNames[t]))
}

// line fits a row into width. A file or path loses its start, which says least.
func (l layout) line(t table, r *row, length int64) string {
	var line strings.Builder
	for _, c := range l.columns {
		fmt.Fprintf(&line, "%*s ", c.width-1, c.figure(r, length))
	}
	room := max(l.width-text.Width(line.String())-1, 1)
	label, fit := cmp.Or(r.label, r.name), text.Tail
	if t == byJob || t == byRank {
		fit = text.Head
	}
	if t == byJob && len(r.ranks) > 1 {
		label = fmt.Sprintf("%d × %s", len(r.ranks), label)
	} else if t == byRank && r.waiting > 0 {
		if label += ", in " + r.waitsIn.String(); text.Width(label) > room {
			short, _, _ := strings.Cut(r.label, ",")
			label = short + ", in " + r.waitsIn.brief()
		}
	}
	return line.String() + " " + fit(label, room)
}
