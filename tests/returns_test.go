package tests

import (
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestCallbacksMayThrow(t *testing.T) {
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		t.Parallel()
		w := harness.NewWorkspace(t)
		trace := w.Trace("--", stack.Compile(t, "safety/throws.cpp"))
		harness.Equal(t, "output", trace.Stdout, "caught 7\n")
		writes := trace.Calls.Rank(0).Path("MPI_File_write_at")
		writes.Expect(t, 2, 5)
		harness.Equal(t, "failed writes", writes.Sum().Errors, 1)
		for _, function := range []string{"H5Literate", "H5Fopen", "H5Fflush"} {
			trace.Calls.Rank(0).Path(function).Expect(t, 1, harness.Any)
		}
	})
}

func TestACancelledThreadRunsItsDestructors(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.MPICH.Compile(t, "safety/cancel.cpp"))
	harness.Equal(t, "output", trace.Stdout, "cleaned up\n")
	harness.Equal(t, "calls that had not returned", len(w.Part().Processes[0].InFlight), 0)
	harness.Equal(t, "complete", trace.Complete, false)
}

func TestAnInterruptedWaitIsNeitherHungNorLost(t *testing.T) {
	program := harness.Serial.Compile(t, "safety/interrupted_lock.c", "-pthread")
	type outcome struct {
		callsAndErrors [2]int64
		seconds        float64
		warning        string
	}
	// Only the kernel sees the end of a system call that never returns to its caller.
	left := outcome{[2]int64{1, 0}, 0, "never returned"}
	if *harness.Engine == harness.BPF {
		left = outcome{[2]int64{2, 0}, 0, ""}
	}
	for way, want := range map[string]outcome{
		"restart": {[2]int64{2, 0}, 0.2, ""}, "fail": {[2]int64{2, 1}, 0.01, ""}, "jump": left, "cancel": left,
	} {
		w := harness.NewWorkspace(t)
		trace := w.Trace("--", program, way)
		for _, process := range w.Part().Processes {
			harness.Equal(t, way+": calls that had not returned", len(process.InFlight), 0)
		}
		locks := trace.Calls.File(w.Path("lock")).Function("fcntl").Sum()
		harness.Equal(t, way+": calls and errors", [2]int64{locks.Calls, locks.Errors}, want.callsAndErrors)
		if want.warning != "" {
			expectIncomplete(t, trace.Report, want.warning)
		} else if trace.ExpectComplete(t); locks.Seconds < want.seconds {
			t.Errorf("%s: the wait took %g s, want %g or more", way, locks.Seconds, want.seconds)
		}
	}
}

func TestCoroutinesMaySwitchInsideTracedCalls(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--region", "step", "--", harness.Serial.Compile(t, "safety/coroutines.c"))
	harness.Equal(t, "output", trace.Stdout, "finished\n")
	for function, calls := range map[string]int64{"step": 10, "H5Fflush": 10, "H5Literate": 1} {
		trace.Calls.Function(function).Expect(t, calls, harness.Any)
	}
}

func TestGoProgramsSurvive(t *testing.T) {
	testenv.RequireTools(t, "gcc")
	w := harness.NewWorkspace(t)
	w.Run("env", "CGO_ENABLED=1", "go", "build", "-C", testenv.Path("testdata/safety/cgo"), "-buildvcs=false", "-o",
		w.Path("cgo"))
	trace := w.Trace("--", "./cgo")
	harness.Equal(t, "complete", trace.Complete, *harness.Engine == harness.BPF)
	trace.Calls.Path("H5Fflush").Expect(t, 40, harness.Any)

	trace = w.Trace("--region", "main.save", "--", "./cgo")
	harness.Equal(t, "output", trace.Stdout, "finished\n")
	trace.Calls.Function("H5Fflush").Expect(t, 40, harness.Any)
	if *harness.Engine == harness.InProcess {
		expectIncomplete(t, trace.Report, `"main.save" cannot be patched`, "it is Go code")
		return
	}
	// A call whose stack moves is not seen to end. It stays in flight until its thread makes another.
	calls := int(trace.Calls.Function("main.save").Sum().Calls)
	for _, process := range w.Part().Processes {
		calls += len(process.InFlight)
	}
	harness.Equal(t, "calls of main.save", calls, 40)
}

func TestAnyWayOutOfACallWorks(t *testing.T) {
	const script = `for way in throw handler cancel backtrace seccomp; do "$0" $way; done`
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", "sh", "-ec", script, harness.Serial.Compile(t, "safety/leaves.cpp", "-pthread"))
	harness.Equal(t, "output", trace.Stdout, strings.Repeat("ok\n", 5))
	// The two threads that ended inside the call are listed as such.
	if opens := trace.Calls.Path("H5Fopen").Sum(); opens.Calls < 3 || opens.Errors != opens.Calls {
		t.Errorf("the calls of H5Fopen are %+v", opens)
	}
}

func TestEveryFormOfExitGivesTheResult(t *testing.T) {
	for _, flags := range []string{"-O0", "-O2", "-Os -fstack-protector-all", "-O2 -fno-omit-frame-pointer -fno-plt"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			trace := w.Trace("--region", "nap", "--",
				harness.Serial.Compile(t, "safety/exits.c", strings.Fields(flags)...))
			trace.ExpectComplete(t)
			harness.Equal(t, "functions", len(w.Ledger()), 5)
			for _, line := range w.Ledger() {
				sum := trace.Calls.Path(line[0]).Sum()
				harness.Equal(t, "calls and errors of "+line[0], []int64{sum.Calls, sum.Errors},
					[]int64{100, harness.Number[int64](t, line[1])})
			}
			if nap := trace.Calls.Path("nap").Sum(); nap.Calls != 1 || nap.Seconds < 0.02 {
				t.Errorf("the region that sleeps for 20 ms shows as %+v", nap)
			}
		})
	}
}
