package server

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/service/worker"
	"iotrace/cmd/internal/session"
	"iotrace/loader"
)

var errJobEnded = errors.New("the job ended")

// A job's state is kept beside its file, in a file for which the prolog waits.
const (
	stateSuffix                 = ".state"
	tracing, released, declined = "tracing", "released", "declined"
)

type job struct {
	id, stateFile string
	user          worker.User
}

func (j *job) setState(state string) {
	_ = os.WriteFile(j.stateFile, []byte(state), 0o600) // At worst the prolog waits a little longer.
}

// profileJob records a new part whenever a worker has been lost, as the job's user can kill it.
func (s *server) profileJob(ctx, jobCtx context.Context, id string) (err error) {
	const mostParts, pause = 10, 2 * time.Second
	jobFile := filepath.Join(s.jobFolder(), id)
	j := &job{id: id, stateFile: jobFile + stateSuffix}
	defer func() {
		if _, gone := os.Stat(jobFile); gone != nil {
			_ = os.Remove(j.stateFile) // The epilog may have done so.
		} else if err != nil {
			j.setState(declined)
		}
	}()
	text, err := os.ReadFile(jobFile)
	if err != nil {
		return err
	}
	if j.user, err = parseJobFile(string(text)); err != nil {
		return err
	}
	free, err := s.jobSlots.take(j.user.UID)
	if err != nil {
		return fmt.Errorf("%d others are; raise --max-traces", s.AllUsers)
	}
	defer free()
	for range mostParts {
		if err = s.recordPart(ctx, jobCtx, j); err != nil && !errors.Is(err, service.ErrLost) {
			return err
		}
		select {
		case <-jobCtx.Done():
			return nil
		case <-time.After(pause):
		}
	}
	return fmt.Errorf("%d of its workers were lost", mostParts)
}

func (s *server) recordPart(ctx, jobCtx context.Context, j *job) error {
	folder := filepath.Join(s.Jobs.Profiles, j.id)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	recording, err := session.New(session.Settings{
		Output: folder, Command: []string{"job", j.id}, Run: "slurm-" + j.id, Version: s.Version, UID: j.user.UID,
		SnapshotEvery: time.Minute,
	})
	if err != nil {
		return err
	}
	defer recording.Close()
	near, far, err := socketPair()
	if err != nil {
		return err
	}
	worked := make(chan error, 1)
	go func() { worked <- s.work(ctx, far, j.user, j.id) }()
	before, _ := os.ReadFile(j.stateFile) // A new job has none.
	if len(before) > 0 {
		gap := profile.Incomplete("The iotrace service took the job up again at %s; "+
			"the calls made while it was away are missing.", time.Now().Format("15:04:05 MST"))
		recording.Warnings = func() []profile.Warning { return []profile.Warning{gap} }
	}
	tracer, err := service.Open(near, loader.Options{MaxOverhead: s.Jobs.MaxOverhead})
	if err != nil {
		return errors.Join(err, <-worked)
	}
	if err = tracer.WatchJob(j.id, string(before) == tracing); err == nil {
		j.setState(tracing)
		log.Printf("job %s of user %d is profiled into %s", j.id, j.user.UID, recording.Path)
		recording.SnapshotWhile(tracer.Snapshot, func() {
			// If it is the service that stops, the worker's last reply brings the last part.
			select {
			case <-jobCtx.Done():
				if !errors.Is(context.Cause(jobCtx), errJobEnded) {
					<-tracer.Ended()
				}
			case <-tracer.Ended():
			}
		})
		err = recording.Save(tracer.Finish(), session.Outcome{Final: true})
	}
	if fault := errors.Join(tracer.Close(), <-worked); fault != nil {
		log.Printf("the worker of job %s failed: %v", j.id, fault)
	} else {
		j.setState(released)
	}
	return err
}
