package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Timeout bounds every command and wait. It is far above what any needs on an idle machine.
const Timeout = 3 * time.Minute

// Args flattens strings, slices of strings and numbers into a command line.
func Args(words ...any) []string {
	var args []string
	for _, word := range words {
		if several, ok := word.([]string); ok {
			args = append(args, several...)
		} else {
			args = append(args, fmt.Sprint(word))
		}
	}
	return args
}

// A Workspace is a temporary folder that commands run in.
type Workspace struct {
	Dir string
	t   testing.TB
}

// NewWorkspace returns an empty folder that is removed when the test ends.
func NewWorkspace(t testing.TB) Workspace {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	return Workspace{Dir: dir, t: t}
}

// Path returns the absolute name of a file in the workspace.
func (w Workspace) Path(name string) string { return filepath.Join(w.Dir, name) }

// A Process is a command of a workspace. Its Cmd may be changed before Start.
type Process struct {
	*exec.Cmd
	t              testing.TB
	deadline       context.Context
	stdout, stderr lockedBuffer
}

// A Result is how a command ended. Status is -N if signal N killed it.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Command prepares a command, given as for Args. It is ended with the test, or after Timeout.
func (w Workspace) Command(command ...any) *Process {
	args := Args(command...)
	deadline, cancel := context.WithTimeout(w.t.Context(), Timeout)
	p := &Process{Cmd: exec.CommandContext(deadline, args[0], args[1:]...), t: w.t, deadline: deadline}
	p.Dir, p.Stdout, p.Stderr = w.Dir, &p.stdout, &p.stderr
	p.Env = append(os.Environ(), "PWD="+w.Dir)
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// SIGTERM lets a launcher end its ranks, which have process groups of their own.
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGTERM) }
	p.WaitDelay = 10 * time.Second
	w.t.Cleanup(func() {
		cancel()
		if p.Process != nil && p.ProcessState == nil {
			_ = p.Cmd.Wait()
		}
	})
	return p
}

// Run runs a command that must succeed.
func (w Workspace) Run(command ...any) Result {
	w.t.Helper()
	return w.Command(command...).Start().Succeed()
}

// Try runs a command that may fail.
func (w Workspace) Try(command ...any) Result {
	w.t.Helper()
	return w.Command(command...).Start().Wait()
}

// Start starts the command in the background.
func (p *Process) Start() *Process {
	p.t.Helper()
	Check(p.t, p.Cmd.Start())
	return p
}

// Output returns what the command has written so far.
func (p *Process) Output() (stdout, stderr string) { return p.stdout.String(), p.stderr.String() }

// AwaitOutput waits until the command has written text to stdout or stderr.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	for !p.stdout.contains(text) && !p.stderr.contains(text) {
		if p.deadline.Err() != nil || p.exited() {
			if result := p.Wait(); !p.stdout.contains(text) && !p.stderr.contains(text) {
				p.t.Fatalf("%s never printed %q: %+v", p, text, result)
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// exited tells whether the command has ended, and leaves it to be waited for.
func (p *Process) exited() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, p.Process.Pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err != nil || info.Signo != 0
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	if p.ProcessState == nil {
		if err := p.Cmd.Wait(); p.deadline.Err() != nil {
			p.t.Fatalf("%s did not end in %v:\n%s%s", p, Timeout, &p.stdout, &p.stderr)
		} else if p.ProcessState == nil || errors.Is(err, exec.ErrWaitDelay) {
			Check(p.t, err)
		}
	}
	result := Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), Status: p.ProcessState.ExitCode()}
	if status := p.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		result.Status = -int(status.Signal())
	}
	return result
}

// Succeed waits for the command, which must end with status 0.
func (p *Process) Succeed() Result {
	p.t.Helper()
	result := p.Wait()
	if result.Status != 0 {
		p.t.Fatalf("%s ended with status %d:\n%s%s", p, result.Status, result.Stdout, result.Stderr)
	}
	return result
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type lockedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}

func (b *lockedBuffer) contains(text string) bool { return strings.Contains(b.String(), text) }
