// Command iotrace-mpi merges parts that lie on node-local disks, through MPI.
// It stands apart from iotrace, which stays static, because it loads libmpi.
package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"iotrace/aggregate"
	"iotrace/cmd/internal/terminal"
	"iotrace/cmd/iotrace-mpi/internal/libmpi"
)

// version is set by the linker in a release build.
var version = "0.1.0"

// ownFailure is the exit status of any failure, as for iotrace.
const ownFailure = 125

const finalizeTimeout = 20 * time.Second

// errReported ends a rank after the cause has been printed.
var errReported = errors.New("the merge failed")

func main() {
	root := &cobra.Command{
		Use:     "iotrace-mpi",
		Short:   "Merge iotrace's parts from node-local disks through MPI",
		Version: version, SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(newMergeCommand())
	err := root.Execute()
	if err == nil {
		libmpi.Exit(0)
	}
	if !errors.Is(err, errReported) {
		report(err)
	}
	libmpi.Exit(ownFailure)
}

func report(err error) { fmt.Fprintln(os.Stderr, "iotrace-mpi:", err) }

func newMergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge -o OUT PROFILE...",
		Short: "Merge every node's parts into one profile on the node of rank 0",
		Long: `Start one rank on each node. Each reads the PROFILEs (files, or folders of *.iotrace
files) that its node has, and rank 0 writes the same profile as iotrace merge would.`,
		Example: `  mpirun --map-by ppr:1:node iotrace-mpi merge -o job.iotrace /tmp/parts
  srun --ntasks-per-node 1 iotrace-mpi merge --remove -o job.iotrace /tmp/parts`,
	}
	var reduction aggregate.Reduction
	options := terminal.InputFlags(command)
	command.Flags().StringVarP(&reduction.Output, "output", "o", "", "write the merged profile to `OUT`")
	command.Flags().BoolVar(&reduction.Remove, "remove", false, "delete the parts once the profile is saved")
	library := command.Flags().String("libmpi", "", "load the MPI library at `PATH` (default: the launcher's)")
	everyRank := command.Flags().Bool("every-rank", false, "")
	_ = command.Flags().MarkHidden("every-rank") // It exists.
	command.RunE = func(_ *cobra.Command, paths []string) error {
		if reduction.Output == "" || len(paths) == 0 {
			return errors.New("merge needs an output and an input; run mpirun iotrace-mpi merge -o OUT PROFILE")
		}
		reduction.Options, reduction.Paths = *options, paths
		if *everyRank {
			return merge(reduction, *library, runOnEveryRank)
		}
		return merge(reduction, *library, aggregate.Reduction.Run)
	}
	return command
}

func merge(reduction aggregate.Reduction, library string, run func(aggregate.Reduction, aggregate.World) error) error {
	world, err := libmpi.Init(library)
	if err != nil {
		fmt.Fprintln(os.Stderr, terminal.StartFailureMark+err.Error())
		return errReported
	}
	if world.Rank() != 0 {
		reduction.Progress = nil
	}
	status := 0
	if err = run(reduction, world); err != nil {
		// After MPI_Finalize, the launcher may kill rank 0 because another has failed.
		if world.Rank() == 0 {
			report(err)
		}
		err, status = errReported, ownFailure
	}
	// MPICH 4.0 can hang in MPI_Finalize over TCP, and the work is done.
	time.AfterFunc(finalizeTimeout, func() { os.Exit(status) })
	return errors.Join(err, world.Finalize())
}
