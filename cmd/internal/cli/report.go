package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"iotrace/aggregate"
	"iotrace/cmd/internal/render"
	"iotrace/cmd/internal/terminal"
	"iotrace/reports"
)

func newReportCommand() *cobra.Command {
	var names, help []string
	for _, format := range reports.Formats() {
		help = append(help, fmt.Sprintf("  %-9s %s", format.Name, format.About))
		names = append(names, format.Name)
	}
	command := &cobra.Command{
		Use:   "report [flags] PROFILE...",
		Short: "Render saved profiles (files or folders)",
		Long: "Render saved profiles. A PROFILE is a file, or a folder of *.iotrace files.\n\nFormats:\n" +
			strings.Join(help, "\n"),
		Example: `  iotrace report app.iotrace
  iotrace report app.iotrace --format html -o app.html
  iotrace report parts/ --rank 0-3 --file '*.h5' --format csv`,
	}
	var (
		out       render.Output
		selection reports.Selection
	)
	input, flags := terminal.InputFlags(command), command.Flags()
	acceptSpelling(flags, "layers", "layer")
	flags.StringVar(&out.Format, "format", names[0], "one of the `FORMAT`s above")
	flags.StringVarP(&out.Path, "output", "o", "", "write to `PATH` instead of stdout")
	flags.Func("rank", "show only the ranks in a `LIST` such as 0,4-7", func(list string) error {
		selection.Ranks = strings.TrimPrefix(selection.Ranks+","+list, ",")
		return nil
	})
	flags.StringArrayVar(&selection.Files, "file", nil, "show only this file, folder or `GLOB` (repeatable)")
	flags.StringSliceVar(&selection.Layers, "layer", nil, "show only the layers in a `LIST` such as hdf5,mpiio")
	flags.StringVar(&selection.Job, "job", "", "show only job `N` of several")
	flags.Func("from", "show only calls from `T` into the run (needs --events)", func(t string) error {
		return parseMoment(t, &selection.From)
	})
	flags.Func("to", "show only calls before `T`, such as 2.5 or 300ms", func(t string) error {
		err := parseMoment(t, &selection.To)
		if err == nil && selection.To == 0 {
			return errors.New("nothing is before the start: give a later time")
		}
		return err
	})
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(_ *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return errors.New("report needs a profile: run iotrace report PROFILE")
		}
		return render.Report(paths, *input, selection, out)
	}
	return command
}

// parseMoment takes a bare number as seconds.
func parseMoment(text string, moment *time.Duration) (err error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if *moment, err = time.ParseDuration(text); err != nil || *moment < 0 {
		return errors.New("give a time since the start of the run, such as 2.5 or 300ms")
	}
	return nil
}

// chooseFormatByName lets -o page.html stand for --format html.
func chooseFormatByName(flags *pflag.FlagSet) {
	output, _ := flags.GetString("output") // Every reader has this flag.
	if name := strings.TrimPrefix(filepath.Ext(output), "."); !flags.Changed("format") &&
		slices.Contains([]string{"html", "json", "csv"}, name) {
		_ = flags.Set("format", name) // merge has no format.
	}
}

func newMergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge -o OUT PROFILE...",
		Short: "Merge parts (files or folders) into one profile",
		Long: `Merge parts into one profile. A PROFILE is a file, or a folder of *.iotrace files.
OUT may be one of the inputs.`,
		Example: "  iotrace merge -o job.iotrace parts/",
	}
	options := terminal.InputFlags(command)
	output := command.Flags().StringP("output", "o", "", "write the merged profile to `OUT`")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		if *output == "" || len(paths) == 0 {
			return errors.New("merge needs an output and an input; run iotrace merge -o OUT PROFILE")
		}
		return aggregate.Merge(*output, paths, *options)
	}
	return command
}
