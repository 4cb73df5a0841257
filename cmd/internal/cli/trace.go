package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/job"
)

func newTraceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "iotrace [flags] -- COMMAND...",
		Short: "Tell where an unmodified program's I/O time goes, and why",
		Long: `Run a command and tell where its I/O time goes, and why. The summary goes to
stderr and the profile to a file. The exit status is the command's.`,
		Example: `  iotrace -- mpirun -n 4 ./app
  iotrace --layers hdf5,mpiio,posix,mpi --region write_checkpoint -- mpirun ./app
  iotrace report app-*.iotrace --format html -o app.html`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return errors.New("unknown command " + printable(args[0]) + ": put -- before a command to trace, or see iotrace --help")
			}
			return nil
		},
	}
	flags := addTraceFlags(command)
	command.Flags().SetInterspersed(false)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.Join(command.Help(), errors.New("no command to trace: run iotrace -- COMMAND"))
		}
		err := trace(flags, args)
		if failed, ok := errors.AsType[*job.StartError](err); ok {
			return exitError{status: failed.Status(), cause: failed}
		}
		return err
	}
	return command
}

func trace(flags *traceFlags, command []string) error {
	if err := flags.check(); err != nil {
		return err
	}
	if err := checkTracer(); err != nil {
		return err
	}
	j, err := job.New(command, job.Caller())
	if err != nil {
		return err
	}
	defer j.Close()
	s, options, err := flags.newSession(command, j.User)
	if err != nil {
		return err
	}
	defer s.Close()
	tracer, err := newTracer(options)
	if err != nil {
		return err
	}
	defer tracer.Close()
	if err := tracer.Prepare(command, j.Env); err != nil {
		return err
	}
	if err := tracer.FollowChildren(os.Getpid()); err != nil {
		return err
	}
	if err := j.Start(); err != nil {
		return err
	}
	var exit exitError
	saveFault := s.Record(tracer, func() *int {
		if exit.status, exit.cause = j.Wait(); exit.cause != nil {
			exit.status = ownFailure
			return nil
		}
		return &exit.status
	})
	// The job has run, so its status stands whatever became of the profile.
	exit.cause = errors.Join(exit.cause, flags.print(s, saveFault))
	return exit
}
