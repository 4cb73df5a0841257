package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

const habitsSource = "inprocess/habits.c"

var habits = strings.Fields("surroundings bad_arguments many_arguments io_in_handlers small_threads children " +
	"positions cancellation")

// withCompiler returns a stack without HDF5.
func withCompiler(name string, compiler ...any) harness.Stack {
	return harness.Stack{Name: name, CC: harness.Args(compiler...), CXX: harness.Args(compiler...)}
}

// inEmptyEnvironment makes a program's output the same in any folder and for any user.
func inEmptyEnvironment(command ...any) []string {
	return harness.Args("env", "-i", "ONLY=this", harness.Args(command...))
}

func TestInProcessLeavesHabitsAlone(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	harness.Each(t, []harness.Stack{harness.Serial, withCompiler("musl", "musl-gcc")}, checkHabits)
}

func checkHabits(t *testing.T, stack harness.Stack) {
	t.Parallel()
	job, w := inEmptyEnvironment(stack.Compile(t, habitsSource, "-pthread"), habits), harness.NewWorkspace(t)
	trace := w.Trace("--layers", "posix", "--", job)
	harness.Equal(t, "output", trace.Stdout, harness.NewWorkspace(t).Run(job).Stdout)
	expectHabitsCounted(t, w, trace.Report)
}

// expectHabitsCounted goes by the sizes of the files, as the program writes a byte at a time.
func expectHabitsCounted(t *testing.T, w harness.Workspace, report harness.Report) {
	t.Helper()
	report.ExpectComplete(t)
	for name := range strings.FieldsSeq("bad_arguments io_in_handlers interrupted small_threads forked cloned " +
		"vforked bare spawned children") {
		size := int64(len(w.Read(name)))
		report.Calls.File(w.Path(name)).Path("write").Expect(t, size, size)
	}
	part, consecutive := w.Part(), int64(0)
	for _, process := range part.Processes {
		for _, row := range process.Rows {
			if part.Files[row.File].Name == w.Path("positions") {
				consecutive += row.Consecutive
			}
		}
	}
	harness.Equal(t, "consecutive writes", consecutive, 7)
}

func TestInProcessKeepsLibraryCallsThatHandlersInterrupt(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.Serial.Compile(t, habitsSource, "-pthread"), "handlers_in_streams")
	trace.ExpectComplete(t)
	size := int64(len(w.Read("handlers_in_streams")))
	trace.Calls.Path("fputc").Expect(t, size, size)
	trace.Calls.File(w.Path("io_in_handlers")).Function("write").Expect(t, 500, 500)
}

func TestInProcessAdmitsAThreadsOwnDescriptors(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	habits := harness.Serial.Compile(t, habitsSource, "-pthread")
	for _, habit := range []string{"own_descriptors", "unshare_beside_idle"} {
		expectIncomplete(t, harness.NewWorkspace(t).Trace("--", habits, habit).Report, "descriptors of its own")
	}
	harness.NewWorkspace(t).Trace("--", habits, "unshare_alone").ExpectComplete(t)
}

func TestInProcessCountsOnAfterJumpsOutOfHandlers(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	w := harness.NewWorkspace(t)
	// With an event for each call, many signals come while a record is being written.
	trace := w.Trace("--events", "--", harness.Serial.Compile(t, habitsSource, "-pthread"), "jumps_from_handlers",
		"many_writes")
	trace.Calls.File(w.Path("jumps_from_handlers")).Path("write").Expect(t, 10, 10)
	trace.Calls.File(w.Path("many_writes")).Path("write").Expect(t, 150000, 150000)
	if trace.Complete || !trace.Warns("never returned") || trace.Warns("wrote over") || trace.Warns("dropped") {
		t.Errorf("want just the calls that never returned to be admitted, got %q", trace.Warnings)
	}
}

const unwindingOutput = "caught 100, destroyed 100\nafter the jump 55\nthe backtrace is whole: 1\nthe coroutine got " +
	"55\n" +
	"cancelled threads destroyed 200\n"

func TestInProcessLetsStacksUnwind(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	trace := harness.NewWorkspace(t).Trace("--region", "traced_*", "--",
		harness.Serial.Compile(t, "inprocess/unwinding.cpp", "-O2"))
	expectUnwindingCounted(t, trace)
}

