package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/tests/internal/harness"
)

func TestADyingJobLeavesItsCalls(t *testing.T) {
	for _, test := range []struct {
		stack harness.Stack
		how   string
	}{
		{harness.MPICH, "kill"}, {harness.MPICH, "segv"}, {harness.MPICH, "abort"}, {harness.MPICH, "exit"},
		{harness.MPICH, "hang"},
		{harness.ROMIO, "segv"}, {harness.ROMIO, "hang"},
	} {
		t.Run(test.stack.Name+"/"+test.how, func(t *testing.T) {
			t.Parallel()
			w, began := harness.NewWorkspace(t), time.Now()
			tracer := w.Tracer("--", test.stack.Launch(t, 2, test.stack.Compile(t, "safety/dies.c"), test.how)).Start()
			if test.how == "hang" {
				tracer.AwaitOutput("hanging")
				harness.Check(t, tracer.Process.Signal(syscall.SIGTERM))
			}
			result, report := tracer.Wait(), w.Report(harness.ProfileName)
			harness.Equal(t, "recorded status", report.ExitStatus, &result.Status)
			for rank := range 2 {
				report.Calls.Rank(rank).File(w.Path("out.dat")).Path("MPI_File_write_at_all").Expect(t, 10, 10000)
			}
			calls := callsInFlight(t, w)
			if len(calls) != 1 || calls[0].Age < 0.1 || calls[0].Age > time.Since(began).Seconds() {
				t.Fatalf("the calls in flight are %+v, want one that has lasted 0.1 s or more", calls)
			}
			harness.Equal(t, "the call in flight", calls[0],
				callInFlight{0, []string{"MPI_File_write_at_all"}, w.Path("out.dat"), calls[0].Age})
			harness.Contains(t, result.Stderr, "had not returned", "out.dat")
		})
	}
}

type callInFlight struct {
	Rank int      `json:"rank"`
	Path []string `json:"path"`
	File string   `json:"file"`
	Age  float64  `json:"age_seconds"`
}

func callsInFlight(t *testing.T, w harness.Workspace) []callInFlight {
	t.Helper()
	var report struct {
		InFlight []callInFlight `json:"in_flight"`
	}
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", harness.ProfileName)), &report))
	return report.InFlight
}

func TestKillingEverythingLeavesASnapshot(t *testing.T) {
	const writes = 20000
	for name, flags := range map[string][]string{"by default": nil, "amid saves": {"--snapshot-every", "1ms"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			tracer := w.Tracer("--events", flags, "--", harness.Serial.Compile(t, "safety/steady.c"), "out", writes)
			inputOf(t, tracer)
			tracer.Start().AwaitOutput("written")
			eventually(t, "a snapshot with all writes", func() bool { return writeEvents(t, w) == writes })
			harness.Check(t, syscall.Kill(-tracer.Process.Pid, syscall.SIGKILL))
			tracer.Wait()

			report := w.Report(harness.ProfileName)
			report.Calls.Function("pwrite64").Expect(t, writes, 8*writes)
			harness.Equal(t, "events", writeEvents(t, w), writes)
			if report.Complete || report.ExitStatus != nil || !report.Warns("snapshot") {
				t.Errorf("the profile does not say that it is a snapshot: %v, %v, %q", report.Complete,
					report.ExitStatus, report.Warnings)
			}
		})
	}
}

func TestSIGTERMBringsASnapshotForward(t *testing.T) {
	w := harness.NewWorkspace(t)
	tracer := w.Tracer("--events", "--snapshot-every", "1h", "--",
		"env", "--ignore-signal=TERM", harness.Serial.Compile(t, "safety/steady.c"), "out", 100, "wait")
	input := inputOf(t, tracer)
	tracer.Start()
	eventually(t, "the first snapshot",
		func() bool { _, err := os.Stat(w.Path(harness.ProfileName)); return err == nil })
	fmt.Fprintln(input)
	tracer.AwaitOutput("written")
	harness.Check(t, syscall.Kill(-tracer.Process.Pid, syscall.SIGTERM))
	eventually(t, "a snapshot with all writes", func() bool { return writeEvents(t, w) == 100 })
	harness.Check(t, input.Close())
	tracer.Succeed()
}

// inputOf gives a process that has not started a pipe as its input.
func inputOf(t *testing.T, p *harness.Process) *os.File {
	t.Helper()
	far, near, err := os.Pipe()
	harness.Check(t, err)
	t.Cleanup(func() { far.Close(); near.Close() })
	p.Stdin = far
	return near
}

func eventually(t *testing.T, what string, isSo func() bool) {
	t.Helper()
	for deadline := time.Now().Add(harness.Timeout); !isSo(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// writeEvents counts the events of pwrite64, and gives 0 while there is no profile.
func writeEvents(t *testing.T, w harness.Workspace) (count int) {
	t.Helper()
	file, err := os.Open(w.Path(harness.ProfileName))
	if err != nil {
		return 0
	}
	defer file.Close()
	info, err := file.Stat()
	harness.Check(t, err)
	stored, err := profile.Read(file, info.Size(), file.Name())
	harness.Check(t, err)
	for part, err := range stored.Parts() {
		harness.Check(t, err)
		for event, err := range part.Events {
			harness.Check(t, err)
			if part.Functions[part.Paths[event.Path].Function].Name == "pwrite64" {
				count++
			}
		}
	}
	return count
}
