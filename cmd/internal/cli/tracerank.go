package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/node"
	"iotrace/loader"
)

// traceRank is the form `mpirun iotrace -- ./app`.
func traceRank(flags *clusterFlags, command []string, seat loader.Seat) error {
	if flags.merge == "mpi" {
		return errors.New("--merge mpi needs iotrace before the launcher; put it there, or run iotrace-mpi merge afterwards")
	}
	if regexp.MustCompile(`^/(dev/(std(out|err)|fd/)|proc/self/)`).MatchString(flags.output) {
		return errors.New("the ranks of a job cannot share one rank's output; name a folder with -o")
	}
	// Under `sudo mpirun`, the ranks are root's like their launcher.
	var user *job.User
	if parent, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid())); err == nil && string(parent) == "sudo\n" {
		user = job.Caller()
	}
	j, err := job.New(command, user)
	if err != nil {
		return err
	}
	defer j.Close()
	orders := leaderOrders{Flags: flags.forwarded(), Run: seat.Job, Seat: seat, User: user, Command: command}
	if orders.Output = flags.output; flags.output != "" && !filepath.IsAbs(flags.output) {
		folder, _ := os.Getwd() // Without one the name stays relative.
		orders.Key = folder
	}
	return runRank(j, orders, flags.requireAll)
}

// runRank is the rank's parent, and ends as the rank did.
func runRank(j *job.Job, orders leaderOrders, isRequired bool) error {
	member, err := join(orders, node.Hello{Command: j.Command, Env: j.Env}, false, isRequired)
	if err != nil {
		return err
	}
	var exit exitError
	if err := j.Start(); err != nil {
		_, _ = member.Leave(ownFailure) // The error below says more.
		return err
	}
	// A node has one of these processes for each rank.
	runtime.GOMAXPROCS(1)
	debug.FreeOSMemory()
	signal := j.AwaitSignal()
	exit.await(j)
	answer, _ := member.Leave(exit.status) // The report tells of a leader that has gone.
	fmt.Fprint(os.Stderr, answer.Text)
	if signal != 0 {
		j.Close()
		job.DieOf(signal)
	}
	return exit
}

// join fails only if tracing is required. Otherwise the rank runs, and the report will miss it.
func join(orders leaderOrders, hello node.Hello, inPlace, isRequired bool) (*node.Member, error) {
	text, _ := json.Marshal(orders) // These types always encode.
	leader := &exec.Cmd{Path: "/proc/self/exe", Args: []string{"iotrace", leaderCommand}, Stdin: bytes.NewReader(text)}
	if path, err := os.Executable(); err == nil {
		leader.Path = path // It gives the process its name.
	}
	key := fmt.Sprintf("%q", []any{version, orders.Seat.Job, orders.Key, orders.Output, orders.Flags})
	member := &node.Member{Key: key, Leader: leader, InPlace: inPlace}
	hello.Rank = orders.Seat.Rank
	answer, err := member.Join(hello)
	if err != nil {
		answer.Fault = err.Error()
		answer.Text = fmt.Sprintf("iotrace: rank %d runs untraced: %v\n", hello.Rank, err)
	}
	if answer.Fault != "" && isRequired {
		_, _ = member.Leave(ownFailure) // The error below says more.
		return nil, fmt.Errorf("rank %d cannot be traced, which --require-all forbids: %s", hello.Rank, answer.Fault)
	}
	fmt.Fprint(os.Stderr, answer.Text)
	return member, nil
}

// sharedOutput decides where a node of the form `mpirun iotrace` saves. Nodes
// cannot share a file, so for a job that may span them it becomes a folder.
func sharedOutput(output string, seat loader.Seat) (string, error) {
	isWholeJob := seat.OnNode > 0 && seat.OnNode == seat.Size
	if isWholeJob && !strings.HasSuffix(output, "/") {
		return output, nil
	}
	if output == "" {
		output = regexp.MustCompile(`[^\w.+-]`).ReplaceAllString(seat.Job, "_") + profile.Extension
	}
	if info, err := os.Stat(output); err == nil && info.Mode().IsRegular() {
		if _, err := profile.Open(output); err == nil || info.Size() == 0 {
			_ = syscall.Unlink(output) // Another node may be ahead, and its folder is safe from this call.
		}
	} else if err == nil {
		return output, nil
	}
	if err := os.MkdirAll(output, 0o777); err != nil {
		return "", fmt.Errorf("the nodes' parts need a folder: %w; name one with -o", err)
	}
	return output, nil
}
