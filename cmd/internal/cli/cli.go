// Package cli holds the flags and help of iotrace's commands. Other packages do their work.
package cli

import "github.com/spf13/cobra"

// version is set by the linker in a release build.
var version = "0.1.0"

// Run runs the command line.
func Run(args []string) error {
	root := Tree()
	root.SetArgs(args)
	return root.Execute()
}

// Tree returns the commands. The manual pages and completions are made from it too.
func Tree() *cobra.Command {
	root := newTraceCommand()
	root.Version = version
	root.SilenceErrors, root.SilenceUsage = true, true
	root.AddCommand(
		newReportCommand(),
		newMergeCommand(),
		newDiffCommand(),
		newJobsCommand(),
		newProbesCommand(),
		newAttachCommand(),
		newTopCommand(),
		newServeCommand(),
		newDoctorCommand(),
	)
	return root
}
