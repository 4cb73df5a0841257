package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/node"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/spread"
	"iotrace/loader"
)

const leaderCommand = "node"

// leaderOrders come from the rank that starts a leader, on its stdin.
type leaderOrders struct {
	Flags []string
	Run   string
	Seat  loader.Seat
	// Plan is set if iotrace stands before the launcher, and else the rest is.
	Plan *spread.Plan
	// Key tells apart the folders in which a relative Output may lie.
	Output, Key string
	Command     []string
	User        *job.User
}

// A nodeRecorder keeps one node's part. With a fault, that part only says why it has no ranks.
type nodeRecorder struct {
	leaderOrders
	flags   *clusterFlags
	session *session.Session
	tracer  commandTracer
	idle    *spread.Idle
	fault   error
	// prepared lists the programs whose files are probed.
	prepared []string
	// hasFirst is true once rank 0 has come, and hasTold once a rank has printed the fault.
	hasFirst, hasTold bool
}

func runLeader([]string) error {
	var leader node.Leader
	if err := leader.Detach(); err != nil {
		return err
	}
	r := &nodeRecorder{flags: addClusterFlags(new(cobra.Command))}
	if err := json.NewDecoder(os.Stdin).Decode(&r.leaderOrders); err != nil {
		return errInternal
	}
	leader.Expected, leader.Launcher = r.Seat.OnNode, r.Seat.Launcher
	if r.fault = r.start(); r.fault == nil {
		defer r.tracer.Close()
	} else {
		r.idle = spread.NewIdle(r.flags.options.Layers)
		r.idle.Jobs = []profile.Job{{ID: r.Seat.Job, Size: r.Seat.Size}}
		r.idle.Warnings = []profile.Warning{untraced("The ranks", r.idle.Host, r.fault)}
	}
	leader.Lead(r)
	return nil
}

func (r *nodeRecorder) start() (err error) {
	if err := r.flags.set.Parse(r.Flags); err != nil {
		return err
	}
	r.User.Do(func() {
		if r.Plan != nil {
			r.flags.output, err = r.Plan.NodeFolder(r.Seat.Job)
		} else {
			r.flags.output, err = sharedOutput(r.Output, r.Seat)
		}
	})
	if err != nil {
		return err
	}
	s, options, err := r.flags.newSession(r.Command, r.User)
	if err != nil {
		return err
	}
	s.Run, r.session = r.Run, s
	r.tracer, err = startTracer(options)
	return err
}

func (r *nodeRecorder) Follow(pid int, hello node.Hello) (answer node.Answer) {
	r.hasFirst = r.hasFirst || hello.Rank == 0
	fault := r.fault
	if fault == nil {
		// Preparing only saves time. With regions it may refuse to go on, where the part had better tell of them.
		if len(r.flags.options.Regions) == 0 && !slices.Contains(r.prepared, hello.Command[0]) {
			fault = r.tracer.Prepare(hello.Command, hello.Env)
			r.prepared = append(r.prepared, hello.Command[0])
		}
		if fault == nil {
			fault = r.tracer.FollowChildren(pid)
		}
	}
	if fault == nil {
		return answer
	}
	answer.Fault = fault.Error()
	// Where iotrace stands before the launcher, its report says the same if there is a part.
	if !r.hasTold && (r.Plan == nil || r.session == nil) {
		host, _ := os.Hostname()
		answer.Text, r.hasTold = fmt.Sprintf("iotrace: ranks on %s run untraced: %v\n", printable(host), fault), true
	}
	return answer
}
