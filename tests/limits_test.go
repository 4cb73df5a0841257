package tests

import (
	"fmt"
	"os"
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
			trace := w.Trace("--", "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc",
				harness.Serial.Compile(t, "safety/crowd.c"), kind, count)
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
			result := w.Try("env", "--unset=SUDO_UID", "prlimit", fmt.Sprint("--nofile=", limit), harness.Iotrace(t),
				"--engine", harness.BPF, "-o", harness.ProfileName, "--", job)
			if result.Status == 125 && !strings.Contains(result.Stderr, "pid ") {
				harness.Contains(t, result.Stderr, "ulimit -n")
				return
			}
			harness.Equal(t, "status", result.Status, 0)
			harness.Equal(t, "output", result.Stdout, want)
			expectPluginCalls(t, w.Report(harness.ProfileName), 60)
		})
	}
}

func TestProbesLeaveDescriptorsForTheProfile(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireRoot(t)
	for _, method := range []string{"auto", "perf"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			job, want := pluginJob(t, w, 60)
			tracer := w.Command("env", "--unset=SUDO_UID", "prlimit", "--nofile=128", harness.Iotrace(t),
				"-o", harness.ProfileName, "--attach-method", method, "--", job)
			input := inputOf(t, tracer)
			awaitPID(t, tracer.Start())
			fmt.Fprint(input, "w")
			eventually(t, "a snapshot that names the limit", func() bool {
				return strings.Contains(w.Try(harness.Iotrace(t), "report", "--format", "json",
					harness.ProfileName).Stdout, "raise ulimit -n")
			})
			open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", tracer.Process.Pid))
			harness.Check(t, err)
			if len(open) > 120 {
				t.Errorf("%d of 128 descriptors are in use", len(open))
			}
			harness.Check(t, input.Close())
			harness.Equal(t, "output", tracer.Succeed().Stdout, want)
			report := w.Report(harness.ProfileName)
			harness.Equal(t, "complete", report.Complete, false)
			if report.Calls.Function("H5Fflush").Sum().Calls == 0 {
				t.Error("no library was probed")
			}
		})
	}
}
