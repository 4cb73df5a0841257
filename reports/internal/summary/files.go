package summary

import (
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// files lists the files with most time, each with the datasets that have most.
func files(p *page.Page) string {
	top := topFiles(p.Files)
	if len(top) == 0 {
		return ""
	}
	var datasets []*digest.Dataset
	for _, dataset := range p.Datasets {
		if dataset.Reads+dataset.Writes > 0 && slices.ContainsFunc(top, func(file *digest.File) bool { return file.Name == dataset.File }) {
			datasets = append(datasets, dataset)
		}
	}
	title := "Files" + some(len(top), len(p.Files))
	if len(datasets) > 0 {
		title += ", datasets" + some(min(len(datasets), mostDatasets), len(p.Datasets))
	}
	table := &text.Table{Fit: fitName}
	table.Add(title, "read", "written", "max time", "bandwidth")
	for _, file := range top {
		table.Add(file.Name, usageCells(&file.Usage)...)
		for _, dataset := range datasets[:min(len(datasets), mostDatasets)] {
			if dataset.File == file.Name {
				table.Add("  "+dataset.Name, usageCells(&dataset.Usage)...)
			}
		}
	}
	return table.Render(p.Style)
}

// topFiles leaves out those with under 1% of the time and of the bytes, and the
// program's own code and settings unless they have a tenth of the time.
func topFiles(files []*digest.File) (top []*digest.File) {
	var time, bytes int64
	for _, file := range files {
		time, bytes = time+file.Time, bytes+file.Read+file.Written
	}
	for _, file := range files {
		switch {
		case len(top) == mostFiles:
			return top
		case file.Calls[0].IsSoftware() && file.Time < time/10:
		case len(top) == 0 || file.Time >= time/100 || file.Read+file.Written > bytes/100:
			top = append(top, file)
		}
	}
	return top
}

func some(shown, all int) string {
	if shown == all {
		return ""
	}
	return " (" + text.Count(shown) + " of " + text.Count(all) + ")"
}

// fitName keeps the end of a name, and a dataset's indent.
func fitName(name string, width int) string {
	if dataset, indented := strings.CutPrefix(name, "  "); indented {
		return "  " + text.Tail(dataset, width-2)
	}
	return text.Tail(name, width)
}

func usageCells(u *digest.Usage) []string {
	bytes := func(transfers, bytes int64) string {
		if transfers == 0 {
			return ""
		}
		return page.Mark(u.Estimated, page.Bytes(bytes, u.UnknownSizes > 0))
	}
	bandwidth := ""
	if u.UnknownSizes == 0 && u.Read+u.Written > 0 {
		bandwidth = page.Mark(u.Estimated, text.Rate(u.Read+u.Written, u.Spread.Max))
	}
	return []string{bytes(u.Reads, u.Read), bytes(u.Writes, u.Written), page.Mark(u.Estimated, text.Duration(u.Spread.Max)), bandwidth}
}
