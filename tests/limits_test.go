package tests

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// countedLoss returns the number that starts a warning.
func countedLoss(t *testing.T, report harness.Report, text string) int {
	t.Helper()
	found := regexp.MustCompile(`(\d+) ` + text).FindStringSubmatch(strings.Join(report.Warnings, "\n"))
	if found == nil || report.Complete {
		t.Fatalf("no loss of %q is shown: complete is %v, warnings are %q", text, report.Complete, report.Warnings)
	}
	return harness.Number[int](t, found[1])
}

func TestFullTablesKeepTheTotals(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--max-rows", 64, "--", harness.Serial.Compile(t, "programs/many_files.c"), 700)
	trace.Calls.Function("write").Expect(t, 700, 2800)
	countedLoss(t, trace.Report, "calls were past the limit")
}

func TestAFullRingCountsWhatItDrops(t *testing.T) {
	const writes = 600000
	w := harness.NewWorkspace(t)
	tracer := w.Tracer("--events", "--", harness.Serial.Compile(t, "safety/steady.c"), "out", writes, "wait")
	input := inputOf(t, tracer)
	tracer.Start().AwaitOutput("started")
	harness.Check(t, tracer.Process.Signal(syscall.SIGSTOP))
	fmt.Fprintln(input)
	tracer.AwaitOutput("written")
	harness.Check(t, tracer.Process.Signal(syscall.SIGCONT))
	harness.Check(t, input.Close())
	tracer.Succeed()
	report := w.Report(harness.ProfileName)
	report.Calls.Function("pwrite64").Expect(t, writes, 8*writes)
	harness.Equal(t, "events kept and dropped", writeEvents(t, w)+countedLoss(t, report, "events were dropped"), writes)
}

func TestDeepNestingIsCounted(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--region", "nest", "--", harness.Serial.Compile(t, "safety/crowd.c"), "nested", 200)
	trace.Calls.Function("write").Expect(t, 1, 1)
	shown := int(trace.Calls.Function("nest").Sum().Calls)
	harness.Equal(t, "calls shown and lost", shown+countedLoss(t, trace.Report, "calls were nested too deeply"), 200)
}

func TestCrowdsAreCountedExactly(t *testing.T) {
	for kind, count := range map[string]int64{"processes": 2000, "threads": 4000, "reused": 300} {
		t.Run(kind, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			trace := w.Trace("--", "unshare", "--pid", "--fork", "--mount-proc", harness.Serial.Compile(t, "safety/crowd.c"), kind, count)
			trace.ExpectComplete(t)
			trace.Calls.File(w.Path("out")).Function("write").Expect(t, count, count)
		})
	}
}

func TestFewDescriptorsNeverHarmTheJob(t *testing.T) {
	testenv.RequireRoot(t)
	for _, limit := range []int{16, 64, 100, 128} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			job, want := pluginJob(t, w, 60)
			result := w.Try("env", "--unset=SUDO_UID", "prlimit", fmt.Sprint("--nofile=", limit), harness.Iotrace(t), "-o", harness.ProfileName, "--", job)
			if result.Status == 125 && !strings.Contains(result.Stderr, "pid ") {
				harness.Contains(t, result.Stderr, "ulimit -n")
				return
			}
			harness.Equal(t, "status", result.Status, 0)
			harness.Equal(t, "output", result.Stdout, want)
			expectAllOrAWarning(t, w.Report(harness.ProfileName), "H5Fflush", 60)
		})
	}
}
