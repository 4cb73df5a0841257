package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// A liveTerminal is a tmux server of the test's own, with one pane of 80 by 24.
type liveTerminal struct {
	t    *testing.T
	w    harness.Workspace
	tmux []string
}

func newLiveTerminal(t *testing.T, w harness.Workspace, command string) liveTerminal {
	t.Helper()
	testenv.RequireTools(t, "tmux")
	// A socket's name must be short.
	folder, err := os.MkdirTemp("", "tmux") //nolint:usetesting // As above.
	harness.Check(t, err)
	terminal := liveTerminal{t, w, harness.Args("tmux", "-u", "-f", "/dev/null", "-S", filepath.Join(folder, "socket"))}
	// The server runs in the foreground, and so ends with the test.
	w.Command("env", "SHELL=/bin/sh", terminal.tmux, "-D").Start() // The user may have no login shell.
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	awaitLive(t, "the tmux server", func() (string, bool) {
		result := w.Try(terminal.tmux, "-N", "new-session", "-d", "-x", 80, "-y", 24, command)
		return result.Stderr, result.Status == 0 && result.Stderr == ""
	})
	return terminal
}

func (l liveTerminal) press(keys ...string) { l.w.Run(l.tmux, "send-keys", keys) }

// await returns the screen once it matches a pattern.
func (l liveTerminal) await(pattern string) string {
	l.t.Helper()
	return awaitLive(l.t, pattern, func() (string, bool) {
		screen := l.w.Run(l.tmux, "capture-pane", "-p").Stdout
		return screen, regexp.MustCompile(pattern).MatchString(screen)
	})
}

func TestTopInATerminal(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	stack, w := harness.OpenMPI, harness.NewWorkspace(t)
	job := startGated(t, w.Command(stack.Launch(t, 2, stack.Compile(t, gatedSource))))
	hostile := startWriter(t, w, "\x1b]2;taken\a\x1b[2J")
	terminal := newLiveTerminal(t, w,
		fmt.Sprintf("%s top -d 0.2 --pid %d,%d; echo status $?; cat", harness.Iotrace(t), job.pid, hostile.pid))
	terminal.await(`(?s)JOB.*2 × gated of root.*RANK.*rank 0.*rank 1.*FILE.*PATH`)
	job.order("write 10", "done")
	hostile.order("", "done")

	terminal.press("3", "Left", "Left", "Left")
	terminal.await(`\*TOTAL.*FILE\n.* 80.0 KiB .*/a.h5\n.* 80.0 KiB .*/b.h5\n.* 80.0 KiB .*/raw.dat\n` +
		`.* 40.0 KiB .*/plain.0\n.* 40.0 KiB .*/plain.1\n` +
		`.* 5 B .*` + regexp.QuoteMeta(`\x1b]2;taken\a\x1b[2J`))
	terminal.press("Down", "Enter")
	screen := terminal.await(`only file .*/b.h5\n.*PATH\n.* 80.0 KiB .* H5Dwrite\n.* 80.0 KiB .*MPI_File_write_at\n`)
	if strings.Contains(screen, "write_at_all") {
		t.Errorf("another file's calls are shown:\n%s", screen)
	}

	job.order("hang", "begun")
	terminal.press("Escape")
	terminal.await(`FILE\n`)
	terminal.press("2", "s")
	terminal.await(`\*WAITING +RANK\n *100% .* m?s  gated rank 1, in H5Dwrite on a.h5\n`)
	terminal.press("q")
	if screen := terminal.await(`status \d`); strings.TrimSpace(screen) != "status 0" {
		t.Errorf("the screen was not restored:\n%s", screen)
	}
	job.say("")
	job.end()
	hostile.end()
}

func TestTopIntoAPipe(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	folder, enter := newLiveCgroup(t)
	job := startGated(t, w.Command(enter, stack.Launch(t, 2, stack.Compile(t, gatedSource))))
	view := liveCommand(t, w, "top", "--cgroup", folder, "-d", "200ms", "--sort", "name").Start()
	view.AwaitOutput("rank 1")
	job.order("write 10", "done")
	harness.Check(t, view.Process.Signal(os.Interrupt))
	output := view.Succeed().Stdout
	job.end()
	last := output[strings.LastIndex(output, "iotrace top:"):]
	for _, line := range []string{
		`320 KiB .* 2 × gated of root \(hydra-`, `160 KiB .* gated rank 0`, `160 KiB .* gated rank 1`,
		`80.0 KiB .* ` + regexp.QuoteMeta(w.Path("b.h5")),
		`160 KiB .* H5Dwrite\n`, `80.0 KiB .* H5Dwrite > MPI_File_write_at_all\n`,
	} {
		if !regexp.MustCompile(line).MatchString(last) || strings.Contains(output, "\x1b") {
			t.Errorf("no plain line %q in:\n%s", line, last)
		}
	}
}

func TestTopOfAUserWithoutRootShowsOnlyThatUsersProcesses(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	own, foreign := n.startSteps(n.alice.command(n.stepper(), "data")),
		n.startSteps(n.bob.command(n.Path("stepper"), "private"))
	view := n.alice.command(n.iotrace, "top", "-d", "100ms", "--by", "file").Start()
	view.AwaitOutput("FILE")
	own.step(3)
	foreign.step(3)
	harness.Check(t, view.Process.Signal(os.Interrupt))
	output := view.Succeed().Stdout
	if !regexp.MustCompile(`300 B .* `+regexp.QuoteMeta(n.alice.Path("data"))).MatchString(output) ||
		strings.Contains(output, "private") {
		t.Errorf("top shows other than 300 bytes of the user's own:\n%s", output)
	}
}

// Terminal libraries like to ask the terminal, or tmux, about colours as soon as they are linked.
func TestStartingAsksTheTerminalNothing(t *testing.T) {
	testenv.RequireTools(t, "strace")
	w := harness.NewWorkspace(t)
	terminal := newLiveTerminal(t, w,
		"strace -f -o calls -e trace=execve,write "+harness.Iotrace(t)+" --version; echo status $?; cat")
	terminal.await("status 0")
	calls := string(w.Read("calls"))
	if strings.Count(calls, "execve(") != 1 || strings.Contains(calls, `\33`) {
		t.Errorf("starting did more than print the version:\n%s", calls)
	}
}
