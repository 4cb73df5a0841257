package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/render"
	"iotrace/cmd/internal/terminal"
)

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
	var out render.Output
	command.Flags().StringVar(&out.Format, "format", "summary", "print `FORMAT`: summary, json or html")
	command.Flags().StringVarP(&out.Path, "output", "o", "", "write to `PATH` instead of stdout")
	limit := math.Inf(1)
	const failAbove = "exit with status 1 if the I/O time grew by more than `PERCENT`"
	command.Flags().Func("fail-above", failAbove, func(value string) (err error) {
		number := strings.TrimSuffix(value, "%")
		if limit, err = strconv.ParseFloat(number, 64); err != nil || math.IsNaN(limit) || limit < 0 {
			return errors.New("give a percentage, such as 10%")
		}
		return nil
	})
	command.RunE = func(_ *cobra.Command, paths []string) error {
		if len(paths) != 2 {
			return errors.New("diff needs two profiles; run iotrace diff BEFORE AFTER")
		}
		return render.Diff([2]string(paths), *options, limit, out)
	}
	return command
}
