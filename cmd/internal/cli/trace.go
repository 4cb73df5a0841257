package cli

import "github.com/spf13/cobra"

func newTraceCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "iotrace [flags] -- COMMAND...",
		Short: "Tell where an unmodified program's I/O time goes, and why",
	}
}
