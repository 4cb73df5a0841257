// Package page holds what the reports for a terminal have in common.
package page

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A Page collects sections, with an empty line between them.
type Page struct {
	*digest.Digest
	Style text.Style

	w        io.Writer
	sections []string
}

// New starts a page with the command and the size of the run.
func New(w io.Writer, d *digest.Digest) *Page {
	p := &Page{Digest: d, Style: text.StyleFor(w), w: w}
	facts := []string{text.Plural(len(d.Ranks), "rank")}
	if len(d.Jobs) > 1 {
		facts[0] += " of " + text.Plural(len(d.Jobs), "job")
	} else if len(d.Jobs) == 1 && d.Jobs[0].Program != "" {
		facts[0] += " of " + text.Head(d.Jobs[0].Program, text.Columns/2)
	}
	if len(d.Hosts) > 0 {
		facts[0] += " on " + text.Plural(len(d.Hosts), "host")
	}
	facts = append(facts, text.Duration(d.Duration))
	if d.ExitStatus != nil {
		facts = append(facts, fmt.Sprintf("exit status %d", *d.ExitStatus))
	}
	killed := slices.DeleteFunc(slices.Clone(d.Ranks), func(rank *digest.Rank) bool { return rank.Signal == 0 })
	if len(killed) > 0 {
		facts = append(facts, p.Who(killed)+" ended by a signal")
	}
	if !d.Complete {
		facts = append(facts, "INCOMPLETE")
	}
	title := p.Style.Bold("iotrace: " + text.Middle(text.Command(d.Command), text.Columns-len("iotrace: ")))
	p.Section(title+"\n", Paragraph("%s", strings.Join(facts, ", ")), Paragraph("%s", p.AddedJobs()))
	return p
}

// AddedJobs says which jobs are added up, if there are several.
func (p *Page) AddedJobs() string {
	const shown = 4
	if len(p.Jobs) < 2 {
		return ""
	}
	var jobs []string
	for i, job := range p.Jobs[:min(len(p.Jobs), shown)] {
		jobs = append(jobs, fmt.Sprintf("%d is %s (%s)", i+1, job.Program, text.Plural(job.Ranks, "rank")))
	}
	if len(p.Jobs) > shown {
		jobs = append(jobs, "and so on")
	}
	return fmt.Sprintf("The command ran several jobs, which are added up here: job %s. Rank 2:0 is rank 0 of job 2, "+
		"and --job 2 shows that job alone.", strings.Join(jobs, ", "))
}

// Section adds lines, unless there are none.
func (p *Page) Section(lines ...string) {
	if section := strings.Join(lines, ""); section != "" {
		p.sections = append(p.sections, section)
	}
}

// Flush writes the page.
func (p *Page) Flush() error {
	_, err := io.WriteString(p.w, strings.Join(p.sections, "\n"))
	return err
}

// Paragraph formats and wraps.
func Paragraph(format string, args ...any) string {
	if paragraph := fmt.Sprintf(format, args...); paragraph != "" {
		return text.Wrap("", paragraph)
	}
	return ""
}

// Warning wraps a sentence after a label, and cuts it after about ten lines.
func (p *Page) Warning(label, sentence string) string {
	if sentence == "" {
		return ""
	}
	sentence = text.Head(sentence, 10*text.Columns)
	return p.Style.Yellow(label) + strings.TrimPrefix(text.Wrap(label+" ", sentence), label)
}

// WarningLines lists at most so many warnings.
func (p *Page) WarningLines(most int) string {
	var lines []string
	for _, warning := range p.Warnings {
		label := "Note:"
		if warning.Incomplete {
			label = "Incomplete:"
		}
		lines = append(lines, p.Warning(label, warning.Text))
	}
	if len(lines) > most+1 {
		lines = append(lines[:most], Paragraph("--format json has %s more warnings.", text.Count(len(lines)-most)))
	}
	return strings.Join(lines, "")
}

// Slowest names the slowest rank, where there is a choice.
func (p *Page) Slowest(spread digest.Spread) string {
	if len(p.Ranks) < 2 || spread.Max == spread.Min {
		return ""
	}
	return p.RankName(spread.MaxRank.RankID)
}

// OverRanks is the spread of a figure of each rank.
func (p *Page) OverRanks(figure func(*digest.Rank) int64) digest.Spread {
	var spread digest.Spread
	for _, rank := range p.Ranks {
		spread.Add(rank, figure(rank))
	}
	return spread
}

// Overhead states the cost of tracing, and where it distorts.
func (p *Page) Overhead() string {
	return Paragraph("%s", p.Cost()) + p.Warning("Note:", p.Distortion())
}

// Clocks states how well the clocks of several hosts agree.
func (p *Page) Clocks() string {
	switch {
	case len(p.Hosts) < 2:
		return ""
	case p.ClockUncertainty < 0:
		return Paragraph("The hosts' clocks were not compared: moments on different hosts may be off.")
	}
	return Paragraph("The hosts' clocks agree to within %s.", text.Duration(p.ClockUncertainty))
}

// Legend explains the marks of Calls, if the page may have any.
func (p *Page) Legend() string {
	if p.Estimated {
		return Paragraph("~ marks rows that are estimated.")
	}
	return ""
}

// FitCall shortens an indented function name. MPI's names differ at their end.
func FitCall(name string, width int) string {
	function := strings.TrimLeft(name, " ")
	if indent := len(name) - len(function); strings.HasPrefix(function, "MPI_") && indent < width {
		return name[:indent] + text.Tail(function, width-indent)
	}
	return text.Head(name, width)
}
