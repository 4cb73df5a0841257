package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/node"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/spread"
	"iotrace/loader"
	"iotrace/reports"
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
	// prepared lists the commands whose files are probed.
	prepared [][]string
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
		if !slices.ContainsFunc(r.prepared, func(command []string) bool { return command[0] == hello.Command[0] }) {
			// It only saves time, and the part tells of a region that was never found.
			_ = r.tracer.Prepare(hello.Command, hello.Env)
			r.prepared = append(r.prepared, hello.Command)
		}
		fault = r.tracer.FollowChildren(pid)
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

func (r *nodeRecorder) Record(wait func() node.Pause) (answer node.Answer) {
	if r.session == nil {
		wait()
		return answer
	}
	var pause node.Pause
	var tracer session.Tracer = r.idle
	if r.fault == nil {
		tracer = amended{r.tracer, func(part *profile.Part) { part.ClockUncertainty = spread.ClockUncertainty() }}
	}
	fault := r.session.Record(pausing{tracer, &pause}, func() *int {
		if pause = wait(); r.Plan != nil {
			return nil // The launcher's status is the one that counts.
		}
		return pause.Status
	})
	if pause.IsFinal && r.Plan == nil {
		answer.Text = r.farewell(pause, fault)
	}
	return answer
}

// pausing gives a snapshot for a last part while ranks remain.
type pausing struct {
	session.Tracer
	pause *node.Pause
}

func (p pausing) Finish() *profile.Part {
	if p.pause.IsFinal {
		return p.Tracer.Finish()
	}
	return p.Snapshot()
}

// farewell is the report if this node had the whole job, and else rank 0's node says how to get it.
func (r *nodeRecorder) farewell(pause node.Pause, fault error) string {
	var text strings.Builder
	isWholeJob := r.Seat.OnNode > 0 && r.Seat.OnNode == r.Seat.Size
	switch {
	case fault != nil:
		fmt.Fprintln(&text, "iotrace: this node's part could not be saved:", fault)
	case r.session.Path != r.session.Planned:
		fmt.Fprintf(&text, "iotrace: %s could not be written, so this node's part is %s\n", printable(r.session.Planned), printable(r.session.Path))
	case r.flags.quiet || r.fault != nil:
	case isWholeJob && pause.HasAll:
		if err := reports.Write(&text, r.session.Profile(), r.flags.format, reports.Options{}); err != nil {
			fmt.Fprintln(&text, "iotrace:", err)
		} else if r.flags.format == "summary" {
			fmt.Fprintln(&text, "Profile:", printable(r.session.Path))
		}
	case !isWholeJob && r.hasFirst && !r.hasTold:
		r.hasTold = true
		fmt.Fprintln(&text, "iotrace: for the report, run iotrace report", printable(r.flags.output))
	}
	return text.String()
}
