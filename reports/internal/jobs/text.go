package jobs

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

const (
	// advised is the number of top findings that are given in full. No user is told of one twice.
	advised = 3
	// maxName is the width of a column of names.
	maxName = 32
)

// A column of the text. Figures stand to the right.
type column struct {
	title    string
	isFigure bool
	cell     func(*row) string
}

func (t *table) columns() []column {
	columns := []column{
		{"at stake", true, func(r *row) string {
			if r.top == nil {
				return "-"
			}
			return page.Mark(r.estimated, text.Duration(r.stake))
		}},
		{"I/O", true, func(r *row) string { return page.Mark(r.estimated, text.Percent(r.io, r.wall)) }},
		{"bytes", true, func(r *row) string {
			return page.Mark(r.estimated, page.Bytes(r.traffic.Read+r.traffic.Written, unknownSizes(r) > 0))
		}},
	}
	finding := column{"top finding", false, func(r *row) string {
		if r.top == nil {
			return "-"
		}
		return r.top.ID
	}}
	profile := func(r *row) string {
		files := r.example.Profiles
		name := text.Safe(files[0])
		if len(files) > 1 {
			name += " and " + text.Count(len(files)-1) + " more"
		}
		if r.incomplete {
			name += " *"
		}
		if r.failed {
			name += " !"
		}
		return name
	}
	if t.by == "" {
		return append(columns,
			column{"nodes", true, func(r *row) string { return text.Count(r.example.nodes) }},
			column{"user", false, func(r *row) string { return text.Head(r.example.User, maxName) }},
			column{"program", false, func(r *row) string { return text.Head(r.example.program, maxName) }},
			finding, column{"profile", false, profile})
	}
	columns = append(columns, column{"jobs", true, func(r *row) string { return text.Count(r.jobs) }})
	if t.by != "user" {
		columns = append(columns, column{"users", true, func(r *row) string { return text.Count(len(r.users)) }})
	}
	columns = append(columns, column{t.by, false, func(r *row) string { return text.Tail(r.name, maxName) }})
	if t.by != "finding" {
		columns = append(columns, finding)
	}
	return append(columns, column{"worst job", false, profile})
}

func writeText(w io.Writer, t *table) error {
	style := text.StyleFor(w)
	sections := []string{t.headline()}
	if len(t.rows) > 0 {
		sections = append(sections, t.layOut(style)+t.legend())
	}
	told := map[[2]string]bool{}
	for _, r := range t.rows {
		if r.top == nil || len(told) == advised {
			break
		}
		if news := [2]string{r.example.User, r.top.ID}; !told[news] {
			told[news], sections = true, append(sections, advice(style, r))
		}
	}
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

func (t *table) headline() string {
	headline := "No job matches."
	if others := slices.Sorted(maps.Keys(t.otherFindings)); len(others) > 0 {
		headline += " The findings that occur are " + strings.Join(others, ", ") + "."
	}
	if len(t.jobs) > 0 {
		users, first, last := map[string]bool{}, t.jobs[0].end, t.jobs[0].end
		for _, job := range t.jobs {
			users[job.User], first, last = true, min(first, job.end), max(last, job.end)
		}
		headline = fmt.Sprintf("%s of %s ended from %s to %s.",
			text.Plural(len(t.jobs), "job"), text.Plural(len(users), "user"),
			time.Unix(0, first).Format("2006-01-02 15:04"), time.Unix(0, last).Format("2006-01-02 15:04 MST"))
	}
	if len(t.unreadable) > 0 {
		headline += " Input that could not be read is left out (" + text.Plural(len(t.unreadable), "error") + ")."
	}
	return page.Paragraph("%s", headline)
}

// layOut never cuts the last column, so that a profile's name can be copied.
func (t *table) layOut(style text.Style) string {
	lines := make([]string, 1+len(t.rows))
	columns := t.columns()
	for i, c := range columns {
		cells, width := []string{c.title}, len(c.title)
		for _, r := range t.rows {
			cell := c.cell(r)
			cells, width = append(cells, cell), max(width, text.Width(cell))
		}
		for line, cell := range cells {
			switch padding := strings.Repeat(" ", width-text.Width(cell)); {
			case i == len(columns)-1:
				lines[line] += cell
			case c.isFigure:
				lines[line] += padding + cell + "  "
			default:
				lines[line] += cell + padding + "  "
			}
		}
	}
	lines[0] = style.Bold(lines[0])
	rest := ""
	if t.cut > 0 {
		rest = "and " + text.Count(t.cut) + " more, which --limit 0 shows\n"
	}
	return strings.Join(lines, "\n") + "\n" + rest
}

func (t *table) legend() string {
	notes := "At stake is the time in the calls that findings blame, summed over ranks. " +
		"I/O is the share of the wall time in I/O calls."
	if slices.ContainsFunc(t.rows, func(r *row) bool { return r.incomplete }) {
		notes += " * marks rows with an incomplete profile; iotrace report says what it lacks."
	}
	if slices.ContainsFunc(t.rows, func(r *row) bool { return r.failed }) {
		notes += " ! marks rows with a job that failed or was killed."
	}
	if slices.ContainsFunc(t.rows, func(r *row) bool { return r.estimated }) {
		notes += " ~ marks estimates from samples."
	}
	return page.Paragraph("%s", notes)
}

// advice is what to tell the user of a row's worst job.
func advice(style text.Style, r *row) string {
	job, finding := r.example, r.top
	title := text.Wrap("Tell ", job.User+": "+finding.Title+" ("+finding.ID+")")
	cost := page.Mark(finding.Estimated, text.Duration(finding.Time))
	lines := []string{
		style.Bold(strings.TrimSuffix(title, "\n")) + "\n",
		text.Wrap("  Cost: ", cost+" in one job of "+cmp.Or(job.program, "an unknown program")),
	}
	if place := page.Place(finding.File, finding.Object); place != "" {
		lines = append(lines, text.Wrap("  File: ", place))
	}
	if finding.Site.Known() {
		lines = append(lines, text.Wrap("  Code: ", finding.Site.String()))
	}
	return strings.Join(append(lines, text.Wrap("  Why:  ", finding.Text), text.Wrap("  Fix:  ", finding.Advice),
		"  See:  iotrace report "+text.Safe(arguments(job))+"\n"), "")
}

// arguments quotes a job's profiles for a shell.
func arguments(job *Job) string {
	words := slices.Clone(job.Profiles)
	for i, word := range words {
		if strings.HasPrefix(word, "-") {
			words[i] = "./" + word
		}
	}
	return text.Command(words)
}
