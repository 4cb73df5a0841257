package tests

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// expectPluginCalls checks the report of a pluginJob that could not always be held. Each library is called once, and
// that call may be missing only if a warning names or counts the library.
func expectPluginCalls(t *testing.T, report harness.Report, count int) {
	t.Helper()
	named := 0
	names := regexp.MustCompile(`/plugin\d+\.so(?: and (\d+) more)?`)
	for _, match := range names.FindAllStringSubmatch(strings.Join(report.Warnings, " "), -1) {
		more, _ := strconv.Atoi(match[1])
		named += 1 + more
	}
	got := int(report.Calls.Function("H5Fflush").Sum().Calls)
	if got > count || got < count-named || report.Complete != (named == 0) {
		t.Errorf("%d of %d calls are counted, complete is %v, and the warnings are %q", got, count, report.Complete,
			report.Warnings)
	}
}

var endsHoldsEarly = sync.OnceValue(func() bool {
	types, _ := os.ReadFile("/sys/kernel/btf/vmlinux")
	return bytes.Contains(types, []byte("bpf_send_signal_task\x00"))
})

func TestHoldsMissNoCall(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 60)
	trace := w.Trace("--", job)
	harness.Equal(t, "output", trace.Stdout, want)
	trace.ExpectComplete(t)
	trace.Calls.Function("H5Fflush").Expect(t, 60, harness.Any)
}

func TestAParentNeverSeesAHold(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for _, habit := range []string{"early", "late", "leave"} {
		t.Run(habit, func(t *testing.T) {
			testenv.Require(t, endsHoldsEarly(), "this kernel lacks bpf_send_signal_task")
			w := harness.NewWorkspace(t)
			job, want := pluginJob(t, w, 20)
			// The pipe keeps the command alive for a child that is left behind.
			trace := w.Trace("--", "sh", "-c", `"$@" | cat`, "sh", harness.Serial.Compile(t, "safety/parent.c"),
				habit, job)
			harness.Equal(t, "output", trace.Stdout, want)
			if strings.Contains(trace.Stderr, "parent.c") {
				t.Errorf("the parent saw its child stop: %s", trace.Stderr)
			}
			// A parent that is waiting already keeps its child from being held at all.
			harness.Equal(t, "a hold began", strings.Contains(trace.Stderr, "the child was held"), habit != "early")
			if habit == "early" {
				expectIncomplete(t, trace.Report, "could not be paused")
			}
			expectPluginCalls(t, trace.Report, 20)
		})
	}
}

// srun takes SIGCONT by sigwait, and says so.
func TestNoSignalTellsOfAHold(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for name, job := range map[string]string{
		"handled SIGCONT": `signal.signal(signal.SIGCONT, lambda *_: print("continued")); ctypes.CDLL("./plugin0.so")`,
		"blocked SIGCONT": `signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT]); ` +
			`ctypes.CDLL("./plugin0.so"); assert not signal.sigpending()`,
		"SIGCHLD": `seen = []; signal.signal(signal.SIGCHLD, lambda *_: seen.append(1))
child = subprocess.Popen([sys.argv[1], "./plugin0.so"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
while not seen: time.sleep(0.001)
assert child.poll() == 0`,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			plugins, _ := pluginJob(t, w, 1)
			script := w.Write("job.py", []byte("import ctypes, signal, subprocess, sys, time\n"+job))
			// The shell keeps the child's program from being read in advance.
			harness.Equal(t, "output", w.Trace("--", "sh", "-c", debianPython+" "+script+" "+plugins[0]).Stdout, "")
		})
	}
}

func TestAHoldInterruptsNoOtherThread(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, _ := pluginJob(t, w, 1)
	for _, call := range []string{"epoll_wait", "epoll_pwait2"} {
		w.Trace("--", harness.Serial.Compile(t, "safety/waiter.c", "-pthread"), job[1], call)
	}
}

