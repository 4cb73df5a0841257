package tests

import (
	"path/filepath"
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
	w.Run("env", "CGO_ENABLED=1", "go", "build", "-C", testenv.Path("testdata/safety/cgo"), "-buildvcs=false", "-o", w.Path("cgo"))
	trace := w.Trace("--", "./cgo")
	trace.ExpectComplete(t)
	trace.Calls.Path("H5Fflush").Expect(t, 40, harness.Any)

	trace = w.Trace("--region", "main.save", "--", "./cgo")
	harness.Equal(t, "output", trace.Stdout, "finished\n")
	trace.Calls.Function("H5Fflush").Expect(t, 40, harness.Any)
	expectAllOrAWarning(t, trace.Report, "main.save", 40)
}

func TestSafeReturnsCountTheSame(t *testing.T) {
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		t.Parallel()
		w := harness.NewWorkspace(t)
		job := stack.Launch(t, 2, stack.Compile(t, checkpointSource))
		usual, safe := w.Trace("--", job, "usual.h5"), w.Trace("--safe-returns", "--", job, "safe.h5")
		harness.Equal(t, "calls", safe.Calls.Witnessed(), usual.Calls.Witnessed())
		safe.ExpectComplete(t)
	})
}

// With a session, the kernel sets no return probe in a process that is not traced. Elsewhere a flag must see to that.
func TestABystanderMayThrow(t *testing.T) {
	for name, flags := range map[string][]string{
		"session": {"--attach-method", "session"},
		"safe":    {"--attach-method", "multi", "--safe-returns"},
		"isolate": {"--attach-method", "multi", "--isolate"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			// A copy of HDF5 keeps these probes away from all other processes.
			bystander := harness.Serial.Compile(t, "safety/hidden_throw.cpp")
			library := linkedLibrary(t, bystander, "libhdf5")
			copied := w.Write(filepath.Base(library), w.Read(library))
			private := harness.Args("env", "LD_PRELOAD="+copied)
			tracer := w.Tracer(flags, "--layers", "hdf5", "--", private, harness.Serial.Compile(t, "safety/plugins.c"))
			input := inputOf(t, tracer)
			awaitPID(t, tracer.Start())
			harness.Equal(t, "output", w.Run(private, bystander).Stdout, "caught\n")
			harness.Check(t, input.Close())
			tracer.Succeed()
		})
	}
}
