package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/launch"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/spread"
	"iotrace/loader"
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
				return errors.New("unknown command " + printable(args[0]) + ": put -- before a command to trace, or see iotrace --help")
			}
			return nil
		},
	}
	flags := addClusterFlags(command)
	command.Flags().SetInterspersed(false)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.Join(command.Help(), errors.New("no command to trace: run iotrace -- COMMAND"))
		}
		return withStartStatus(trace(flags, args))
	}
	return command
}

// withStartStatus gives a command that did not start the status that a shell would.
func withStartStatus(err error) error {
	if failed, ok := errors.AsType[*job.StartError](err); ok {
		return exitError{status: failed.Status(), cause: failed}
	}
	return err
}

// trace tells apart a launch that reaches other nodes, a rank of someone else's launch, and all the rest.
func trace(flags *clusterFlags, command []string) error {
	if err := flags.check(); err != nil {
		return err
	}
	user := job.Caller()
	env := user.Environment()
	if flags.localOnly {
		return traceHere(flags.traceFlags, command, user)
	}
	var l *launch.Launch
	var spreads bool
	seat, isRank := loader.FindSeat(env)
	// In the shell of srun --pty, no other task runs the command.
	isRank = isRank && seat.Size != 1 && (os.Getenv("SLURM_PTY_PORT") == "" || !term.IsTerminal(0) || seat.AwaitsOutput)
	user.Do(func() {
		l = launch.Parse(command, env)
		spreads = l != nil && l.Spreads() || l == nil && !isRank && launch.ScriptSpreads(command, env)
	})
	switch {
	case spreads:
		return traceNodes(flags, command, l, user)
	case isRank && l == nil:
		return traceRank(flags, command, seat)
	}
	return traceHere(flags.traceFlags, command, user)
}

func traceHere(flags *traceFlags, command []string, user *job.User) error {
	if err := checkTracer(); err != nil {
		return err
	}
	j, err := job.New(command, user)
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
	watched := amended{tracer, spread.WarnOfUnfollowedLaunch}
	saveFault := s.Record(watched, func() *int { return exit.await(j) })
	// The job has run, so its status stands whatever became of the profile.
	exit.cause = errors.Join(exit.cause, flags.print(s, saveFault))
	return exit
}

// await takes the job's exit status, and returns it if it is known.
func (e *exitError) await(j *job.Job) *int {
	if e.status, e.cause = j.Wait(); e.cause != nil {
		e.status = ownFailure
		return nil
	}
	return &e.status
}

// amended changes each of a tracer's parts.
type amended struct {
	session.Tracer
	amend func(*profile.Part)
}

func (a amended) Snapshot() *profile.Part { return a.pass(a.Tracer.Snapshot()) }
func (a amended) Finish() *profile.Part   { return a.pass(a.Tracer.Finish()) }

func (a amended) pass(part *profile.Part) *profile.Part {
	a.amend(part)
	return part
}
