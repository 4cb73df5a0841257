package reports

import (
	"fmt"
	"io"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/diff"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/html"
)

// A Comparison is what changed between two runs.
type Comparison struct{ diff *diff.Diff }

// Compare reads two profiles.
func Compare(before, after profile.Profile) (Comparison, error) {
	earlier, err := digest.Of(before)
	if err != nil {
		return Comparison{}, err
	}
	later, err := digest.Of(after)
	if err != nil {
		return Comparison{}, err
	}
	return Comparison{diff.Of(earlier, later)}, nil
}

// Write renders the comparison as "summary", "json" or "html".
func (c Comparison) Write(w io.Writer, format string) error {
	switch format {
	case "summary":
		return c.diff.WriteText(w)
	case "json":
		return c.diff.WriteJSON(w)
	case "html":
		return html.WriteDiff(w, c.diff)
	}
	return fmt.Errorf("unknown format %q for a diff: use summary, json or html", format)
}

// Exceeds reports whether the I/O time grew by more than a percentage.
func (c Comparison) Exceeds(percent float64) bool { return c.diff.Exceeds(percent) }
