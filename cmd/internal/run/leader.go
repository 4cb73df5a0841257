package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/cluster"
	"iotrace/cmd/internal/cluster/node"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/memory"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/terminal"
	"iotrace/internal/launchers"
	"iotrace/loader"
)

// LeaderCommand is the subcommand of iotrace that runs Leader.
const LeaderCommand = "node"

var errOutputIsArgument = errors.New("-o names a file that the job is given too; choose another name for the profile")

// orders come from the rank that starts a leader, on its stdin.
type orders struct {
	Settings
	Rank launchers.Rank
	// Plan is set if iotrace stands before the launcher, and otherwise the rest is.
	Plan *cluster.Plan
	// Folder is the one in which a relative Output lies.
	Folder  string
	Command []string
	User    *job.User
}

// A leader keeps one node's part. With a fault, that part only says why it has no ranks.
type leader struct {
	orders
	session  *session.Session
	recorder recorder
	// tracer is the recorder, unless there is a fault.
	tracer loader.Tracing
	fault  error
	// prepared lists the programs whose files are probed.
	prepared []string
	// hasFirst is true once rank 0 has come, and hasTold once a rank has been given a message to print.
	hasFirst, hasTold bool
}

// Leader is the main function of the process that traces a job's ranks on one node.
func Leader([]string) error {
	var server node.Leader
	if err := server.Detach(); err != nil {
		return err
	}
	l := new(leader)
	if err := json.NewDecoder(os.Stdin).Decode(&l.orders); err != nil {
		return terminal.ErrOwnUse
	}
	server.Expected, server.Launcher = l.Rank.LocalSize, l.Rank.LauncherPID
	if l.fault = l.start(); l.fault == nil {
		l.recorder = l.tracer
		l.guardMemory(&server)
	} else {
		untraced := newUntraced(l.Tracing.Layers, "The ranks", l.fault)
		untraced.Jobs = []profile.Job{{ID: l.Rank.Job, Size: l.Rank.Size}}
		l.recorder = untraced
	}
	server.Lead(l)
	return l.recorder.Close()
}

func (l *leader) start() (err error) {
	run := l.Rank.Job
	l.User.Do(func() {
		if l.Plan != nil {
			run = l.Plan.Run
			l.Output, err = l.Plan.NodeFolder(l.Rank.Job)
		} else {
			l.Output, err = l.sharedOutput()
		}
	})
	if err != nil {
		return err
	}
	recording, err := l.newSession(l.Output, l.Command, l.User)
	if err != nil {
		return err
	}
	l.session, recording.Run, recording.SharesClock = recording, run, true
	l.tracer, err = l.newTracer(l.optionsFor(recording))
	return err
}

func (l *leader) hasWholeJob() bool { return l.Rank.LocalSize > 0 && l.Rank.LocalSize == l.Rank.Size }

// sharedOutput decides where a node of the form `mpirun iotrace` saves. Nodes cannot share a file, so for a job that
// may span them it becomes a folder.
func (l *leader) sharedOutput() (string, error) {
	output := l.Output
	if l.hasWholeJob() && !strings.HasSuffix(output, "/") {
		return output, nil
	}
	if output == "" {
		output = session.PlainName(l.Rank.Job) + profile.Extension
	}
	info, err := os.Stat(output)
	switch {
	case err == nil && info.Mode().IsRegular():
		earlier, err := profile.NewRecording(output)
		if errors.Is(err, profile.ErrOccupied) {
			return "", err
		} else if err == nil {
			// Another node may be ahead, and its folder is safe from this call.
			_ = errors.Join(earlier.Close(), syscall.Unlink(output))
		}
	case err == nil:
		return output, nil
	case !strings.HasSuffix(output, "/") && slices.Contains(l.Command[1:], output):
		return "", errOutputIsArgument
	}
	if err := os.MkdirAll(output, 0o777); err != nil {
		return "", fmt.Errorf("the nodes' parts need a folder: %w; name one with -o", err)
	}
	return output, nil
}

// Follow implements node.Recorder.
func (l *leader) Follow(pid int, hello node.Hello) (answer node.Answer) {
	l.hasFirst = l.hasFirst || hello.Rank == 0
	fault := l.fault
	// Preparing only saves time. It would refuse a region that it cannot find, which the part had better report.
	if fault == nil && len(l.Tracing.Regions) == 0 && !slices.Contains(l.prepared, hello.Command[0]) {
		fault = l.tracer.Prepare(hello.Command, hello.Env)
		l.prepared = append(l.prepared, hello.Command[0])
	}
	if fault == nil {
		fault = l.tracer.FollowChildren(pid)
	}
	if fault == nil {
		memory.Include(pid)
		return node.Answer{Address: l.tracer.Address()}
	}
	answer.Fault = fault.Error()
	answer.IsRefusal = errors.Is(fault, profile.ErrOccupied) || errors.Is(fault, errOutputIsArgument)
	// Where iotrace stands before the launcher, its report says the same if there is a part.
	if !l.hasTold && (l.Plan == nil || l.session == nil) {
		host, _ := os.Hostname()
		answer.Text = fmt.Sprintf("iotrace: ranks on %s run untraced: %v\n", terminal.Printable(host), fault)
		l.hasTold = true
	}
	return answer
}

// Record implements node.Recorder.
func (l *leader) Record(wait func() node.State) (answer node.Answer) {
	if l.session == nil {
		wait()
		return answer
	}
	var state node.State
	l.session.SnapshotWhile(l.recorder.Snapshot, func() { state = wait() })
	outcome := session.Outcome{Final: state.IsFinal}
	if l.Plan == nil { // Otherwise the launcher's status is the one that counts.
		outcome.ExitStatus = state.Status
	}
	// The tracer can finish only when no rank can come any more.
	take := l.recorder.Snapshot
	if state.HasAll {
		take = l.recorder.Finish
	}
	part := take()
	outcome.Warnings = cluster.UnseenOfRanks(part)
	isRunning := func(process profile.Process) bool { return process.End >= part.Duration }
	if state.IsFinal && !state.HasAll && slices.ContainsFunc(part.Processes, isRunning) {
		outcome.Warnings = append(outcome.Warnings,
			profile.Incomplete("Processes outlived their ranks; their later calls are missing."))
	}
	if fault := l.session.Save(part, outcome); state.IsFinal && l.Plan == nil {
		answer.Text = l.closingText(state, fault)
	}
	return answer
}

// closingText is the report if this node had the whole job. Otherwise the node of rank 0 says how to get it.
func (l *leader) closingText(state node.State, fault error) string {
	var text strings.Builder
	switch {
	case fault != nil:
		fmt.Fprintln(&text, "iotrace: on this node,", fault)
	case l.session.Path != l.session.Planned:
		l.printLocation(&text, l.session)
	case l.Quiet || l.fault != nil:
	case l.hasWholeJob() && state.HasAll:
		if err := l.printReport(&text, l.session, nil); err != nil {
			fmt.Fprintln(&text, "iotrace:", err)
		}
	case !l.hasWholeJob() && l.hasFirst && !l.hasTold:
		l.hasTold = true
		fmt.Fprintln(&text, "iotrace: for the report, run iotrace report", terminal.Printable(l.Output))
	}
	return text.String()
}
