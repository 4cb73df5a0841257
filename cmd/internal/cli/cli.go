// Package cli holds iotrace's commands: flags and wiring, one file for each.
package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release build.
var version = "0.1.0"

// ownFailure is the exit status when iotrace itself fails, as for env and timeout.
const ownFailure = 125

// An exitError ends iotrace with a given status. Its cause, if any, is printed.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.cause.Error()
}

// Main runs the command line and returns the exit status.
func Main(args []string) int {
	root := newRootCommand()
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	exit := exitError{status: ownFailure, cause: err}
	errors.As(err, &exit)
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "iotrace:", exit.cause)
	}
	return exit.status
}

func newRootCommand() *cobra.Command {
	root := newTraceCommand()
	root.Version = version
	root.SilenceErrors, root.SilenceUsage = true, true
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand())
	}
	return root
}
