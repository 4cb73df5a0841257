package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// A gatedJob does nothing until it is told to. See testdata/programs/gated.c.
type gatedJob struct {
	*harness.Process
	pid   int
	t     *testing.T
	input io.WriteCloser
	lines int
}

const gatedSource, gatedBytes = "programs/gated.c", 4096

func startGated(t *testing.T, job *harness.Process) *gatedJob {
	t.Helper()
	testenv.RequireRoot(t)
	input, err := job.StdinPipe()
	harness.Check(t, err)
	job.Start().AwaitOutput("done 0")
	return &gatedJob{Process: job, pid: job.Process.Pid, t: t, input: input}
}

func (j *gatedJob) say(line string) {
	j.t.Helper()
	_, err := fmt.Fprintln(j.input, line)
	harness.Check(j.t, err)
}

// order gives a line, and waits until the job says that it has "begun" or is "done".
func (j *gatedJob) order(line, answer string) {
	j.t.Helper()
	j.lines++
	j.say(line)
	j.AwaitOutput(fmt.Sprintln(answer, j.lines))
}

func (j *gatedJob) end() {
	j.t.Helper()
	harness.Check(j.t, j.input.Close())
	j.Succeed()
}

// liveCommand prepares a subcommand that runs as root, even under `sudo go test`.
func liveCommand(t *testing.T, w harness.Workspace, args ...any) *harness.Process {
	t.Helper()
	p := w.Command(harness.Iotrace(t), harness.Args(args...))
	p.Env = slices.DeleteFunc(p.Env, func(variable string) bool { return strings.HasPrefix(variable, "SUDO_") })
	return p
}

func startAttach(t *testing.T, w harness.Workspace, args ...any) *harness.Process {
	t.Helper()
	tracer := liveCommand(t, w, "attach", "-o", harness.ProfileName, harness.Args(args...)).Start()
	tracer.AwaitOutput("attached")
	return tracer
}

func interruptAttach(t *testing.T, w harness.Workspace, tracer *harness.Process) harness.Trace {
	t.Helper()
	harness.Check(t, tracer.Process.Signal(os.Interrupt))
	return harness.Trace{Result: tracer.Succeed(), Report: w.Report(harness.ProfileName)}
}

// awaitLive waits until look says yes, and returns what it saw.
func awaitLive(t *testing.T, what string, look func() (seen string, ok bool)) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if seen, ok := look(); ok {
			return seen
		} else if time.Now().After(deadline) {
			t.Fatalf("%s never came:\n%s", what, seen)
		}
	}
}

// expectGatedWrites checks all that "write N" does, on each rank.
func expectGatedWrites(t *testing.T, w harness.Workspace, calls harness.Rows, ranks int, writes int64) {
	t.Helper()
	for rank := range ranks {
		rows := calls.Rank(rank)
		rows.File(w.Path("a.h5")).Object("/fields/density").Path("H5Dwrite").Expect(t, writes, writes*gatedBytes)
		rows.File(w.Path("a.h5")).Path("H5Dwrite/MPI_File_write_at_all").Expect(t, writes, writes*gatedBytes)
		rows.File(w.Path("b.h5")).Object("/other").Path("H5Dwrite").Expect(t, writes, writes*gatedBytes)
		rows.File(w.Path("raw.dat")).Path("MPI_File_write_at_all").Expect(t, writes, writes*gatedBytes)
		rows.File(w.Path(fmt.Sprint("plain.", rank))).Path("pwrite64").Expect(t, writes, writes*gatedBytes)
	}
}

type stuckCall struct {
	Rank         int
	Path         []string
	File, Object string
	Age          float64 `json:"age_seconds"`
}

// stuckCalls returns the outermost calls in flight.
func stuckCalls(t *testing.T, w harness.Workspace) []stuckCall {
	t.Helper()
	var report struct {
		InFlight []stuckCall `json:"in_flight"`
	}
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", harness.ProfileName)), &report))
	return slices.DeleteFunc(report.InFlight, func(call stuckCall) bool { return len(call.Path) > 1 })
}

// isStuckIn is true once there is a profile, and it has an unfinished call of one of the functions.
func isStuckIn(t *testing.T, w harness.Workspace, functions ...string) bool {
	t.Helper()
	_, err := profile.Open(w.Path(harness.ProfileName))
	return err == nil && slices.ContainsFunc(stuckCalls(t, w), func(c stuckCall) bool {
		return slices.Contains(functions, c.Path[0])
	})
}

// expectStuck checks for one call in flight, whose age is between want's and longest.
func expectStuck(t *testing.T, w harness.Workspace, want stuckCall, longest time.Duration) {
	t.Helper()
	calls := stuckCalls(t, w)
	if len(calls) == 1 && calls[0].Age >= want.Age && calls[0].Age <= longest.Seconds() {
		want.Age = calls[0].Age
	}
	harness.Equal(t, "calls in flight", calls, []stuckCall{want})
}
