package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/spf13/cobra"

	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/launch"
	"iotrace/cmd/internal/node"
	"iotrace/cmd/internal/spread"
	"iotrace/loader"
)

var errInternal = errors.New("this command is for iotrace's own use; run iotrace -- COMMAND")

// internalCommand is one that only iotrace starts.
func internalCommand(name string, run func(args []string) error) func() *cobra.Command {
	return func() *cobra.Command {
		return &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(_ *cobra.Command, args []string) error { return withStartStatus(run(args)) },
		}
	}
}

func ownEnvironment() []string { return (*job.User)(nil).Environment() }

func runShim(args []string) error {
	if len(args) == 0 {
		return errInternal
	}
	return spread.RunShim(args[0], args[1:], ownEnvironment())
}

// runWrapper stands before each rank of a rewritten launch, as launch.Wrapper describes.
func runWrapper(args []string) error {
	if len(args) == 0 {
		return printUndo()
	}
	if len(args) < 3 {
		return errInternal
	}
	name, command := strings.TrimPrefix(args[0], "iotrace-job="), args[2:]
	plan, err := spread.Decode(args[1])
	if err != nil {
		return err
	}
	env, err := launch.Unwrap(ownEnvironment(), command)
	if err != nil {
		return err
	}
	seat, _ := loader.FindSeat(env)
	path, command := launch.Resolve(command, env, !seat.AwaitsOutput && os.Getenv("SLURM_STEP_ID") != "")
	if plan.IsTraced() {
		return job.Become(path, command, env)
	}
	orders := leaderOrders{Flags: plan.Flags, Run: plan.Run, Seat: seat, Plan: plan}
	orders.Seat.Job = name
	if seat.AwaitsOutput {
		if _, err := join(orders, node.Hello{Command: command, Env: env}, true, plan.RequireAll); err != nil {
			return err
		}
		return job.Become(path, command, env)
	}
	j, err := job.New([]string{path}, nil)
	if err != nil {
		return err
	}
	defer j.Close()
	j.Command, j.Env = command, env
	return runRank(j, orders, plan.RequireAll)
}

func printUndo() error {
	shell, err := procfs.NewProc(os.Getppid())
	if err != nil {
		return err
	}
	original, err := shell.Environ()
	if err != nil {
		return err
	}
	_, err = fmt.Print(launch.Undo(original, ownEnvironment()))
	return err
}
