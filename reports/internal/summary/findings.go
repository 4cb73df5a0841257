package summary

import (
	"fmt"
	"strings"

	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// mostFindings are given in full, and the others as one line each.
const mostFindings = 3

func addFindings(p *page.Page, found []findings.Finding) {
	if len(found) == 0 && len(p.Roots) > 0 && len(p.InFlight) == 0 {
		p.Section(page.Paragraph("No findings."))
	}
	var brief []string
	for i, f := range found {
		number, cost := fmt.Sprintf("Finding %d: ", i+1), page.Mark(f.Estimated, text.Duration(f.Time))
		if i >= mostFindings {
			brief = append(brief, text.Wrap(number, fmt.Sprintf("%s (%s, %s)", f.Title, f.ID, cost)))
			continue
		}
		if f.Time <= p.Total.IO {
			cost += " (" + text.Percent(f.Time, p.Total.IO) + " of the I/O time)"
		}
		lines := []string{
			p.Style.Bold(strings.TrimSuffix(text.Wrap(number, f.Title+" ("+f.ID+")"), "\n")) + "\n",
			text.Wrap("  Cost: ", cost+" in "+strings.Join(f.Path, " > ")),
		}
		if f.File+f.Object != "" {
			lines = append(lines, text.Wrap("  File: ", page.Place(f.File, f.Object)))
		}
		p.Section(append(lines, text.Wrap("  Why:  ", f.Text), text.Wrap("  Fix:  ", f.Advice))...)
	}
	if len(brief) > 0 {
		p.Section(append(brief, page.Paragraph("--format html and --format json give these in full."))...)
	}
}
