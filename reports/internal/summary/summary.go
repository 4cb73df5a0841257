// Package summary writes the one screen that users see first.
package summary

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// The lengths of the lists, which keep the summary to a screen.
const (
	mostFiles    = 3
	mostDatasets = 3
	mostSites    = 3
	mostJobs     = 6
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
	p.Section(split(p), page.Paragraph("%s", p.WhereTimeWent()), page.Paragraph("%s", p.Waiting()),
		page.Paragraph("%s", page.Unmeasured(d)))
	p.Section(files(p), page.Paragraph("%s", p.OutsideIO()))
	p.Section(targets(p))
	p.Section(sites(p))
	if !hung {
		p.Section(inFlight(p))
	}
	p.Section(p.Overhead(), p.Clocks(), p.WarningLines(mostWarnings))
	addFindings(p, findings.Find(d))
	return p.Flush()
}

func sites(p *page.Page) string {
	top := p.CostliestSites(mostSites)
	if len(top) == 0 {
		return ""
	}
	table := &text.Table{Fit: text.Tail}
	table.Add("Your code", "main call", "time")
	for _, site := range top {
		table.Add(site.String(), site.Path.Label(), page.Mark(true, text.Duration(site.Time)))
	}
	return table.Render(p.Style)
}

// isHung is true if no call has finished, or one has been open for half of its rank's life.
func isHung(d *digest.Digest) bool {
	long := func(open digest.InFlight) bool { return open.Innermost && 2*open.Age > open.Rank.Wall }
	return len(d.Roots) == 0 || slices.ContainsFunc(d.InFlight, long)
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
	for _, stall := range append(stalls, p.AbsentRanks()...) {
		lines = append(lines, text.Wrap("  ", stall))
	}
	return strings.Join(lines, "")
}

// mostFindings are given in full, and the others as one line each.
const mostFindings = 3

func addFindings(p *page.Page, found []findings.Finding) {
	unexplained := findings.Unexplained(p.Digest, found)
	if len(found) == 0 && unexplained == "" && len(p.Roots) > 0 && len(p.InFlight) == 0 {
		p.Section(page.Paragraph("No findings."))
	}
	var brief []string
	for i, f := range found {
		number, cost := fmt.Sprintf("Finding %d: ", i+1), page.Mark(f.Estimated, text.Duration(f.Time))
		if i >= mostFindings {
			brief = append(brief, text.Wrap(number, fmt.Sprintf("%s (%s, %s)", f.Title, f.ID, cost)))
			continue
		}
		lines := []string{
			p.Style.Bold(strings.TrimSuffix(text.Wrap(number, f.Title+" ("+f.ID+")"), "\n")) + "\n",
			text.Wrap("  Cost: ", describeCost(p, &f)),
		}
		if f.Site.Known() {
			lines = append(lines, text.Wrap("  Code: ", f.Site.String()))
		}
		if f.File+f.Object != "" {
			lines = append(lines, text.Wrap("  File: ", page.Place(f.File, f.Object)))
		}
		p.Section(append(lines, text.Wrap("  Why:  ", f.Text), text.Wrap("  Fix:  ", f.Advice))...)
	}
	if len(brief) > 0 {
		p.Section(append(brief, page.Paragraph("--format html and --format json give these in full."))...)
	}
	p.Section(page.Paragraph("%s", unexplained))
}

// describeCost is as in "30% of the wall time, in H5Dwrite (1.01 s over all ranks)".
func describeCost(p *page.Page, f *findings.Finding) string {
	where, time := f.Call.Path.Caller().String(), page.Mark(f.Estimated, text.Duration(f.Time))
	if slices.ContainsFunc(f.Calls, func(c *digest.Call) bool { return c.Path.Caller() != f.Call.Path.Caller() }) {
		where += " and other calls"
	}
	if len(p.Ranks) > 1 {
		time += " over all ranks"
	} else if f.Time > f.WallTime+f.WallTime/20 {
		time += " over all threads and workers"
	}
	return fmt.Sprintf("%s of the wall time, in %s (%s)", text.Percent(f.WallTime, p.Total.Wall), where, time)
}
