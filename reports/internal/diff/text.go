package diff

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

// A table shows up to shownRows rows, whose time changed by 1/shownPart of the longer run's I/O time.
const (
	shownRows = 10
	shownPart = 100
)

// WriteText writes the comparison for a terminal.
func (d *Diff) WriteText(w io.Writer) error {
	style := text.StyleFor(w)
	headline := d.headline()
	if d.Total.Growth() > 0 {
		headline = style.Red(headline)
	} else if d.Total.Growth() < 0 {
		headline = style.Green(headline)
	}
	out := []string{describe("Before", d.Before), describe("After ", d.After), "\n", headline, "\n"}
	for _, warning := range d.Warnings() {
		out = append(out, style.Yellow(text.Wrap("Warning: ", warning)))
	}
	out = append(out,
		d.table(style, "Call path", "calls", withoutEchoes(d.Paths)), d.table(style, "File", "transfers", d.Files),
		list(style.Green("Findings that are gone"), d.Went), list(style.Red("New findings"), d.Came),
		list(style.Bold("Findings that remain"), d.Stayed))
	_, err := io.WriteString(w, strings.Join(out, ""))
	return err
}

// headline is as in "I/O time: 2.00 s -> 1.00 s (-50%), summed over ranks".
func (d *Diff) headline() string {
	return fmt.Sprintf("I/O time: %s -> %s (%s), summed over ranks",
		d.Total.Before.Duration(), d.Total.After.Duration(), d.Total.Percent())
}

func describe(label string, d *digest.Digest) string {
	size := fmt.Sprintf(" (%s, %s)", text.Plural(len(d.Ranks), "rank"), text.Duration(d.Duration))
	return label + "  " + text.Middle(text.Command(d.Command), text.Columns-len(label)-2-text.Width(size)) + size + "\n"
}

// Duration writes the time, marked if it is estimated.
func (s Side) Duration() string { return page.Mark(s.Estimated, text.Duration(s.Time)) }

// Percent writes the growth, as in "-50%" or "new".
func (c Change) Percent() string {
	switch {
	case c.Growth() == 0:
		return "0%"
	case c.Before.Time == 0:
		return "new"
	case c.After.Time == 0:
		return "gone"
	case c.After.Time >= 10*c.Before.Time:
		return text.Count(c.After.Time/c.Before.Time) + "x"
	}
	percent := 100 * float64(c.Growth()) / float64(c.Before.Time)
	if percent < -99 || percent > -1 && percent < 1 {
		return fmt.Sprintf("%+.1f%%", max(percent, -99.9))
	}
	return fmt.Sprintf("%+.0f%%", percent)
}

func (d *Diff) table(style text.Style, title, unit string, changes []Change) string {
	least := max(d.Total.Before.Time, d.Total.After.Time) / shownPart
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return abs(c.Growth()) <= least })
	if len(changes) == 0 {
		return fmt.Sprintf("\nNo %s changed by more than 1%% of the I/O time.\n", strings.ToLower(title))
	}
	table := text.Table{Fit: text.Tail}
	table.Add(title, "before", "after", "change", unit)
	for _, c := range changes[:min(len(changes), shownRows)] {
		calls := text.Count(c.After.Calls)
		if c.Before.Calls != c.After.Calls {
			calls = text.Count(c.Before.Calls) + " -> " + calls
		}
		table.Add(strings.Join(c.Name(), " > "), c.Before.Duration(), c.After.Duration(), c.Percent(), calls)
	}
	out := "\n" + table.Render(style)
	if rest := len(changes) - shownRows; rest > 0 {
		out += fmt.Sprintf("and %s more: see --format json\n", text.Count(rest))
	}
	return out
}

// withoutEchoes leaves out the paths whose change is that of the call around them.
func withoutEchoes(paths []Change) []Change {
	byName := map[string]Change{}
	for _, c := range paths {
		byName[strings.Join(c.Name(), " > ")] = c
	}
	return slices.DeleteFunc(slices.Clone(paths), func(c Change) bool {
		outer, found := byName[strings.Join(c.Name()[:len(c.Name())-1], " > ")]
		return found && outer.Before.Calls == c.Before.Calls && outer.After.Calls == c.After.Calls &&
			abs(outer.Growth()-c.Growth()) <= abs(outer.Growth())/10
	})
}

func list(title string, found []findings.Finding) string {
	if len(found) == 0 {
		return ""
	}
	out := []string{"\n", title, "\n"}
	for _, f := range found {
		head := fmt.Sprintf("  %s, %s  ", f.ID, text.Duration(f.Time))
		out = append(out, head, text.Tail(page.Place(f.File, f.Object), text.Columns-text.Width(head)), "\n",
			text.Wrap("    ", f.Text))
	}
	return strings.Join(out, "")
}

// Warnings lists what makes the two runs hard to compare.
func (d *Diff) Warnings() []string {
	warnings := []string{}
	if len(d.Before.Ranks) != len(d.After.Ranks) {
		warnings = append(warnings, "the runs differ in their number of ranks, and times are summed over ranks")
	}
	// The engines have different default layers.
	if !slices.Equal(d.Before.Engines, d.After.Engines) && len(d.Before.Engines) > 0 && len(d.After.Engines) > 0 {
		warnings = append(warnings,
			"the runs were traced by different engines, whose cost and layers differ: use one --engine for both")
	} else if !slices.Equal(slices.Sorted(slices.Values(d.Before.Layers)),
		slices.Sorted(slices.Values(d.After.Layers))) {
		warnings = append(warnings, "the runs traced different layers: use the same --layers for both")
	}
	for i, run := range []*digest.Digest{d.Before, d.After} {
		which := []string{"earlier", "later"}[i]
		if run.Estimated {
			warnings = append(warnings,
				fmt.Sprintf("some of the %s run's figures are estimated from samples (~)", which))
		} else if !run.Complete {
			warnings = append(warnings, fmt.Sprintf("the %s profile is incomplete: iotrace report says why", which))
		}
		if run.ExitStatus != nil && *run.ExitStatus != 0 {
			warnings = append(warnings, fmt.Sprintf("the %s run ended with status %d", which, *run.ExitStatus))
		}
	}
	return warnings
}
