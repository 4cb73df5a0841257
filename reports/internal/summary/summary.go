// Package summary writes the one screen that users see first.
package summary

import (
	"fmt"
	"io"
	"path"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// The lengths of the lists, which keep the summary to a screen.
const (
	mostFiles    = 3
	mostInFlight = 6
	mostWarnings = 8
)

// Write prints the summary.
func Write(w io.Writer, d *digest.Digest) error {
	p := page.New(w, d)
	shown := choose(d)
	p.Section(tree(p, shown))
	p.Section(split(p), waiting(p))
	p.Section(files(p))
	p.Section(datasets(p))
	p.Section(inFlight(p))
	p.Section(p.Overhead(), distortion(p, shown), p.Clocks(), p.WarningLines(mostWarnings))
	addFindings(p, findings.Find(d))
	return p.Flush()
}

func split(p *page.Page) string {
	if len(p.Ranks) == 0 {
		return ""
	}
	total, ranks := p.Total, int64(len(p.Ranks))
	mean := func(time int64) string { return text.Duration(time / ranks) }
	table := text.Table{}
	table.Add("Time per rank", "mean", "share")
	add := func(name string, time int64) { table.Add(name, mean(time), text.Percent(time, total.Wall)) }
	compute, mpi := "compute", "MPI"
	if !p.Traced(profile.LayerMPI) && (total.MPI > 0 || len(p.Ranks) > len(p.Jobs)) {
		compute, mpi = "compute and communication", "MPI_Init and MPI_Finalize"
	}
	if total.ComputeCPU > 0 {
		compute += " (CPU time " + mean(total.ComputeCPU) + ")"
	}
	add("  I/O", total.IO)
	if total.MPI > 0 {
		add("  "+mpi, total.MPI)
	}
	add("  "+compute, total.Compute)
	add("  wall", total.Wall)
	return table.Render(p.Style)
}

// waiting names the rank for which others waited longest, unless all waiting is trivial.
func waiting(p *page.Page) string {
	var total, inCalls int64
	byRank := map[*digest.Rank]int64{}
	var worst *digest.Wait
	for i := range p.Waits {
		wait := &p.Waits[i]
		total += wait.Time
		inCalls += wait.Call.Time
		byRank[wait.Late] += wait.Time
	}
	for i := range p.Waits {
		if wait := &p.Waits[i]; worst == nil || byRank[wait.Late] > byRank[worst.Late] {
			worst = wait
		}
	}
	if worst == nil || total*20 < p.Total.IO {
		return ""
	}
	ranks := int64(len(p.Ranks))
	return page.Paragraph("Of %s per rank in collective I/O, at least %s was waiting for a late rank: most of all for rank %s, in %s.",
		text.Duration(inCalls/ranks), text.Duration(total/ranks), p.RankName(worst.Late.RankID), worst.Call.Path)
}

func files(p *page.Page) string {
	table := usageTable("File", len(p.Files))
	for _, file := range p.Files[:min(len(p.Files), mostFiles)] {
		table.Add(file.Name, usageCells(&file.Usage)...)
	}
	return renderUsage(p, table, len(p.Files))
}

func datasets(p *page.Page) string {
	var moved []*digest.Dataset
	for _, dataset := range p.Datasets {
		if dataset.Reads+dataset.Writes > 0 {
			moved = append(moved, dataset)
		}
	}
	table := usageTable("Dataset", len(moved))
	for _, dataset := range moved[:min(len(moved), mostFiles)] {
		name := dataset.Name
		if dataset.File != "" {
			name = path.Base(dataset.File) + ":" + name
		}
		table.Add(name, usageCells(&dataset.Usage)...)
	}
	return renderUsage(p, table, len(moved))
}

func usageTable(noun string, count int) *text.Table {
	if count > mostFiles {
		noun = fmt.Sprintf("%ss (top %d of %s)", noun, mostFiles, text.Count(count))
	}
	table := &text.Table{Fit: text.Tail}
	table.Add(noun, "read", "written", "max time", "bandwidth")
	return table
}

func renderUsage(p *page.Page, table *text.Table, count int) string {
	if count == 0 {
		return ""
	}
	return table.Render(p.Style)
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

// A stall is the ranks that were in flight in one place.
type stall struct {
	path         *digest.Path
	file, object string
}

func inFlight(p *page.Page) string {
	var order []stall
	ranks, ages := map[stall][]*digest.Rank{}, map[stall]int64{}
	for _, open := range p.InFlight {
		if !open.Innermost {
			continue
		}
		key := stall{open.Path, open.File, open.Object}
		if ranks[key] == nil {
			order = append(order, key)
		}
		ranks[key], ages[key] = append(ranks[key], open.Rank), max(ages[key], open.Age)
	}
	if len(order) == 0 {
		return ""
	}
	lines := []string{p.Style.Bold("Calls that had not returned") + "\n"}
	for _, key := range order[:min(len(order), mostInFlight)] {
		who, age := p.Who(ranks[key]), "for "
		if len(ranks[key]) > 1 {
			age = "for up to "
		}
		place := strings.TrimSpace(key.file + " " + key.object)
		if place != "" {
			place = " on " + place
		}
		lines = append(lines, text.Wrap("  ", who+", "+age+text.Duration(ages[key])+": "+key.path.String()+place))
	}
	if len(order) > mostInFlight {
		lines = append(lines, text.Wrap("  ", "and "+text.Count(len(order)-mostInFlight)+" more, which --format json lists"))
	}
	return strings.Join(lines, "")
}
