package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/terminal"
)

func newTraceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "iotrace [flags] -- COMMAND...",
		Short: "Tell where an unmodified program's I/O time goes, and why",
		Long: `Run a command and tell where its I/O time goes, and why. The summary goes to
stderr and the profile to a file. The exit status is the command's.`,
		Example: `  iotrace -- mpirun -n 4 ./app
  iotrace --layers hdf5,mpiio,posix,mpi --region write_checkpoint -- mpirun ./app
  iotrace -- srun ./app
  mpirun iotrace -o parts/ -- ./app
  iotrace report app-*.iotrace --format html -o app.html`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return errors.New("unknown command " + terminal.Printable(args[0]) + ": put -- before a command to trace, or see iotrace --help")
			}
			return nil
		},
	}
	settings, flags := addTraceFlags(command), command.Flags()
	flags.StringVar(&settings.Merge, "merge", "files", "gather the nodes' parts through `HOW`: files in a shared folder, or mpi")
	flags.BoolVar(&settings.RequireAll, "require-all", false, "fail the job on a node that cannot be traced")
	flags.BoolVar(&settings.LocalOnly, "local-only", false, "trace only this command's own descendants, and change no launch")
	flags.SetInterspersed(false)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.Join(command.Help(), errors.New("no command to trace: run iotrace -- COMMAND"))
		}
		return run.Command(*settings, args)
	}
	return command
}
