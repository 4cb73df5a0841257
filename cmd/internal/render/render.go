// Package render does the work of the commands that read saved profiles: report, diff and jobs.
package render

import (
	"fmt"
	"io"
	"os"

	"iotrace/aggregate"
	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/jobs"
	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/terminal"
	"iotrace/reports"
)

// An Output is the format of a report, and its path or nothing for stdout.
type Output struct{ Format, Path string }

// save spares the profiles that the report is about.
func (o Output) save(write func(io.Writer) error, about ...profile.Profile) error {
	if o.Path == "" || o.Path == "-" || o.Path == "/dev/stdout" {
		return write(os.Stdout)
	}
	return aggregate.SaveReport(o.Path, write, about...)
}

// Report renders what is selected of some profiles.
func Report(paths []string, input aggregate.Options, selection reports.Selection, out Output) error {
	format, err := reports.Lookup(out.Format)
	if err != nil {
		return err
	}
	whole, err := aggregate.Open(paths, input)
	if err != nil {
		return err
	}
	p, err := reports.Select(whole, selection)
	if err != nil {
		return err
	}
	if format.Folder {
		return reports.Write(os.Stdout, p, out.Format, reports.Options{Folder: out.Path})
	}
	return out.save(func(w io.Writer) error { return reports.Write(w, p, out.Format, reports.Options{}) }, whole)
}

// Diff compares two runs, and ends with status 1 if the I/O time grew by more than a percentage.
func Diff(paths [2]string, input aggregate.Options, limit float64, out Output) (err error) {
	var runs [2]profile.Profile
	for i, path := range paths {
		if runs[i], err = aggregate.Open([]string{path}, input); err != nil {
			return err
		}
	}
	comparison, err := reports.Compare(runs[0], runs[1])
	if err != nil {
		return err
	}
	err = out.save(func(w io.Writer) error { return comparison.Write(w, out.Format) }, runs[:]...)
	if err == nil && comparison.Exceeds(limit) {
		return run.Exit{Status: 1, Cause: fmt.Errorf("the I/O time grew by more than %g%%", limit)}
	}
	return err
}

// Jobs lists the jobs in some folders, and names on stderr the profiles that cannot be read.
func Jobs(folders []string, filter jobs.Filter, options reports.JobsOptions, path string) error {
	if err := options.Check(); err != nil {
		return err
	}
	list, err := jobs.Read(folders, filter)
	if err != nil {
		return err
	}
	for _, fault := range list.Unreadable {
		fmt.Fprintln(os.Stderr, "iotrace: skipped", terminal.Printable(fault))
	}
	return Output{Path: path}.save(func(w io.Writer) error { return list.Write(w, options) })
}
