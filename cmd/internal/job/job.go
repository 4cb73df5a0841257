// Package job runs a command so that it cannot tell that iotrace is its parent.
package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The statuses of a command that did not start, as in the shell.
const (
	notExecutable = 126
	notFound      = 127
	killedBase    = 128
)

// A StartError says why a command could not be run, and with which status to end.
type StartError struct {
	Command string
	Cause   error
}

func (e *StartError) Error() string {
	return fmt.Sprintf("cannot run %q: %v; check its name, PATH and permissions", e.Command, e.Cause)
}

// Status is 127 for a command that was not found, and else 126.
func (e *StartError) Status() int {
	if errors.Is(e.Cause, fs.ErrNotExist) || errors.Is(e.Cause, exec.ErrNotFound) {
		return notFound
	}
	return notExecutable
}

// A Job is a command to run once.
type Job struct {
	Command, Env []string
	User         *User

	path          string
	process       *os.Process
	signals       *relay
	ignoreSignals func()
}

// New finds the command and prepares to pass signals on. It starts a helper
// process, and so comes before this process's children are traced.
func New(command []string, user *User) (*Job, error) {
	j := &Job{Command: command, Env: user.Environment(), User: user}
	var err error
	user.Do(func() { j.path, err = find(command[0], j.Env) })
	if err != nil {
		return nil, &StartError{command[0], err}
	}
	// Reading the symbols is slow, so it runs beside the rest of the start-up.
	j.ignoreSignals = sync.OnceFunc(keepIgnoredSignals)
	go j.ignoreSignals()
	j.signals = newRelay()
	return j, nil
}

func find(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		_, err := os.Stat(name)
		return name, errors.Unwrap(err)
	}
	if at := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); at >= 0 {
		if err := os.Setenv("PATH", env[at][len("PATH="):]); err != nil {
			return "", err
		}
	}
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	return path, errors.Unwrap(err)
}

// Start starts the command with this process's descriptors, process group and terminal.
func (j *Job) Start() error {
	attributes := &os.ProcAttr{
		Env: j.Env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Credential: j.User.credential()},
	}
	j.ignoreSignals()
	j.signals.catch()
	process, err := os.StartProcess(j.path, j.Command, attributes)
	if errors.Is(err, unix.ENOEXEC) {
		// As execvp does for a script without an interpreter line.
		process, err = os.StartProcess("/bin/sh", slices.Concat([]string{"sh", j.path}, j.Command[1:]), attributes)
	}
	if err != nil {
		return &StartError{j.Command[0], errors.Unwrap(err)}
	}
	j.process = process
	go j.signals.passTo(process)
	return nil
}

// Wait returns the command's exit status, which is 128+N after signal N.
func (j *Job) Wait() (int, error) {
	state, err := j.process.Wait()
	if err != nil {
		return 0, fmt.Errorf("wait for the command: %w", err)
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return killedBase + int(status.Signal()), nil
	}
	return state.ExitCode(), nil
}

// Close ends the helper. Signals go on being caught, so that none cuts the report short.
func (j *Job) Close() { j.signals.close() }
