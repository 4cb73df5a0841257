package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/probes"
	"iotrace/symbols/catalog"
)

func newProbesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "probes PATH",
		Short: "Show what would be probed in a program or library, and what cannot be",
		Long: `Show what would be probed in a program or library and in the libraries that it needs.
Nothing is run. Libraries that are loaded later, as by Python, are found only while tracing.`,
		Example: "  iotrace probes ./app\n  iotrace probes --layers mpi --region 'write_*' ./app",
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) != 1 {
				return errors.New("probes needs one program or library; run iotrace probes PATH")
			}
			return nil
		},
	}
	layers := command.Flags().StringSlice("layers", catalog.DefaultLayers(), "the layers to show, of "+strings.Join(catalog.Layers(), ","))
	regions := command.Flags().StringArray("region", nil, "also show the functions that match `SYMBOL`, a name or glob (repeatable)")
	command.RunE = func(command *cobra.Command, paths []string) error {
		functions, err := catalog.Select(*layers)
		if err != nil {
			return err
		}
		return probes.Print(command.OutOrStdout(), paths[0], functions, *regions)
	}
	return command
}
