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
	if d.total.growth() > 0 {
		headline = style.Red(headline)
	} else if d.total.growth() < 0 {
		headline = style.Green(headline)
	}
	out := []string{describe("Before", d.before), describe("After ", d.after), "\n", headline, "\n"}
	for _, warning := range d.warnings() {
		out = append(out, style.Yellow(text.Wrap("Warning: ", warning)))
	}
	out = append(out,
		d.table(style, "Call path", "calls", telling(d.paths)), d.table(style, "File", "transfers", d.files),
		list(style.Green("Findings that went"), d.went), list(style.Red("Findings that came"), d.came),
		list(style.Bold("Findings that stayed"), d.stayed))
	_, err := io.WriteString(w, strings.Join(out, ""))
	return err
}

// headline is as in "I/O time: 2.00 s -> 1.00 s (-50%), summed over ranks".
func (d *Diff) headline() string {
	return fmt.Sprintf("I/O time: %s -> %s (%s), summed over ranks",
		d.total.before.duration(), d.total.after.duration(), d.total.percent())
}

func describe(label string, d *digest.Digest) string {
	size := fmt.Sprintf(" (%s, %s)", text.Plural(len(d.Ranks), "rank"), text.Duration(d.Duration))
	return label + "  " + text.Middle(text.Command(d.Command), text.Columns-len(label)-2-text.Width(size)) + size + "\n"
}

func (f figures) duration() string { return page.Mark(f.estimated, text.Duration(f.time)) }

func (c change) percent() string {
	switch {
	case c.growth() == 0:
		return "0%"
	case c.before.time == 0:
		return "new"
	case c.after.time == 0:
		return "gone"
	case c.after.time >= 10*c.before.time:
		return text.Count(c.after.time/c.before.time) + "x"
	}
	percent := 100 * float64(c.growth()) / float64(c.before.time)
	if percent < -99 || percent > -1 && percent < 1 {
		return fmt.Sprintf("%+.1f%%", max(percent, -99.9))
	}
	return fmt.Sprintf("%+.0f%%", percent)
}

func (d *Diff) table(style text.Style, title, unit string, changes []change) string {
	least := max(d.total.before.time, d.total.after.time) / shownPart
	changes = slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return abs(c.growth()) <= least })
	if len(changes) == 0 {
		return fmt.Sprintf("\nNo %s changed by more than 1%% of the I/O time.\n", strings.ToLower(title))
	}
	table := text.Table{Fit: text.Tail}
	table.Add(title, "before", "after", "change", unit)
	for _, c := range changes[:min(len(changes), shownRows)] {
		calls := text.Count(c.after.calls)
		if c.before.calls != c.after.calls {
			calls = text.Count(c.before.calls) + " -> " + calls
		}
		table.Add(strings.Join(c.name(), " > "), c.before.duration(), c.after.duration(), c.percent(), calls)
	}
	out := "\n" + table.Render(style)
	if rest := len(changes) - shownRows; rest > 0 {
		out += fmt.Sprintf("and %s more: see --format json\n", text.Count(rest))
	}
	return out
}

// telling leaves out the paths whose change is that of the call around them.
func telling(paths []change) []change {
	byName := map[string]change{}
	for _, c := range paths {
		byName[strings.Join(c.name(), " > ")] = c
	}
	return slices.DeleteFunc(slices.Clone(paths), func(c change) bool {
		outer, found := byName[strings.Join(c.name()[:len(c.name())-1], " > ")]
		return found && outer.before.calls == c.before.calls && outer.after.calls == c.after.calls && abs(outer.growth()-c.growth()) <= abs(outer.growth())/10
	})
}

func list(title string, found []findings.Finding) string {
	if len(found) == 0 {
		return ""
	}
	out := []string{"\n", title, "\n"}
	for _, f := range found {
		head := fmt.Sprintf("  %s, %s  ", f.ID, text.Duration(f.Time))
		out = append(out, head, text.Tail(page.Place(f.File, f.Object), text.Columns-text.Width(head)), "\n", text.Wrap("    ", f.Text))
	}
	return strings.Join(out, "")
}

// warnings lists what makes the two runs hard to compare.
func (d *Diff) warnings() []string {
	warnings := []string{}
	if len(d.before.Ranks) != len(d.after.Ranks) {
		warnings = append(warnings, "the runs differ in their number of ranks, and times are summed over ranks")
	}
	if !slices.Equal(slices.Sorted(slices.Values(d.before.Layers)), slices.Sorted(slices.Values(d.after.Layers))) {
		warnings = append(warnings, "the runs traced different layers: use the same --layers for both")
	}
	for i, run := range []*digest.Digest{d.before, d.after} {
		which := []string{"earlier", "later"}[i]
		if run.Estimated {
			warnings = append(warnings, fmt.Sprintf("some of the %s run's figures are estimated from samples (~)", which))
		} else if !run.Complete {
			warnings = append(warnings, fmt.Sprintf("the %s profile is incomplete: iotrace report says why", which))
		}
		if run.ExitStatus != nil && *run.ExitStatus != 0 {
			warnings = append(warnings, fmt.Sprintf("the %s run ended with status %d", which, *run.ExitStatus))
		}
	}
	return warnings
}
