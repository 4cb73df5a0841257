package tests

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestTheJobSeesTheSameSurroundings(t *testing.T) {
	testenv.RequireRoot(t)
	unusual := harness.Args("sh", "-c", `trap '' HUP USR1; umask 027; ulimit -Sn 500; exec "$@" 7</dev/null`, "sh")
	for name, job := range map[string][]string{
		"stdin":       {"cat"},
		"arguments":   {"printf", "[%s]", "--quiet", "", "a b", "--"},
		"environment": {"env"},
		"signals":     {"grep", "-E", "^(SigBlk|SigIgn|Umask|TracerPid|NoNewPrivs|Cpus_allowed)", "/proc/self/status"},
		"limits":      {"cat", "/proc/self/limits"},
		"descriptors": {"ls", "/proc/self/fd"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			run := func(tracer ...any) harness.Result {
				p := w.Command(unusual, harness.Args(tracer...), job)
				p.Env = []string{"PATH=" + os.Getenv("PATH"), "EMPTY=", "ODD=a b\nc"}
				p.Stdin = strings.NewReader("one\n\x00two")
				return p.Start().Succeed()
			}
			harness.Equal(t, "output", run(harness.Iotrace(t), "--quiet", "--"), run())
		})
	}
}

func TestTheExitStatusIsTheCommands(t *testing.T) {
	for status, command := range map[int][]string{
		0:   {"true"},
		42:  {"sh", "-c", "exit 42"},
		137: {"sh", "-c", "kill -KILL $$"},
		126: {"/dev/null"},
		127: {"./missing"},
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := harness.NewWorkspace(t)
			result := w.Tracer("--", command).Start().Wait()
			harness.Equal(t, "status", result.Status, status)
			if status == 126 || status == 127 {
				harness.Contains(t, result.Stderr, command[0])
			} else {
				harness.Equal(t, "recorded status", w.Report(harness.ProfileName).ExitStatus, &status)
			}
		})
	}
}

func TestSignalsReachTheJobAndStillGiveAReport(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1} {
		t.Run(signal.String(), func(t *testing.T) {
			w := harness.NewWorkspace(t)
			tracer := w.Tracer("--", "env", "--default-signal", "sh", "-c",
				"printf 12345 >out; echo ready; exec sleep 100").Start()
			tracer.AwaitOutput("ready")
			harness.Check(t, tracer.Process.Signal(signal))
			harness.Equal(t, "status", tracer.Wait().Status, 128+int(signal))
			w.Report(harness.ProfileName).Calls.File(w.Path("out")).Function("write").Expect(t, 1, 5)
		})
	}
}

func TestTheJobOwnsTheTerminal(t *testing.T) {
	const job = `
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("read", input(), os.isatty(1), os.tcgetpgrp(0) == os.getpgrp(), file=sys.stderr)
signal.sigwait([signal.SIGINT])
sys.exit(42 if signal.sigtimedwait([signal.SIGINT], 0.5) else 41)`
	keyboard, terminal := openTerminal(t)
	w := harness.NewWorkspace(t)
	tracer := w.Tracer("--", debianPython, "-c", job)
	tracer.Stdin, tracer.Stdout = terminal, terminal
	tracer.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	tracer.Start()
	for _, step := range []struct{ keys, answer string }{{"hello\n", "read hello True True"}, {"\x03", ""}} {
		_, err := io.WriteString(keyboard, step.keys)
		harness.Check(t, err)
		tracer.AwaitOutput(step.answer)
	}
	once := 41
	harness.Equal(t, "status (42 means that Ctrl-C came twice)", tracer.Wait().Status, once)
	harness.Equal(t, "recorded status", w.Report(harness.ProfileName).ExitStatus, &once)
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Check(t, err)
	harness.Check(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	harness.Check(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Check(t, err)
	t.Cleanup(func() { keyboard.Close(); terminal.Close() })
	return keyboard, terminal
}

func TestTheDefaultProfileNameIsFresh(t *testing.T) {
	testenv.RequireRoot(t)
	w := harness.NewWorkspace(t)
	for range 2 {
		w.Run(harness.Iotrace(t), "--", "true")
	}
	profiles, _ := filepath.Glob(w.Path("*.iotrace"))
	everything, _ := filepath.Glob(w.Path("*"))
	harness.Equal(t, "number of profiles", len(profiles), 2)
	harness.Equal(t, "files left behind", everything, profiles)
}

func TestEachSignalArrivesOnce(t *testing.T) {
	const job = `
import signal, sys
wanted = [signal.SIGUSR2, signal.SIGABRT, signal.SIGRTMIN + 2, signal.SIGRTMIN + 3]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
for _ in wanted:
    print(int(signal.sigwait(wanted)), flush=True)
sys.exit(signal.sigtimedwait(wanted, 0.5) is not None)`
	tracer := harness.NewWorkspace(t).Tracer("--", debianPython, "-c", job).Start()
	tracer.AwaitOutput("ready")
	want := []byte("ready\n")
	for i, signal := range []syscall.Signal{syscall.SIGUSR2, syscall.SIGABRT, 36, 37} {
		// Real-time signals queue, so a second copy of the one for the whole group would show.
		harness.Check(t, syscall.Kill(tracer.Process.Pid*[]int{1, 1, -1, 1}[i], signal))
		want = fmt.Appendln(want, int(signal))
		tracer.AwaitOutput(string(want))
	}
	harness.Equal(t, "signals", tracer.Succeed().Stdout, string(want))
}
