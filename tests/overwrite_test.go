package tests

import (
	"os"
	"runtime"
	"testing"
	"time"

	"iotrace/tests/internal/harness"
)

// overwritable makes old.so, whose probes would corrupt the code of new.so, and returns what plugins.c prints with the latter.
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
	for _, method := range []string{"session", "multi", "perf"} {
		t.Run(method, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			loader, want := overwritable(t, w)
			trace := w.Trace("--attach-method", method, "--layers", "hdf5", "--",
				"sh", "-ec", `$0 ./old.so >/dev/null; : >>old.so; $0 ./old.so >/dev/null; cp new.so old.so; $0 ./old.so`, loader)
			harness.Equal(t, "output", trace.Stdout, want)
			trace.ExpectComplete(t)
			trace.Calls.Function("H5Fflush").Expect(t, 3, harness.Any)
		})
	}
}

func TestOthersMayOverwriteAProbedLibrary(t *testing.T) {
	for _, guard := range []string{"lease", "inotify", "after the run"} {
		t.Run(guard, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			loader, want := overwritable(t, w)
			if guard == "inotify" {
				// A file that is open for writing gets no lease.
				writer, err := os.OpenFile(w.Path("old.so"), os.O_WRONLY, 0)
				harness.Check(t, err)
				defer writer.Close()
			}
			method := map[bool]string{true: "perf", false: "auto"}[guard == "after the run"]
			tracer := w.Tracer("--attach-method", method, "--layers", "hdf5", "--", "sh", "-c", `$0 ./old.so </dev/null; cat`, loader)
			input := inputOf(t, tracer)
			tracer.Start().AwaitOutput("sum")
			if guard == "after the run" {
				harness.Check(t, input.Close())
				tracer.Succeed()
			}
			w.Write("old.so", w.Read("new.so"))
			if guard == "inotify" {
				time.Sleep(500 * time.Millisecond)
			}
			harness.Equal(t, "output", w.Run(loader, "./old.so").Stdout, want)
			_ = input.Close()
			tracer.Succeed()
		})
	}
}

func TestProbesThatGoFromARunningProgramAreReported(t *testing.T) {
	w := harness.NewWorkspace(t)
	loader, _ := overwritable(t, w)
	tracer := w.Tracer("--", "env", "LD_PRELOAD=./old.so", loader, "./old.so")
	input := inputOf(t, tracer)
	awaitPID(t, tracer.Start())
	w.Run("sh", "-c", ": >>old.so")
	harness.Check(t, input.Close())
	tracer.Succeed()
	expectAllOrAWarning(t, w.Report(harness.ProfileName), "H5Fflush", 1)
}