func expectUnwindingCounted(t *testing.T, trace harness.Trace) {
	t.Helper()
	harness.Equal(t, "output", trace.Stdout, unwindingOutput)
	// The exceptions, the jump, and the coroutine that ended on another thread.
	harness.Equal(t, "calls that did not return", trace.Calls.Path("traced_tail/traced_sum/traced_flush").Sum().Errors,
		102)
}

func TestInProcessMovesFirstInstructions(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	program := harness.Serial.Compile(t, "inprocess/prologues.c")
	expectProloguesCounted(t,
		harness.NewWorkspace(t).Trace("--region", "movable_*", "--region", "fixed_*", "--", program))
}

func expectProloguesCounted(t *testing.T, trace harness.Trace) {
	t.Helper()
	harness.Equal(t, "output", trace.Stdout, strings.Repeat("1 2 42\n", 9))
	for name := range strings.FieldsSeq("data compare branch call indirect jump short loop") {
		trace.Calls.Path("movable_"+name).Expect(t, 3, harness.Any)
	}
	expectIncomplete(t, trace.Report, `"fixed_loop" cannot be patched`)
}

func expectIncomplete(t *testing.T, report harness.Report, reasons ...string) {
	t.Helper()
	harness.Equal(t, "complete", report.Complete, false)
	harness.Contains(t, strings.Join(report.Warnings, "\n"), reasons...)
}

func TestInProcessSeesBeneathStreamsAndIntoNamespaces(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	program := harness.Serial.Compile(t, "inprocess/streams.cpp")
	for _, loader := range [][]string{nil, {"ld.so"}} {
		w := harness.NewWorkspace(t)
		trace := w.Trace("--", loader, program)
		trace.ExpectComplete(t)
		trace.Calls.File(w.Path("lines")).Path("ostream::flush/write").Expect(t, 1000, 10000)
		trace.Calls.File(w.Path("namespace")).Path("write").Expect(t, 1, 10)
	}
}

func TestInProcessRunsBesideOtherTools(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	testenv.RequireTools(t, "gdb", "valgrind")
	plain := harness.Serial.Compile(t, "inprocess/streams.cpp")
	for _, sanitizer := range []string{"address", "thread", "undefined"} {
		t.Run(sanitizer, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			trace := w.Trace("--", harness.Serial.Compile(t, "inprocess/streams.cpp", "-fsanitize="+sanitizer), "alone")
			trace.Calls.File(w.Path("lines")).Path("ostream::flush/write").Expect(t, 1000, 10000)
		})
	}
	t.Run("gdb", func(t *testing.T) {
		t.Parallel()
		w := harness.NewWorkspace(t)
		trace := w.Trace("--", "gdb", "-q", "-batch", "-ex", "break main", "-ex", "run", "-ex", "break write", "-ex",
			"continue",
			"-ex", "backtrace", "-ex", "delete", "-ex", "continue", "--args", plain, "alone")
		harness.Contains(t, trace.Stdout, "Breakpoint 2", " in main ()", "exited normally")
		trace.Calls.File(w.Path("lines")).Path("ostream::flush/write").Expect(t, 1000, 10000)
	})
	t.Run("valgrind", func(t *testing.T) {
		t.Parallel()
		w := harness.NewWorkspace(t)
		trace := w.Trace("--", "valgrind", "-q", "--error-exitcode=9", plain, "alone")
		harness.Equal(t, "size", len(w.Read("lines")), 10000)
		expectIncomplete(t, trace.Report, "memcheck")
	})
}

