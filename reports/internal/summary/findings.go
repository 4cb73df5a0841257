package summary

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// mostFindings are given in full, and the others as one line each.
const mostFindings = 3

func addFindings(p *page.Page, found []findings.Finding) {
	var brief []string
	for i, finding := range found {
		title := text.Wrap(fmt.Sprintf("Finding %d: ", i+1), fmt.Sprintf("%s (%s, %s)", finding.Title, finding.ID, text.Duration(finding.Time)))
		if i >= mostFindings {
			brief = append(brief, title)
			continue
		}
		lines := []string{p.Style.Bold(strings.TrimSuffix(title, "\n")) + "\n"}
		place := []string{strings.Join(finding.Path, " > "), strings.TrimSpace(finding.File + " " + finding.Object)}
		if place = slices.DeleteFunc(place, func(s string) bool { return s == "" }); len(place) > 0 {
			lines = append(lines, text.Wrap("  In:  ", strings.Join(place, " on ")))
		}
		p.Section(append(lines, text.Wrap("  Why: ", finding.Text), text.Wrap("  Fix: ", finding.Advice))...)
	}
	if len(brief) > 0 {
		p.Section(append(brief, page.Paragraph("--format html and --format json give these in full."))...)
	}
}
