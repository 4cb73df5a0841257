package tests

import (
	"runtime"
	"syscall"
	"testing"

	"iotrace/tests/internal/harness"
)

// overwritable makes old.so, whose probes would corrupt the code of new.so, and returns what plugins.c prints with the
// latter.
func overwritable(t *testing.T, w harness.Workspace) (loader, want string) {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the library is written for amd64")
	}
	w.Write("old.so", w.Read(harness.Serial.Compile(t, "safety/plugin.c", "-shared", "-fPIC")))
	w.Write("new.so", w.Read(harness.Serial.Compile(t, "safety/plugin.c", "-shared", "-fPIC", "-DSHIFTED")))
	loader = harness.Serial.Compile(t, "safety/plugins.c")
	return loader, w.Run(loader, "./new.so").Stdout
}

func TestTheJobMayOverwriteItsLibrary(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for _, method := range []string{"multi", "perf"} {
		t.Run(method, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			loader, want := overwritable(t, w)
			trace := w.Trace("--attach-method", method, "--layers", "hdf5", "--",
				"sh", "-ec", `$0 ./old.so >/dev/null; : >>old.so; $0 ./old.so >/dev/null; `+
					`cp new.so old.so; $0 ./old.so`, loader)
			harness.Equal(t, "output", trace.Stdout, want)
			trace.ExpectComplete(t)
			trace.Calls.Function("H5Fflush").Expect(t, 3, harness.Any)
		})
	}
}

func TestOthersMayOverwriteAProbedLibrary(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for name, flags := range map[string][]string{
		"isolated": nil, "node-wide": {"--isolate=false"}, "after the run": {"--attach-method", "perf",
			"--isolate=false"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			loader, want := overwritable(t, w)
			tracer := w.Tracer(flags, "--layers", "hdf5", "--", "sh", "-c", `$0 ./old.so </dev/null; cat`,
				loader)
			input := inputOf(t, tracer)
			tracer.Start().AwaitOutput("sum")
			if name == "after the run" {
				harness.Check(t, input.Close())
				tracer.Succeed()
			}
			w.Write("old.so", w.Read("new.so"))
			harness.Equal(t, "output", w.Run(loader, "./old.so").Stdout, want)
			_ = input.Close()
			tracer.Succeed()
		})
	}
}

// The tracer is stopped, so that nothing but the hold can keep the old probes out of the new code.
func TestAProcessMayReloadALibraryThatItOverwrote(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	const job = `import ctypes, _ctypes, os, shutil, sys
_ctypes.dlclose(ctypes.CDLL("./old.so")._handle)
print("pid %d." % os.getpid(), file=sys.stderr, flush=True)
sys.stdin.read()
shutil.copyfile("new.so", "old.so")
library = ctypes.CDLL("./old.so")
print("sum %d." % ctypes.c_uint(library.H5Fflush(1) + library.filler()).value)`
	w := harness.NewWorkspace(t)
	_, want := overwritable(t, w)
	tracer := w.Tracer("--", debianPython, "-c", job)
	input := inputOf(t, tracer)
	pid := awaitPID(t, tracer.Start())
	harness.Check(t, tracer.Process.Signal(syscall.SIGSTOP))
	eventually(t, "the tracer to stop", func() bool { return stateOf(tracer.Process.Pid) == 'T' })
	harness.Check(t, input.Close())
	harness.Equal(t, "the job is held", awaitHold(pid), true)
	harness.Check(t, tracer.Process.Signal(syscall.SIGCONT))
	harness.Equal(t, "output", tracer.Succeed().Stdout, want)
	report := w.Report(harness.ProfileName)
	report.ExpectComplete(t)
	report.Calls.Function("H5Fflush").Expect(t, 1, harness.Any)
}

func TestProbesThatGoFromARunningProgramAreReported(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	loader, _ := overwritable(t, w)
	tracer := w.Tracer("--isolate=false", "--", "env", "LD_PRELOAD=./old.so", loader, "./old.so")
	input := inputOf(t, tracer)
	awaitPID(t, tracer.Start())
	w.Run("sh", "-c", ": >>old.so")
	harness.Check(t, input.Close())
	tracer.Succeed()
	report := w.Report(harness.ProfileName)
	harness.Equal(t, "the report says so", report.Warns("old.so was written to") && !report.Complete, true)
}