func TestInProcessAdmitsWhatItCannotSee(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	static := harness.Serial.Compile(t, habitsSource, "-pthread", "-static")
	dynamic := harness.Serial.Compile(t, habitsSource, "-pthread")
	for name, test := range map[string]struct {
		job    []string
		reason string
	}{
		"static": {harness.Args(static), "statically linked"},
		"musl's stdio": {harness.Args(withCompiler("musl", "musl-gcc").Compile(t, habitsSource, "-pthread")),
			"musl's stdio"},
		"a filter": {harness.Args(harness.Serial.Compile(t, "inprocess/refusals.c"), "seccomp"), "seccomp filter"},
		"vfork":    {harness.Args(harness.Serial.Compile(t, "inprocess/refusals.c"), "vfork"), "as after vfork"},
		"assembly": {harness.Args(harness.Serial.Compile(t, "inprocess/own_syscall.c")), "without the C library"},
		"a number that is chosen at run time": {
			harness.Args(harness.Serial.Compile(t, "inprocess/own_syscall.c", "-DNUMBER=chosen")),
			"without the C library",
		},
		"assembly in a library": {
			harness.Args("LD_PRELOAD="+harness.Serial.Compile(t, "inprocess/own_syscall.c", "-DLIBRARY", "-shared",
				"-fPIC"), "true"),
			"own_syscall: it can read or write without the C library",
		},
		"a library's number that is chosen at run time": {
			harness.Args("LD_PRELOAD="+harness.Serial.Compile(t, "inprocess/own_syscall.c", "-DLIBRARY",
				"-DNUMBER=chosen", "-shared", "-fPIC"), "true"),
			"own_syscall: it can read or write without the C library",
		},
		"no new code": {harness.Args(harness.Serial.Compile(t, "inprocess/refusals.c"), "no-new-code", dynamic),
			"may not change its own code"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job := inEmptyEnvironment(test.job, "surroundings")
			alone := harness.NewWorkspace(t).Try(job)
			testenv.Require(t, alone.Status == 0, "this kernel cannot run %s", job)
			trace := harness.NewWorkspace(t).Trace("--", job)
			harness.Equal(t, "output", trace.Stdout, alone.Stdout)
			expectIncomplete(t, trace.Report, test.reason)
		})
	}
	t.Run("setuid", func(t *testing.T) {
		testenv.RequireRoot(t)
		w := harness.NewWorkspace(t)
		harness.Check(t, os.Chmod(w.Write("setuid", w.Read(dynamic)), os.ModeSetuid|0o755))
		job := inEmptyEnvironment("./setuid", "surroundings")
		trace := w.Trace("--", job)
		harness.Equal(t, "output", trace.Stdout, w.Run(job).Stdout)
		expectIncomplete(t, trace.Report, "setuid", "--engine bpf")
	})
}

// The library can make system calls of its own and makes none, so any read that goes uncounted is blamed on it.
func TestInProcessTakesNoReadOfTheLoaderOrKernelForThePrograms(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	harness.Check(t, os.Chmod(w.Write("no-interpreter", []byte("true\n")), 0o755))
	library := harness.Serial.Compile(t, "inprocess/own_syscall.c", "-DNUMBER=chosen", "-shared", "-fPIC")
	w.Trace("--", "/usr/bin/python3", "-c", `if 1:
		import ctypes, os, sys
		for length in range(200):
			ctypes.CDLL("/." * length + sys.argv[1])
		try:
			os.execv("./no-interpreter", ["x"])
		except OSError:
			pass`, library).ExpectComplete(t)
}

func TestInProcessStaysOutOfListsOfLibraries(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	w, job := harness.NewWorkspace(t),
		harness.Args("sh", "-c", `{ ldd /bin/sh; ld.so --list /bin/sh; } | cut -d'(' -f1`)
	trace := w.Trace("--", job)
	harness.Equal(t, "output", trace.Stdout, w.Run(job).Stdout)
	trace.ExpectComplete(t)
}

func TestInProcessSurvivesWildWrites(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	program := harness.Serial.Compile(t, "inprocess/refusals.c")
	blamed := 0
	for seed := range 20 {
		w := harness.NewWorkspace(t)
		trace := w.Trace([][]string{nil, {"--events"}}[seed%2], "--", program, "scribble", seed)
		harness.Equal(t, fmt.Sprint("output with seed ", seed), trace.Stdout, "finished\n")
		// Which words are in use depends on timing, so a run can hit none that matters. Its counts must then be right.
		if trace.Complete {
			trace.Calls.File(w.Path("before")).Function("write").Expect(t, 10, 10)
			trace.Calls.File(w.Path("after")).Function("write").Expect(t, 10, 10)
		}
		if trace.Warns("wrote over iotrace's counters") {
			blamed++
		}
	}
	// Damage to an id alone looks like a lost name.
	if blamed < 15 {
		t.Errorf("the stray writes are named in %d runs of 20", blamed)
	}
}

func TestInProcessRefusesFlagsWithTheReason(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	for flag, value := range map[string]string{"--max-overhead": "2%", "--attach-method": "multi"} {
		w := harness.NewWorkspace(t)
		expectRefusal(t, w,
			w.Tracer("--engine", harness.InProcess, flag, value, "--", "touch", "started").Start().Wait(), flag, "bpf")
	}
}
