// Package summary writes the one screen that users see first.
package summary

import (
	"io"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// The lengths of the lists, which keep the summary to a screen.
const (
	mostFiles    = 3
	mostDatasets = 3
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
	if ranks == 1 {
		table.Add("Time", "", "share")
	} else {
		table.Add("Time per rank", "mean", "share")
	}
	add := func(name string, time int64) {
		table.Add(name, page.Mark(p.Estimated && time != total.Wall, mean(time)), text.Percent(time, total.Wall))
	}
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
