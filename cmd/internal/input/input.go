// Package input holds the flags of every command that reads saved profiles.
package input

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"iotrace/aggregate"
)

// Flags adds the flags to command, and returns the options that they set.
func Flags(command *cobra.Command) *aggregate.Options {
	options := new(aggregate.Options)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		options.Progress = os.Stderr
	}
	command.Flags().BoolVar(&options.MixJobs, "mix-jobs", false, "accept the parts of different traced commands")
	command.Flags().BoolVar(&options.SkipDamaged, "skip-damaged", false, "leave out unreadable parts, and mark the result incomplete")
	return options
}
