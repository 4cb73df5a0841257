package cli

import "github.com/spf13/cobra"

// Tree returns the commands, from which the manual pages and completions are made.
func Tree() *cobra.Command { return newRootCommand() }
