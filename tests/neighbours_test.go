package tests

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// privateHDF5 returns a prefix that gives a command its own copy of HDF5, which no other test's probes are in.
func privateHDF5(t *testing.T, w harness.Workspace, program string) []string {
	t.Helper()
	library := linkedLibrary(t, program, "libhdf5")
	return harness.Args("env", "LD_PRELOAD="+w.Write(filepath.Base(library), w.Read(library)))
}

// Another tracer's probes on the same instructions must be harmless too.
func TestBystandersMeetNoProbe(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w, program := harness.NewWorkspace(t), harness.Serial.Compile(t, "safety/leaves.cpp")
	private, waiting := privateHDF5(t, w, program), harness.Serial.Compile(t, "safety/plugins.c")
	tracer, bystander := w.Tracer("--", private, waiting), w.Command(private, waiting)
	inputs := []io.Closer{inputOf(t, tracer), inputOf(t, bystander)}
	job, other := awaitPID(t, tracer.Start()), awaitPID(t, bystander.Start())
	harness.Equal(t, "breakpoints in the job", hasBreakpointsInHDF5(t, job), true)
	harness.Equal(t, "breakpoints in the bystander", hasBreakpointsInHDF5(t, other), false)
	harness.Equal(t, "output", harness.NewWorkspace(t).Trace("--", private, program, "throw").Stdout, "ok\n")
	for _, input := range inputs {
		harness.Check(t, input.Close())
	}
	tracer.Succeed()
	bystander.Succeed()
}

func TestValgrindAndGDBWorkInTheJob(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireTools(t, "valgrind", "gdb")
	for name, tool := range map[string]struct {
		command         []string
		output, warning string
	}{
		"valgrind": {harness.Args("valgrind", "-q", "--tool=none"), "sum 2.", "Library calls under none-"},
		"gdb": {
			harness.Args("gdb", "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", "break H5Fflush", "-ex",
				"run", "--args"),
			"Breakpoint 1, ", "while a debugger controls",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			job, _ := pluginJob(t, w, 1)
			// With stdio, the shell has probes already when it runs the tool.
			trace := w.Trace("--layers", "hdf5,stdio", "--", "sh", "-c", `exec "$@"`, "sh", tool.command, job)
			harness.Contains(t, trace.Stdout, tool.output)
			harness.Contains(t, strings.Join(trace.Warnings, "\n"), tool.warning)
			harness.Equal(t, "complete", trace.Complete, false)
		})
	}
}

func TestADebuggerMayAttachToATracedProcess(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireTools(t, "gdb")
	w := harness.NewWorkspace(t)
	job, _ := pluginJob(t, w, 1)
	tracer := w.Tracer("--", "env", "LD_PRELOAD="+job[1], job)
	input := inputOf(t, tracer)
	pid := awaitPID(t, tracer.Start())
	debugger := w.Command("gdb", "-nx", "-batch", "-p", pid, "-ex", "break *H5Fflush", "-ex", "continue").Start()
	debugger.AwaitOutput("Breakpoint 1 at")
	harness.Check(t, input.Close())
	harness.Contains(t, debugger.Succeed().Stdout, "Breakpoint 1, ")
	harness.Equal(t, "output", tracer.Succeed().Stdout, "sum 2.\n")
	harness.Equal(t, "the report says so", w.Report(harness.ProfileName).Warns("while a debugger controls"), true)
}

func TestTwoMountsOfAnOverlayCountOnce(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	const script = `mkdir lower empty a b; mv plugin0.so lower
for mount in a b; do mount -t overlay overlay -o lowerdir=$PWD/lower:$PWD/empty $mount; done
$0 a/plugin0.so; $0 b/plugin0.so; $0 a/plugin0.so b/plugin0.so`
	for _, isolation := range []string{"--isolate", "--isolate=false"} {
		w := harness.NewWorkspace(t)
		job, _ := pluginJob(t, w, 1)
		trace := w.Trace(isolation, "--", "unshare", "--mount", "sh", "-ec", script, job[0])
		trace.ExpectComplete(t)
		trace.Calls.Function("H5Fflush").Expect(t, 4, harness.Any)
		harness.Equal(t, "errors", trace.Calls.Function("H5Fflush").Sum().Errors, 0)
	}
}

func TestAJobOnTheOtherEngineIsReported(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 1)
	trace := w.Trace("--", harness.Iotrace(t), "--engine", "inprocess", "-o", "inner.iotrace", "--", job)
	harness.Equal(t, "output", trace.Stdout, want)
	harness.Equal(t, "the report says so", trace.Warns("in-process engine of another iotrace") && !trace.Complete, true)
}
