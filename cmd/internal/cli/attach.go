package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/prometheus/procfs"
	"github.com/spf13/cobra"

	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/targets"
)

func newAttachCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "attach {--pid PID | --cgroup PATH | --job ID | --user NAME} [flags]",
		Short: "Trace a job that is already running",
		Long: `Trace running processes until --duration, Ctrl-C or their end, and leave them
running. The report, which also says where a hung job waits, goes to stderr and
the profile to a file. Several selectors narrow each other.`,
		Example: `  iotrace attach --pid "$(pgrep -o mpirun)" --duration 10s
  iotrace attach --job 4711 --layers hdf5,mpiio,posix,mpi -o stuck.iotrace`,
	}
	selector, flags := addSelectorFlags(command), addTraceFlags(command)
	command.Flags().Lookup("isolate").Usage += fmt.Sprintf(" (default: for up to %d processes)", fewProcesses)
	command.RunE = func(*cobra.Command, []string) error {
		return attach(selector, flags, command.Flags().Changed("isolate"))
	}
	return command
}

func attach(selector *selectorFlags, flags *traceFlags, choseIsolation bool) error {
	if !selector.isSet() {
		return errors.New("nothing to attach to: give --pid, --cgroup, --job or --user")
	}
	if err := errors.Join(flags.check(), checkTracer()); err != nil {
		return err
	}
	finder, found, err := selector.find()
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	s, options, err := flags.newSession(commandOf(found), job.Caller())
	if err != nil {
		return err
	}
	defer s.Close()
	// The processes may be anyone's, so their libraries are not read as the one who ran sudo.
	options.AsUser = nil
	if !choseIsolation {
		options.Isolate = len(found) <= fewProcesses
	}
	w, err := selector.newWatch(finder, options)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.begin(ctx); err != nil {
		return err
	}
	if attached, _, _ := w.Counts(); !flags.quiet && flags.format == "summary" {
		fmt.Fprintf(os.Stderr, "iotrace: attached to the job (processes: %d). Ctrl-C ends only the recording.\n", attached)
	}
	saveFault := s.Record(w, func() *int {
		err = w.run(ctx, true)
		return nil
	})
	return errors.Join(err, flags.print(s, saveFault))
}

// commandOf names the recording after the topmost process.
func commandOf(found []targets.Process) []string {
	for _, target := range found {
		process, err := procfs.NewProc(target.PID)
		if words, _ := process.CmdLine(); err == nil && len(words) > 0 {
			return words
		}
	}
	return []string{"attach"}
}
