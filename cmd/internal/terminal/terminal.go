// Package terminal holds what the commands share in talking to their user, and to each other.
package terminal

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"iotrace/aggregate"
)

// Printable quotes a name that would otherwise control the terminal.
func Printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r == '\uFFFD' || !strconv.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// Progress is stderr if that can show progress, and else nil.
func Progress() io.Writer {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return os.Stderr
	}
	return nil
}

// ErrOwnUse answers a user who has typed the command of one of iotrace's helper processes.
var ErrOwnUse = errors.New("this command is for iotrace's own use; run iotrace -- COMMAND")

// InputFlags adds the flags of every command that reads saved profiles, and returns the options that they set.
func InputFlags(command *cobra.Command) *aggregate.Options {
	options := &aggregate.Options{Progress: Progress()}
	command.Flags().BoolVar(&options.MixJobs, "mix-jobs", false, "add up different runs")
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
