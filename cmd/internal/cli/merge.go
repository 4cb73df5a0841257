package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"iotrace/aggregate"
	"iotrace/cmd/internal/input"
)

func newMergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge -o OUT PROFILE...",
		Short: "Merge parts (files or folders) into one profile",
		Long: `Merge parts into one profile. A PROFILE is a file, or a folder of *.iotrace files.
A part counts once, in its latest snapshot. OUT may be one of the inputs.`,
		Example: "  iotrace merge -o job.iotrace parts/",
	}
	options := input.Flags(command)
	output := command.Flags().StringP("output", "o", "", "write the merged profile to `OUT`")
	command.RunE = func(command *cobra.Command, paths []string) error {
		if *output == "" || len(paths) == 0 {
			return errors.New("merge needs an output and an input; run iotrace merge -o OUT PROFILE")
		}
		options.Skipped = func(fault error) { command.PrintErrln("iotrace: skipped", fault) }
		return aggregate.Merge(*output, paths, *options)
	}
	return command
}
