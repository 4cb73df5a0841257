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
	harness.Equal(t, "output", w.Trace("--", harness.MPICH.Compile(t, "safety/cancel.cpp")).Stdout, "cleaned up\n")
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
