// Command iotrace tells where an unmodified program's I/O time goes, and why.
package main

import (
	"fmt"
	"os"

	"iotrace/cmd/internal/cli"
	"iotrace/cmd/internal/cluster"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/memory"
	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/service/worker"
	"iotrace/loader"
)

// roles are the helper processes that iotrace starts from its own binary. Any other command line is the user's.
var roles = []struct {
	// A role is told by the name that the process is given or, where a shell or the kernel starts it, by a subcommand.
	name, subcommand string
	main             func(args []string) error
}{
	{subcommand: cluster.RankCommand, main: run.Wrapper},         // stands before each rank of a rewritten launch
	{subcommand: cluster.ShimCommand, main: run.Shim},            // stands in for a launcher that a script calls
	{subcommand: run.LeaderCommand, main: run.Leader},            // traces the ranks of one node
	{name: job.WitnessRole, main: plain(job.RunWitness)},         // tells which signals went to the whole process group
	{name: job.WaiterRole, main: run.Waiter},                     // only waits for the job, once memory has run out
	{name: memory.BrakeRole, main: plain(memory.RunBrake)},       // pauses the job while the tracer frees its memory
	{name: loader.GuardianRole, main: plain(loader.RunGuardian)}, // resumes paused processes if the tracer dies
	{name: loader.AnchorRole, main: plain(loader.RunAnchor)},     // keeps that death from hanging up the job
	{name: worker.RootRole, main: worker.RunAsRoot},              // turns into a user of the service
	{name: worker.UserRole, main: worker.RunAsUser},              // traces for that user
}

func plain(main func()) func([]string) error {
	return func([]string) error {
		main()
		return nil
	}
}

func main() {
	status, cause := run.StatusOf(dispatch(os.Args[0], os.Args[1:]))
	if cause != nil {
		fmt.Fprintln(os.Stderr, "iotrace:", cause)
	}
	os.Exit(status)
}

func dispatch(name string, args []string) error {
	for _, role := range roles {
		switch {
		case role.name != "" && role.name == name:
			return role.main(args)
		case role.subcommand != "" && len(args) > 0 && role.subcommand == args[0]:
			return role.main(args[1:])
		}
	}
	return cli.Run(args)
}