// Open MPI gives its sockets timeouts, which keeps a rank from being held when it asks for collective I/O.
func TestARankThatCannotBeHeldShowsItsCollectiveIO(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	stack := harness.OpenMPI.With("tcp",
		strings.Fields("--mca btl tcp,self --mca pml ob1 --mca btl_tcp_if_include lo")...)
	w := harness.NewWorkspace(t)
	w.Trace("--", stack.Launch(t, 2, stack.Compile(t, checkpointSource), "c.h5")).ExpectComplete(t)
}

// A parent with a handler for SIGCHLD, as in PyTorch, keeps its children from being held.
func TestAForkedChildThatIsNotHeldIsCountedOrReported(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	const job = `import ctypes, os, signal, sys
flush = ctypes.CDLL("./plugin0.so").H5Fflush
signal.signal(signal.SIGCHLD, lambda *_: None)
print("pid %d." % os.getpid(), file=sys.stderr, flush=True)
sys.stdin.read(1)
if os.fork() == 0:
    sys.stdin.read()
    flush(1)
    os._exit(0)
os.wait()
print("done", flush=True)`
	for _, isInTime := range []bool{true, false} {
		w := harness.NewWorkspace(t)
		pluginJob(t, w, 1)
		tracer := w.Tracer("--", debianPython, "-c", job)
		input := inputOf(t, tracer)
		awaitPID(t, tracer.Start())
		held := heldMap(t, tracer.Process.Pid)
		releases := func() (count uint8) {
			harness.Check(t, held.Lookup(int32(0), &count))
			return count
		}
		before := releases()
		if !isInTime {
			harness.Check(t, tracer.Process.Signal(syscall.SIGSTOP))
			eventually(t, "the tracer to stop", func() bool { return stateOf(tracer.Process.Pid) == 'T' })
		}
		fmt.Fprint(input, "f")
		if isInTime {
			eventually(t, "the child's probes", func() bool { return releases() != before })
		}
		harness.Check(t, input.Close())
		tracer.AwaitOutput("done")
		_ = tracer.Process.Signal(syscall.SIGCONT) // It may have ended.
		tracer.Succeed()
		report := w.Report(harness.ProfileName)
		report.Calls.Function("H5Fflush").Expect(t, map[bool]int64{true: 1}[isInTime], harness.Any)
		harness.Equal(t, "the report warns", report.Warns("forked child"), !isInTime)
	}
}

func TestAStoppedTracerDoesNotStopTheJob(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 60)
	tracer := w.Tracer("--", job)
	input := inputOf(t, tracer)
	awaitPID(t, tracer.Start())
	harness.Check(t, tracer.Process.Signal(syscall.SIGSTOP))
	defer tracer.Process.Signal(syscall.SIGCONT) //nolint:errcheck // Only for a test that fails.
	eventually(t, "the tracer to stop", func() bool { return stateOf(tracer.Process.Pid) == 'T' })
	harness.Check(t, input.Close())
	tracer.AwaitOutput(want)
	harness.Check(t, tracer.Process.Signal(syscall.SIGCONT))
	tracer.Succeed()
	expectPluginCalls(t, w.Report(harness.ProfileName), 60)
}

// The tracer is stopped meanwhile, so that the signal surely falls into a hold.
func TestOthersSignalsInAHoldKeepTheirEffect(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGCONT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			job, want := pluginJob(t, w, 2)
			tracer := w.Tracer("--", "env", "--default-signal", job)
			input := inputOf(t, tracer)
			pid := awaitPID(t, tracer.Start())
			harness.Check(t, tracer.Process.Signal(syscall.SIGSTOP))
			eventually(t, "the tracer to stop", func() bool { return stateOf(tracer.Process.Pid) == 'T' })
			fmt.Fprint(input, "w")
			harness.Equal(t, "the job is held", awaitHold(pid), true)
			held := heldMap(t, tracer.Process.Pid)
			harness.Check(t, syscall.Kill(pid, signal))
			harness.Check(t, tracer.Process.Signal(syscall.SIGCONT))
			if signal != syscall.SIGCONT {
				eventually(t, "the job to be stopped, and not held", func() bool {
					isFree := func(key int) bool { return held.Lookup(int32(key), new(uint8)) != nil }
					return isFree(pid) && isFree(-pid) && stateOf(pid) == 'T'
				})
				harness.Check(t, syscall.Kill(pid, syscall.SIGCONT))
			}
			harness.Check(t, input.Close())
			harness.Equal(t, "output", tracer.Succeed().Stdout, want)
			report := w.Report(harness.ProfileName)
			if expectPluginCalls(t, report, 2); signal != syscall.SIGCONT {
				report.ExpectComplete(t)
			}
		})
	}
}

