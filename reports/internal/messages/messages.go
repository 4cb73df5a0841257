// Package messages writes the report on a program's own communication.
package messages

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// Write prints the totals, functions, sizes, pairs of ranks and hosts.
func Write(w io.Writer, d *digest.Digest) error {
	p := page.New(w, d)
	p.Section(totals(p))
	p.Section(functions(p, "MPI function", false))
	p.Section(functions(p, "Calls that a library made", true))
	p.Section(sizes(p))
	addPairs(p)
	p.Section(hosts(p))
	p.Section(p.Legend(), p.Overhead(), p.Clocks(), p.WarningLines(len(p.Warnings)))
	return p.Flush()
}

func totals(p *page.Page) string {
	m := &p.Messages
	switch {
	case m.Count == 0 && !p.Traced(profile.LayerMPI):
		return page.Paragraph("Communication was not traced: add mpi to --layers.")
	case m.Count == 0:
		return page.Paragraph("The program sent no point-to-point messages.")
	}
	table := text.Table{}
	total := "total"
	estimated := func(path *digest.Path) bool { return path.Estimated && path.Layer == profile.LayerMPI }
	if slices.ContainsFunc(p.Paths, estimated) {
		total = "estimated"
	}
	table.Add("Point-to-point", total)
	table.Add("  messages sent", text.Count(m.Count))
	if m.Count > m.UnknownSizes {
		table.Add("  bytes sent", text.Count(m.Bytes))
		table.Add("  smallest message, bytes", text.Count(m.Smallest))
		table.Add("  largest message, bytes", text.Count(m.Largest))
	}
	if m.UnknownSizes > 0 {
		table.Add("  messages of unknown size", text.Count(m.UnknownSizes))
	}
	table.Add("  first sent at", text.Duration(m.First))
	table.Add("  last sent at", text.Duration(m.Last))
	return table.Render(p.Style)
}

// functions lists either the program's own calls, or those inside other traced calls.
func functions(p *page.Page, title string, ofLibraries bool) string {
	sums := map[string]*digest.Counters{}
	for _, path := range p.Paths {
		outer := path.Ancestor(func(outer *digest.Path) bool { return outer.Layer != profile.LayerRegion })
		if path.Layer != profile.LayerMPI || path.Calls == 0 || (outer != nil) != ofLibraries {
			continue
		}
		name := path.Name
		if ofLibraries {
			name = outer.Name + " > " + name
		}
		if sums[name] == nil {
			sums[name] = &digest.Counters{}
		}
		sums[name].Add(&path.Counters)
	}
	if len(sums) == 0 {
		return ""
	}
	table := text.Table{}
	table.Add(title, "calls", "time", "bytes", "asked", "first", "last")
	for _, name := range slices.SortedFunc(maps.Keys(sums), func(a, b string) int {
		return cmp.Or(cmp.Compare(sums[b].Time, sums[a].Time), cmp.Compare(a, b))
	}) {
		sum := sums[name]
		cells := []string{page.Calls(sum), text.Duration(sum.Time), "", "", "", ""}
		if sum.Bytes > 0 || sum.UnknownSizes > 0 {
			cells[2] = page.Bytes(sum.Bytes, sum.UnknownSizes > 0)
		}
		if sum.Asked > sum.Bytes {
			cells[3] = text.Bytes(sum.Asked)
		}
		if sum.Untimed && sum.Time == 0 {
			cells[1] = "-"
		} else if !ofLibraries {
			cells[4], cells[5] = text.Duration(sum.First), text.Duration(sum.Last)
		}
		table.Add(name, cells...)
	}
	return table.Render(p.Style)
}

func sizes(p *page.Page) string {
	const barWidth = 30
	slots := p.Messages.Sizes
	if len(slots) == 0 {
		return ""
	}
	most := slices.MaxFunc(slots, func(a, b digest.SizeSlot) int { return cmp.Compare(a.Count, b.Count) }).Count
	table := text.Table{}
	table.Add("Message size, bytes", "messages")
	for _, slot := range slots {
		name := text.Count(slot.Min)
		if slot.Max < 0 {
			name += " or more"
		} else if slot.Max > slot.Min {
			name += " to " + text.Count(slot.Max)
		}
		bar := strings.Repeat("#", max(int(float64(slot.Count)/float64(most)*barWidth), 1))
		table.Add("  "+name, text.Count(slot.Count), fmt.Sprintf("%-*s", barWidth, bar))
	}
	return table.Render(p.Style)
}

func hosts(p *page.Page) string {
	if len(p.Hosts) == 0 {
		return ""
	}
	width := 0
	for _, host := range p.Hosts {
		width = max(width, text.Width(text.Head(host.Name, text.Columns/2)))
	}
	lines := []string{p.Style.Bold("Ranks by host") + "\n"}
	for _, host := range p.Hosts {
		name := text.Head(host.Name, width)
		lines = append(lines, text.Wrap("  "+name+strings.Repeat(" ", width-text.Width(name)+2),
			p.RankNames(host.Ranks)))
	}
	return strings.Join(lines, "")
}
