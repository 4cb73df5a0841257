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
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/terminal"
	"iotrace/loader"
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

func (e *StartError) Unwrap() error { return e.Cause }

// Status is 127 for a command that was not found, and else 126.
func (e *StartError) Status() int {
	if errors.Is(e.Cause, fs.ErrNotExist) || errors.Is(e.Cause, exec.ErrNotFound) {
		return notFound
	}
	return notExecutable
}

// A Program is what to run, and how.
type Program struct {
	Path      string
	Args, Env []string
	// Tracer is the address of an in-process tracer, or empty.
	Tracer string
	// MayRunUntraced lets the program start even if that tracer has gone.
	MayRunUntraced bool
}

// launch is the one place where iotrace starts a user's program, as a child or in its own place.
func (p *Program) launch(start func(path string, args, env []string) error) error {
	traced := func(path string, args []string) error {
		env, library, err := p.preload(path)
		if err != nil {
			return err
		}
		defer library.Close() // There may be none.
		if err := start(path, args, env); err != nil {
			return &StartError{p.Args[0], err}
		}
		return nil
	}
	err := traced(p.Path, p.Args)
	if errors.Is(err, unix.ENOEXEC) {
		// As execvp does for a script without an interpreter line.
		err = traced("/bin/sh", slices.Concat([]string{"sh", p.Path}, p.Args[1:]))
	}
	return err
}

func (p *Program) preload(path string) (env []string, library *os.File, err error) {
	if p.Tracer == "" {
		return p.Env, nil, nil
	}
	if env, library, err = loader.Preload(p.Tracer, path, p.Env); err != nil && p.MayRunUntraced {
		fmt.Fprintf(os.Stderr, "iotrace: %s runs untraced: %v\n", terminal.Printable(path), err)
		return p.Env, nil, nil
	}
	return env, library, err
}

// Exec replaces this process by the program, and returns only if that fails.
func (p *Program) Exec() error {
	keepIgnoredSignals()
	return p.launch(syscall.Exec)
}

// Run runs the program to its end, with no input.
func (p *Program) Run(output *os.File) error {
	return p.launch(func(path string, args, env []string) error {
		return (&exec.Cmd{Path: path, Args: args, Env: env, Stdout: output}).Run()
	})
}

// A Job is a command to run once.
type Job struct {
	Program
	User *User

	process *os.Process
	signals *relay
	// reaping guards status, which is set once the kernel no longer has it.
	reaping sync.Mutex
	status  *int
}

// New finds the command and prepares to pass signals on. It starts a helper
// process, and so comes before this process's children are traced.
func New(command []string, user *User) (*Job, error) {
	j := &Job{Program: Program{Args: command, Env: user.Environment()}, User: user}
	var err error
	user.Do(func() { j.Path, err = find(command[0], j.Env) })
	if err != nil {
		return nil, &StartError{command[0], err}
	}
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
	keepIgnoredSignals()
	j.signals.catch()
	err := j.launch(func(path string, args, env []string) (err error) {
		files := []*os.File{os.Stdin, os.Stdout, os.Stderr}
		j.process, err = os.StartProcess(path, args, &os.ProcAttr{Env: env, Files: files, Sys: j.User.Attributes()})
		return errors.Unwrap(err)
	})
	if err == nil {
		go j.signals.passTo(j.process)
	}
	return err
}

// Wait returns the command's exit status, which is 128+N after signal N.
func (j *Job) Wait() (int, error) {
	signal := j.AwaitSignal()
	j.reaping.Lock()
	state, err := j.process.Wait()
	if err != nil {
		j.reaping.Unlock()
		return 0, fmt.Errorf("wait for the command: %w", err)
	}
	status := state.ExitCode()
	if signal != 0 {
		status = killedBase + int(signal)
	}
	j.status = &status
	j.reaping.Unlock()
	if signal != 0 && j.Tracer != "" {
		loader.ReportKill(j.Tracer, j.process.Pid, signal)
	}
	return status, nil
}

// Close ends the helper. Signals go on being caught, so that none cuts the report short.
func (j *Job) Close() { j.signals.close() }

// AwaitSignal waits for the command to end, and returns the signal that killed it or 0. Wait must follow.
func (j *Job) AwaitSignal() unix.Signal {
	// This is siginfo_t as waitid fills it in, on a 64-bit machine.
	var info struct {
		_, _, code, _, _, _, status int32
		_                           [100]byte
	}
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		err = unix.Waitid(unix.P_PID, j.process.Pid, (*unix.Siginfo)(unsafe.Pointer(&info)),
			unix.WEXITED|unix.WNOWAIT, nil)
	}
	const exited = 1
	if info.code == exited {
		return 0
	}
	return unix.Signal(info.status)
}

// DieOf ends this process as the rank ended, because launchers treat a signal and an exit status differently.
func DieOf(number unix.Signal) {
	// The rank's core file must not be replaced.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	// The Go runtime never gives a signal its default action back.
	var defaultAction [4]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION,
		uintptr(number), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), number)
}
