package summary

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

const mostTargets = 4

// targets lists the Lustre targets with most bytes.
func targets(p *page.Page) string {
	all, unplaced := p.Targets()
	if len(all) == 0 {
		return ""
	}
	total := unplaced
	for _, target := range all {
		total += target.Read + target.Written
	}
	hasMounts := slices.ContainsFunc(all, func(t *digest.Target) bool { return t.Mount != all[0].Mount })
	table := &text.Table{Fit: text.Tail}
	table.Add("Lustre targets", "files", "read", "written", "share")
	for _, target := range all[:min(len(all), mostTargets)] {
		name := fmt.Sprintf("OST %d", target.Target)
		if target.Target == profile.MDT {
			name = "MDT"
		}
		if hasMounts {
			name = target.Mount + " " + name
		}
		cells := []string{text.Count(target.Files), "", "", text.Percent(target.Read+target.Written, total)}
		for i, bytes := range []int64{target.Read, target.Written} {
			if bytes > 0 {
				cells[1+i] = page.Mark(p.Estimated, text.Bytes(bytes))
			}
		}
		table.Add(name, cells...)
	}
	var notes []string
	if rest := len(all) - mostTargets; rest > 0 {
		last := all[len(all)-1]
		notes = append(notes,
			fmt.Sprintf("The table leaves out %s, of which the least used has %s.", text.Plural(rest, "other target"),
				text.Bytes(last.Read+last.Written)))
	}
	if unplaced > 0 {
		notes = append(notes, "The targets of "+text.Bytes(unplaced)+" are unknown.")
	}
	return table.Render(p.Style) + page.Paragraph("%s", strings.Join(notes, " "))
}
