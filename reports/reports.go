// Package reports renders a profile in each of iotrace's formats.
package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/diff"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/filter"
	"iotrace/reports/internal/html"
	"iotrace/reports/internal/jobs"
	"iotrace/reports/internal/text"
)

// Options holds what a format needs besides the profile.
type Options struct {
	// Folder is where a format with Format.Folder puts its files.
	Folder string
}

// A Format is one way to render a profile.
type Format struct {
	Name string
	// About is a few words for help texts.
	About string
	// Binary formats are not written to a terminal.
	Binary bool
	// Folder formats put files into Options.Folder, and only notes into the writer.
	Folder bool

	write writeFunc
}

// Formats lists the formats, with the default first.
func Formats() []Format { return slices.Clone(formats) }

// Lookup finds a format by name. Its error lists the valid names.
func Lookup(name string) (Format, error) {
	var names []string
	for _, format := range formats {
		if format.Name == name {
			return format, nil
		}
		names = append(names, format.Name)
	}
	return Format{}, fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(names, ", "))
}

// Check says beforehand whether Write would refuse this format and destination.
func Check(w io.Writer, format string, options Options) error {
	found, err := Lookup(format)
	switch {
	case err != nil:
		return err
	case found.Folder && options.Folder == "":
		return fmt.Errorf("the %s format is a folder of files: name it with iotrace report -o FOLDER", format)
	case found.Binary && text.IsTerminal(w):
		return fmt.Errorf("the %s format is not for a terminal: save it with iotrace report -o PATH", format)
	}
	return nil
}

// Write renders p to w, in colour if w is a terminal and NO_COLOR is not set.
func Write(w io.Writer, p profile.Profile, format string, options Options) error {
	if err := Check(w, format, options); err != nil {
		return err
	}
	found, _ := Lookup(format)
	if err := found.write(w, p, options); err != nil {
		return fmt.Errorf("write the %s report: %w", format, err)
	}
	return nil
}

// A Selection names a part of a run. Fields that are zero select everything.
type Selection struct {
	// Job is a job's ID, or its number in the summary.
	Job string
	// Ranks is a list such as "0,4-7".
	Ranks string
	// Files holds names, folders and globs.
	Files  []string
	Layers []string
	// From and To count from the start of the run. They need a profile with events.
	From, To time.Duration
}

// Select returns the selected part of p, with a warning that says what is shown.
// A selection that names something the profile lacks is an error.
func Select(p profile.Profile, s Selection) (profile.Profile, error) {
	var err error
	if s.Job != "" {
		p, err = filter.Job(p, s.Job)
	}
	if err == nil && s.Ranks != "" {
		p, err = filter.Ranks(p, s.Ranks)
	}
	if err == nil && (s.From != 0 || s.To != 0) {
		p, err = filter.Window(p, int64(s.From), int64(s.To))
	}
	if err == nil && len(s.Files) > 0 {
		p, err = filter.Files(p, s.Files)
	}
	if err == nil && len(s.Layers) > 0 {
		p, err = filter.Layers(p, s.Layers)
	}
	return p, err
}

// A Comparison is what changed between two runs.
type Comparison struct{ diff *diff.Diff }

// Compare reads two profiles.
func Compare(before, after profile.Profile) (Comparison, error) {
	var runs [2]diff.Run
	for i, p := range []profile.Profile{before, after} {
		d, err := digest.Of(p)
		if err != nil {
			return Comparison{}, err
		}
		runs[i] = diff.RunOf(d)
	}
	return Comparison{diff.Of(runs[0], runs[1])}, nil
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

type (
	// A Job is the few figures of one profile that a list of many jobs needs.
	Job = jobs.Job
	// Jobs is a list of many jobs, which its Write method renders.
	Jobs = jobs.List
	// JobsOptions says how to render Jobs.
	JobsOptions = jobs.Options
)

// SummarizeJob reads a profile. The caller fills in the job's User and Profiles.
func SummarizeJob(p profile.Profile) (*Job, error) {
	d, err := digest.Of(p)
	if err != nil {
		return nil, err
	}
	return jobs.Summarize(p.Headers(), d), nil
}
