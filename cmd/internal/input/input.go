// Package input holds the flags of every command that reads saved profiles.
package input

import (
	"github.com/spf13/cobra"

	"iotrace/aggregate"
	"iotrace/cmd/internal/terminal"
)

// Flags adds the flags to command, and returns the options that they set.
func Flags(command *cobra.Command) *aggregate.Options {
	options := &aggregate.Options{Progress: terminal.Progress()}
	command.Flags().BoolVar(&options.MixJobs, "mix-jobs", false, "accept the parts of different traced commands")
	command.Flags().BoolVar(&options.SkipDamaged, "skip-damaged", false,
		"leave out unreadable parts, and mark the result incomplete")
	return options
}

// How iotrace-mpi starts the lines that iotrace looks for.
const (
	// PrintedMark comes before a piece of a profile, in base64.
	PrintedMark = "iotrace-profile:"
	// StartFailureMark comes before a failure that the other ranks do not learn of.
	StartFailureMark = "iotrace-mpi: cannot start: "
)
