package cli

import "github.com/spf13/cobra"

var subcommands = []func() *cobra.Command{
	newReportCommand,
	newMergeCommand,
	newDiffCommand,
	newProbesCommand,
}
