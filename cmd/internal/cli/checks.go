package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/doctor"
	"iotrace/cmd/internal/probes"
	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/service"
	"iotrace/symbols/catalog"
)

func newDoctorCommand() *cobra.Command {
	var socket string
	command := &cobra.Command{
		Use:   "doctor [PROGRAM...]",
		Short: "Check that tracing works here, and say what to do if not",
		Long: `Trace a small test program with each engine, and through the node service, and
compare the counts. Then list the libraries that can be traced: those of each PROGRAM, or
else those of this environment. No PROGRAM is run.

The exit status is 0 if this user can trace, and 1 if any line says FAIL.`,
		Example: "  iotrace doctor\n  sudo iotrace doctor ./app",
		RunE: func(command *cobra.Command, programs []string) error {
			if !doctor.Run(command.OutOrStdout(), service.Socket(socket), programs) {
				return run.Exit{Status: 1}
			}
			return nil
		},
	}
	addSocketFlag(command.Flags(), &socket)
	return command
}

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
	layers := command.Flags().StringSlice("layers", catalog.DefaultLayers(),
		"the layers to show, of "+strings.Join(catalog.Layers(), ","))
	regions := command.Flags().StringArray("region", nil,
		"also show the functions that match `SYMBOL`, a name or glob (repeatable)")
	command.RunE = func(command *cobra.Command, paths []string) error {
		functions, err := catalog.Select(*layers)
		if err != nil {
			return err
		}
		return probes.Print(command.OutOrStdout(), paths[0], functions, *regions)
	}
	return command
}
