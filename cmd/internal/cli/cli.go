// Package cli holds the flags and help of iotrace's commands. Other packages do their work.
package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/terminal"
)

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
	for _, reader := range []*cobra.Command{newReportCommand(), newMergeCommand(), newDiffCommand(), newJobsCommand()} {
		reader.PreRun = func(command *cobra.Command, _ []string) {
			run.GuardReport()
			chooseFormatByName(command.Flags())
		}
		root.AddCommand(reader)
	}
	root.AddCommand(
		newProbesCommand(),
		newAttachCommand(),
		newTopCommand(),
		newServeCommand(),
		newDoctorCommand(),
	)
	return root
}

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
		Args: requireDashes,

		SuggestionsMinimumDistance: 2,
	}
	settings, flags := addTraceFlags(command), command.Flags()
	flags.StringVar(&settings.Merge, "merge", "files",
		"gather the nodes' parts through `HOW`: files in a shared folder, or mpi")
	flags.BoolVar(&settings.RequireAll, "require-all", false, "stop the job if any node cannot be traced")
	flags.BoolVar(&settings.LocalOnly, "local-only", false,
		"trace only on this node, and leave the launcher's command as it is")
	flags.Lookup("engine").Hidden = false
	flags.SetInterspersed(false)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.Join(command.Help(), errors.New("no command to trace: run iotrace -- COMMAND"))
		}
		return run.Command(*settings, args)
	}
	return command
}

func requireDashes(command *cobra.Command, args []string) error {
	if len(args) == 0 || command.ArgsLenAtDash() == 0 {
		return nil
	}
	word, remedy := terminal.Printable(args[0]), "put -- before a command to trace, or see iotrace --help"
	if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
		remedy = "try iotrace " + similar[0] + ", or put -- before a command to trace"
	}
	if strings.HasSuffix(args[0], profile.Extension) {
		remedy = "to read that profile, run iotrace report " + word
	}
	return errors.New("unknown command " + word + ": " + remedy)
}