// A console is a terminal that a test types into and reads.
type console struct {
	t        *testing.T
	keyboard *os.File
	mutex    sync.Mutex
	screen   bytes.Buffer
}

func startOnConsole(t *testing.T, p *harness.Process) *console {
	t.Helper()
	keyboard, terminal := openTerminal(t)
	p.Stdin, p.Stdout, p.Stderr = terminal, terminal, terminal
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.Start()
	c := &console{t: t, keyboard: keyboard}
	go io.Copy(c, keyboard) //nolint:errcheck // It ends with the terminal.
	return c
}

func (c *console) Write(data []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.screen.Write(data)
}

func (c *console) shown() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.screen.String()
}

func (c *console) typeUntil(keys, answer string) {
	c.t.Helper()
	before := len(c.shown())
	_, err := c.keyboard.WriteString(keys)
	harness.Check(c.t, err)
	eventually(c.t, fmt.Sprintf("%q after %q", answer, keys), func() bool {
		return strings.Contains(c.shown()[before:], answer)
	})
}

var interactiveShell = harness.Args("env", "--default-signal", "--unset=SUDO_UID", "PS1=prompt>", "HISTFILE=", "bash",
	"--norc", "--noediting", "-i")

func TestAnInteractiveShellSeesNoHold(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 5)
	tracer := w.Tracer("--", interactiveShell)
	c := startOnConsole(t, tracer)
	c.typeUntil("echo $((6*7))\n", "42")
	c.typeUntil("date; ls | sort; "+strings.Join(job, " ")+" </dev/null\n", strings.TrimSpace(want))
	c.typeUntil("exit\n", "Profile")
	tracer.Succeed()
	if strings.Contains(c.shown(), "Stopped") {
		t.Errorf("the shell saw a stop:\n%s", c.shown())
	}
	expectPluginCalls(t, w.Report(harness.ProfileName), 5)
}

func TestCtrlZAndFgWorkOnATracedJob(t *testing.T) {
	testenv.RequireRoot(t)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 5)
	shell := w.Command(interactiveShell)
	c := startOnConsole(t, shell)
	c.typeUntil(strings.Join(harness.Args(harness.Iotrace(t), "-o", harness.ProfileName, "--", job), " ")+"\n", "pid ")
	c.typeUntil("\x1a", "Stopped")
	// The shell waits only for iotrace. Until the job has stopped too, its read can take what is typed.
	pid := harness.Number[int](t, announcedPID.FindStringSubmatch(c.shown())[1])
	eventually(t, "the job to stop", func() bool { return stateOf(pid) == 'T' })
	c.typeUntil("fg\n", "plugins")
	c.typeUntil("\n", "Profile")
	c.typeUntil("exit\n", "exit")
	shell.Succeed()
	harness.Contains(t, c.shown(), strings.TrimSpace(want))
	report := w.Report(harness.ProfileName)
	report.ExpectComplete(t)
	report.Calls.Function("H5Fflush").Expect(t, 5, harness.Any)
}

// As under ssh -t, where nobody could continue the job.
func TestCtrlZStopsNothingWithoutAShell(t *testing.T) {
	w := harness.NewWorkspace(t)
	job, _ := pluginJob(t, w, 1)
	tracer := w.Tracer("--", "env", "--default-signal", job)
	c := startOnConsole(t, tracer)
	eventually(t, "the job", func() bool { return strings.Contains(c.shown(), "pid ") })
	c.typeUntil("\x1a", "^Z")
	c.typeUntil("\n", "Profile")
	tracer.Succeed()
}
