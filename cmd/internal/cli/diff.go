package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/terminal"
	"iotrace/reports"
)

// regressed is the exit status when --fail-above is exceeded.
const regressed = 1

func newDiffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show what changed between two runs",
		Long: `Show which call paths and files grew and shrank, and which findings came and went.
BEFORE and AFTER are each a profile, or a folder of one run's parts.`,
		Example: `  iotrace diff slow.iotrace fixed.iotrace
  iotrace diff slow.iotrace fixed.iotrace --format html -o change.html
  iotrace diff --fail-above 10% main.iotrace branch.iotrace`,
	}
	options := terminal.InputFlags(command)
	format := command.Flags().String("format", "summary", "print `FORMAT`: summary, json or html")
	output := command.Flags().StringP("output", "o", "", "write to `PATH` instead of stdout")
	limit := math.Inf(1)
	const failAbove = "exit with status 1 if the I/O time grew by more than `PERCENT`"
	command.Flags().Func("fail-above", failAbove, func(value string) (err error) {
		number := strings.TrimSuffix(value, "%")
		if limit, err = strconv.ParseFloat(number, 64); err != nil || math.IsNaN(limit) || limit < 0 {
			return errors.New("give a percentage, such as 10%")
		}
		return nil
	})
	command.RunE = func(command *cobra.Command, paths []string) (err error) {
		var runs [2]profile.Profile
		if len(paths) != len(runs) {
			return errors.New("diff needs two profiles; run iotrace diff BEFORE AFTER")
		}
		for i, path := range paths {
			if runs[i], err = openForReport([]string{path}, *options); err != nil {
				return err
			}
		}
		comparison, err := reports.Compare(runs[0], runs[1])
		if err != nil {
			return err
		}
		write := func(w io.Writer) error { return comparison.Write(w, *format) }
		if err := writeOutput(command, *output, write, runs[:]...); err != nil {
			return err
		}
		if comparison.Exceeds(limit) {
			return run.Exit{Status: regressed, Cause: fmt.Errorf("the I/O time grew by more than %g%%", limit)}
		}
		return nil
	}
	return command
}
