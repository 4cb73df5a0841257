package run

import (
	"fmt"
	"os"

	"iotrace/cmd/internal/cluster/node"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/memory"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/targets"
	"iotrace/cmd/internal/terminal"
	"iotrace/loader"
)

// startTracer starts an engine in this process, if there is room for what it takes before it has counted anything.
func startTracer(options loader.Options) (loader.Tracing, error) {
	needed := int64(16 << 20)
	if options.Engine == loader.EngineBPF {
		needed = 80 << 20
	}
	if err := memory.Check(needed); err != nil {
		return nil, fmt.Errorf("%w; raise that by %d MiB or more", err, needed>>20)
	}
	memory.StartBrake()
	return loader.New(options)
}

// holderOf returns nil for a recorder that holds nothing here, such as the service's.
func holderOf(r recorder) memory.Holder {
	holder, _ := r.(memory.Holder)
	return holder
}

// gaveWay tells the user why the recording ended, and where it is.
func gaveWay(cause error, profile string) string {
	kept := "Nothing had been saved yet."
	if profile != "" {
		kept = "For what was saved until then, run iotrace report " + terminal.Printable(profile)
	}
	host, _ := os.Hostname() // The message does without.
	return fmt.Sprintf("iotrace: stopped on %s to leave the memory to the job, as %v. The job is not affected. "+
		"For a whole profile, allow more memory. %s", terminal.Printable(host), cause, kept)
}

// guardMemory lets the supervisor shrink to a process that only waits for the job.
func (s *supervisor) guardMemory(j *job.Job) {
	memory.Include(j.PID())
	memory.Guard(holderOf(s.recorder), func(cause error) {
		profile := s.session.LastSaved()
		if s.plan != nil {
			profile = s.plan.Folder
		}
		j.BecomeWaiter(gaveWay(cause, profile), s.shims)
	})
}

// guardMemory lets the leader end, since its ranks run on without it.
func (l *leader) guardMemory(server *node.Leader) {
	memory.Guard(holderOf(l.tracer), func(cause error) {
		server.Tell(gaveWay(cause, l.session.LastSaved()) + "\n")
		os.Exit(ownFailure)
	})
}

// guardAttachment ends iotrace, and leaves the processes running.
func guardAttachment(t loader.Tracing, recording *session.Session, found []targets.Process) {
	for _, process := range found {
		memory.Include(process.PID)
	}
	memory.Guard(holderOf(t), func(cause error) {
		fmt.Fprintln(os.Stderr, gaveWay(cause, recording.LastSaved()))
		os.Exit(ownFailure)
	})
}

// GuardReport ends a command that only reads profiles, before it takes the last memory from a job beside it.
func GuardReport() {
	memory.Guard(nil, func(cause error) {
		fmt.Fprintf(os.Stderr, "iotrace: stopped, as %v; allow more memory, or run this on another machine\n", cause)
		os.Exit(ownFailure)
	})
}

// Waiter is the main function of a supervisor that has given way.
func Waiter(args []string) error {
	status, err := job.RunWaiter(args)
	if err != nil {
		return err
	}
	return Exit{Status: status}
}
