// Package run traces a command, or processes that are already running, from the user's flags to the printed report.
//
// Every form of launch takes one path: find the program, let a watcher make ready, start the program, and let the
// watcher see it end. The user's own iotrace watches as a supervisor, which holds the profile. An iotrace that a
// launcher started watches as a rank, and shares one tracer with the others on its node. A leader process holds that.
package run

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"iotrace/cmd/internal/job"
	"iotrace/internal/launchers"
)

// ownFailure is the exit status when iotrace itself fails, as for env and timeout.
const ownFailure = 125

// An Exit ends iotrace with a given status. Its cause, if any, is printed.
type Exit struct { //nolint:errname // It also stands for a job's ordinary end.
	Status int
	Cause  error
}

func (e Exit) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Cause.Error()
}

// StatusOf returns the exit status that a command's error stands for, and what to print.
func StatusOf(err error) (status int, cause error) {
	if exit, ok := errors.AsType[Exit](err); ok {
		return exit.Status, exit.Cause
	}
	if failed, ok := errors.AsType[*job.StartError](err); ok {
		return failed.Status(), failed
	}
	if err != nil {
		return ownFailure, err
	}
	return 0, nil
}

// A watcher has one job traced.
type watcher interface {
	// prepare returns once the programs that this process starts are traced. It may change how the job is started.
	prepare(j *job.Job) error
	// await returns when the job has ended, and its profile is saved and reported.
	await(j *job.Job) Exit
	close()
}

// Command runs a command, and traces it and all that it starts.
func Command(settings Settings, command []string) error {
	// Starting up would otherwise take five collections of a tiny heap, which a short command feels.
	usual := debug.SetGCPercent(800)
	time.AfterFunc(100*time.Millisecond, func() { debug.SetGCPercent(usual) })
	if err := settings.check(); err != nil {
		return err
	}
	w, user, err := chooseWatcher(settings, command)
	if err != nil {
		return err
	}
	j, err := job.New(command, user)
	if err != nil {
		return err
	}
	return watch(j, w)
}

func watch(j *job.Job, w watcher) error {
	defer j.Close()
	defer w.close()
	if err := w.prepare(j); err != nil {
		return err
	}
	if err := j.Start(); err != nil {
		return err
	}
	return w.await(j)
}

// chooseWatcher tells apart a rank of someone else's launch, a launch that reaches other nodes, and all the rest.
func chooseWatcher(settings Settings, command []string) (watcher, *job.User, error) {
	user := job.Caller()
	s := &supervisor{Settings: settings}
	if settings.LocalOnly {
		return s, user, nil
	}
	env := user.Environment()
	self, isRank := launchers.Self(env)
	isRank = isRank && self.Size != 1 && !self.IsInteractive()
	user.Do(func() {
		if s.launch = launchers.Parse(command, env); s.launch != nil {
			s.spreads = s.launch.Spreads()
		} else {
			s.spreads = !isRank && launchers.ScriptSpreads(command, env)
		}
	})
	if !isRank || s.launch != nil {
		return s, user, nil
	}
	// Under `sudo mpirun`, the ranks are root's like their launcher.
	if parent, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid())); string(parent) != "sudo\n" {
		user = nil
	}
	r, err := newRank(settings, self, command, user)
	return r, user, err
}

// wait returns the job's exit, and its status if that is known.
func wait(j *job.Job) (Exit, *int) {
	status, err := j.Wait()
	if err != nil {
		return Exit{ownFailure, err}, nil
	}
	return Exit{Status: status}, &status
}
