package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"iotrace/aggregate"
	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/terminal"
	"iotrace/reports"
)

type reportFlags struct {
	format, output string
	selection      reports.Selection
	input          *aggregate.Options
}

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
	r := reportFlags{input: terminal.InputFlags(command)}
	flags := command.Flags()
	acceptSpelling(flags, "layers", "layer")
	flags.StringVar(&r.format, "format", names[0], "the format `F`")
	flags.StringVarP(&r.output, "output", "o", "", "write to `PATH` instead of stdout")
	flags.Func("rank", "show only the ranks in a `LIST` such as 0,4-7", func(list string) error {
		r.selection.Ranks = strings.TrimPrefix(r.selection.Ranks+","+list, ",")
		return nil
	})
	flags.StringArrayVar(&r.selection.Files, "file", nil, "show only this file, folder or `GLOB` (repeatable)")
	flags.StringSliceVar(&r.selection.Layers, "layer", nil, "show only the layers in a `LIST` such as hdf5,mpiio")
	flags.StringVar(&r.selection.Job, "job", "", "show only job `N` of several")
	flags.Func("from", "show only calls from `T` into the run (needs --events)", func(t string) error {
		return parseMoment(t, &r.selection.From)
	})
	flags.Func("to", "show only calls before `T`, such as 2.5 or 300ms", func(t string) error {
		err := parseMoment(t, &r.selection.To)
		if err == nil && r.selection.To == 0 {
			return errors.New("nothing is before the start: give a later time")
		}
		return err
	})
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	command.RunE = r.run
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

func (r *reportFlags) run(command *cobra.Command, paths []string) error {
	format, err := reports.Lookup(r.format)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return errors.New("report needs a profile: run iotrace report PROFILE")
	}
	whole, err := openForReport(paths, *r.input)
	if err != nil {
		return err
	}
	p, err := reports.Select(whole, r.selection)
	if err != nil {
		return err
	}
	if format.Folder {
		return reports.Write(command.OutOrStdout(), p, r.format, reports.Options{Folder: r.output})
	}
	write := func(w io.Writer) error { return reports.Write(w, p, r.format, reports.Options{}) }
	return writeOutput(command, r.output, write, whole)
}

// chooseFormatByName lets -o page.html stand for --format html.
func chooseFormatByName(flags *pflag.FlagSet) {
	output, _ := flags.GetString("output") // Every reader has this flag.
	if name := strings.TrimPrefix(filepath.Ext(output), "."); !flags.Changed("format") &&
		slices.Contains([]string{"html", "json", "csv"}, name) {
		_ = flags.Set("format", name) // merge has no format.
	}
}

// openForReport trades some speed for memory, since a report may be made on a node that a job has filled.
func openForReport(paths []string, options aggregate.Options) (profile.Profile, error) {
	options.Packs = true
	return aggregate.Open(paths, options)
}

// writeOutput writes a report about some profiles to where -o says.
func writeOutput(command *cobra.Command, output string, write func(io.Writer) error, about ...profile.Profile) error {
	if output == "" || output == "-" || output == "/dev/stdout" {
		return write(command.OutOrStdout())
	}
	return aggregate.SaveReport(output, write, about...)
}

func newMergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge -o OUT PROFILE...",
		Short: "Merge parts (files or folders) into one profile",
		Long: `Merge parts into one profile. A PROFILE is a file, or a folder of *.iotrace files.
A part counts once, in its latest snapshot. OUT may be one of the inputs.`,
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
