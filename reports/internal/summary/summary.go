// Package summary writes the one screen that users see first.
package summary

import (
	"io"
	"slices"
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
	mostDatasets = 3
	mostInFlight = 6
	mostWarnings = 8
)

// Write prints the summary.
func Write(w io.Writer, d *digest.Digest) error {
	p := page.New(w, d)
	hung := isHung(d)
	if hung {
		p.Section(inFlight(p))
	}
	p.Section(tree(p, choose(d)))
	p.Section(split(p), page.Paragraph("%s", p.Waiting()))
	p.Section(files(p))
	if !hung {
		p.Section(inFlight(p))
	}
	p.Section(p.Overhead(), p.Clocks(), p.WarningLines(mostWarnings))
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

// isHung is true where the calls that had not returned are the news.
func isHung(d *digest.Digest) bool {
	return len(d.Roots) == 0 || slices.ContainsFunc(d.InFlight, func(open digest.InFlight) bool { return open.Innermost && 2*open.Age > open.Rank.Wall })
}

func inFlight(p *page.Page) string {
	stalls := p.Stalls()
	if len(stalls) == 0 {
		return ""
	}
	if rest := len(stalls) - mostInFlight; rest > 0 {
		stalls = append(stalls[:mostInFlight], "and "+text.Count(rest)+" more, which --format json lists")
	}
	lines := []string{p.Style.Bold("Calls that had not returned") + "\n"}
	for _, stall := range append(stalls, p.Absent()...) {
		lines = append(lines, text.Wrap("  ", stall))
	}
	return strings.Join(lines, "")
}
