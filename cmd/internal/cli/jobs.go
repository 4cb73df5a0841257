package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/jobs"
	"iotrace/cmd/internal/render"
	"iotrace/reports"
)

// textRows is the default of --limit for text.
const textRows = 20

func newJobsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "jobs [flags] FOLDER...",
		Short: "List many jobs, with the most I/O time at stake first",
		Long: `List the jobs whose profiles are in the folders, at any depth. The job with
the most I/O time at stake comes first, and the first three come with what to
tell their users. A damaged profile is named on stderr and left out.

A TIME is an age such as 12h, 7d or 2w, or a local date such as 2026-03-01 or
2026-03-01T14:30. A date without a time of day includes that whole day.`,
		Example: `  iotrace jobs /var/lib/iotrace --since 7d --by user
  iotrace jobs /var/lib/iotrace --user 1234 --finding small-transfers
  iotrace jobs /var/lib/iotrace --format csv -o jobs.csv`,
	}
	var (
		filter  jobs.Filter
		options reports.JobsOptions
	)
	flags := command.Flags()
	flags.StringVar(&options.By, "by", "", "group by `KEY`: user, program, filesystem or finding")
	flags.Func("since", "list only jobs that ended at or after `TIME`", func(value string) (err error) {
		filter.Since, _, err = jobs.ParseTime(value, time.Now())
		return err
	})
	flags.Func("until", "list only jobs that ended by `TIME`", func(value string) (err error) {
		_, filter.Until, err = jobs.ParseTime(value, time.Now())
		return err
	})
	flags.StringVar(&filter.User, "user", "", "list only the jobs of `USER`, a name or a number")
	flags.StringVar(&options.Program, "program", "", "list only the jobs of the program `NAME`")
	flags.StringVar(&options.Finding, "finding", "", "list only the jobs with the finding `ID`, and count only that")
	flags.StringVar(&options.Format, "format", "text", "print `FORMAT`: text, csv or json")
	flags.IntVar(&options.Limit, "limit", 0, "print at most `N` rows, or all for 0 (default 20 for text, else all)")
	output := flags.StringP("output", "o", "", "write to `PATH` instead of stdout")
	for flag, values := range map[string][]string{
		"by": {"user", "program", "filesystem", "finding"}, "format": {"text", "csv", "json"},
	} {
		_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	command.RunE = func(_ *cobra.Command, folders []string) error {
		if len(folders) == 0 {
			return errors.New("jobs needs a folder of profiles: run iotrace jobs FOLDER")
		}
		if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
			return errors.New("--since is not before --until, so no job can match: swap them")
		}
		if options.Format == "text" && !flags.Changed("limit") {
			options.Limit = textRows
		}
		return render.Jobs(folders, filter, options, *output)
	}
	return command
}
