package summary

import (
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// files lists the files and groups of files with most time, each with the datasets that have most.
func files(p *page.Page) string {
	top := topGroups(p.Groups())
	if len(top) == 0 {
		return ""
	}
	shown := map[string]*digest.Group{}
	var count, all int64
	for _, group := range p.Groups() {
		if group.Name != digest.Software || slices.Contains(top, group) {
			all += group.Count
		}
	}
	for _, group := range top {
		count += group.Count
		for _, file := range group.Files {
			shown[file.Name] = group
		}
	}
	var datasets []*digest.Dataset
	for _, dataset := range p.Datasets {
		group := shown[dataset.File]
		if len(datasets) < mostDatasets && dataset.Reads+dataset.Writes > 0 && group != nil && group.Count == 1 {
			datasets = append(datasets, dataset)
		}
	}
	title, notes := "Files", []string{"busy is the wall time during which any call on the file was under way."}
	if slices.ContainsFunc(p.InFlight, func(call digest.InFlight) bool { return call.File != "" }) {
		notes[0] += " It leaves out calls that had not returned."
	}
	if len(datasets) > 0 {
		title += " and datasets"
	}
	if slices.ContainsFunc(datasets, func(d *digest.Dataset) bool { return d.Approximate }) {
		notes = append(notes, "Sizes with ~ are approximate, as classic netCDF moves blocks that variables share.")
	}
	var more []string
	if count < all {
		more = append(more, text.Plural(all-count, "other file"))
	}
	if rest := len(p.Datasets) - len(datasets); rest > 0 {
		more = append(more, text.Plural(rest, "other dataset"))
	}
	if len(more) > 0 {
		notes = append(notes, "The table leaves out "+strings.Join(more, " and ")+".")
	}
	table, showsKernel := &text.Table{Fit: fitName}, false
	add := func(name, files string, u *digest.Usage, b digest.Breakdown) {
		inKernel := page.StorageBandwidth(u, b)
		table.Add(name, append(usageCells(files, u), inKernel)...)
		showsKernel = showsKernel || inKernel != ""
	}
	table.Add(title, "files", "read", "written", "busy", "bandwidth", "in kernel")
	for _, group := range top {
		if group.Count > 1 {
			add(group.Name, text.Count(group.Count), &group.Usage, group.Breakdown())
			continue
		}
		add(group.Files[0].Name, "", &group.Usage, group.Breakdown())
		for _, dataset := range datasets {
			if shown[dataset.File] == group {
				add("  "+dataset.Name, "", &dataset.Usage, dataset.Breakdown())
			}
		}
	}
	if showsKernel {
		notes = slices.Insert(notes, 1, `"in kernel" is the bandwidth without the libraries' work.`)
	}
	return table.Render(p.Style) + page.Paragraph("%s", strings.Join(notes, " "))
}

// topGroups leaves out those with under 1% of the time and of the bytes, and with under a tenth of the time if they
// moved nothing or are the program's own code. The one with most bytes is always shown.
func topGroups(groups []*digest.Group) (top []*digest.Group) {
	var time, bytes int64
	var largest *digest.Group
	moved := func(group *digest.Group) int64 { return group.Read + group.Written }
	for _, group := range groups {
		if time += group.Time; group.Name != digest.Software {
			if bytes += moved(group); largest == nil || moved(group) > moved(largest) {
				largest = group
			}
		}
	}
	for _, group := range groups {
		switch {
		case group == largest:
			top = append(top, group)
		case len(top) >= mostFiles, group.Name == digest.Software && group.Time < time/10:
		case moved(group) == 0 && group.Exact() && group.Time < time/10:
		case group.Time >= time/100 || moved(group) > bytes/100:
			top = append(top, group)
		}
	}
	return top
}

// fitName keeps the end of a name, and a dataset's indent.
func fitName(name string, width int) string {
	if dataset, indented := strings.CutPrefix(name, "  "); indented {
		return "  " + text.Tail(dataset, width-2)
	}
	return text.Tail(name, width)
}

func usageCells(files string, u *digest.Usage) []string {
	cells := []string{files, "", "", page.Mark(u.BusyEstimated(), text.Duration(u.Busy)), page.Bandwidth(u)}
	if u.Reads+u.Read+u.UnknownReads > 0 {
		cells[1] = page.Mark(u.Estimated || u.Approximate, page.Read(u.Traffic))
	}
	if u.Writes+u.Written+u.UnknownWrites > 0 {
		cells[2] = page.Mark(u.Estimated || u.Approximate, page.Written(u.Traffic))
	}
	return cells
}
