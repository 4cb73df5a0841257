package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"iotrace/cmd/internal/cluster"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/memory"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/terminal"
	"iotrace/internal/launchers"
	"iotrace/loader"
)

// A supervisor is the iotrace that the user ran. It traces its own descendants and, for a command that reaches other
// nodes, has the launcher start a tracer on each and merges their parts.
type supervisor struct {
	Settings
	// launch is nil unless the command is a launcher's. A script can spread to other nodes too.
	launch  *launchers.Launch
	spreads bool

	session  *session.Session
	recorder recorder
	// These are set if the command spreads. The session then holds only one of the parts, and merged all.
	merged     *session.Session
	plan       *cluster.Plan
	shims      string
	keepsParts bool
}

func (s *supervisor) prepare(j *job.Job) (err error) {
	if s.session, err = s.newSession(s.Output, j.Args, j.User); err != nil {
		return err
	}
	if obstacle := launchers.Unrewritable(j.Args, s.launch); obstacle != nil && s.RequireAll {
		return fmt.Errorf("not all ranks can be traced, because %w", obstacle)
	} else if obstacle != nil && !s.LocalOnly && !s.Quiet && s.Format == "summary" {
		// The report says so too, but only when the job has run.
		fmt.Fprintln(os.Stderr, "iotrace: not all ranks will be traced, because", obstacle)
	}
	if !s.spreads {
		if err = s.traceDescendants(j); errors.Is(err, memory.ErrShort) && !s.RequireAll {
			fmt.Fprintln(os.Stderr, "iotrace: the job runs untraced, as", err)
			s.recorder, err = newUntraced(s.Tracing.Layers, "The command's processes", err), nil
		}
		return err
	}
	if err := s.makePlan(j); err != nil {
		return err
	}
	// A launcher alone needs no tracer, so a login node needs no privilege. Under sudo, the ranks on this node have
	// no other way to BPF.
	s.recorder = newIdle(s.Tracing.Layers)
	if s.launch == nil || s.launch.Fault != nil || j.User != nil && s.Tracing.Engine != loader.EngineInProcess {
		if err := s.traceDescendants(j); err != nil {
			s.recorder = newUntraced(s.Tracing.Layers, "The command's own processes", err)
		} else if j.Tracer == "" {
			// Only BPF follows the ranks through iotrace's wrapper. Otherwise this node gets a leader like any other.
			s.plan.TracerHost, _ = os.Hostname()
			s.plan.TracerPID = os.Getpid()
		} else if s.launch != nil && s.launch.Fault == nil {
			j.Tracer = ""
		}
	}
	j.User.Do(func() {
		if s.launch != nil {
			j.Args = s.plan.Rewrite(s.launch, j.Args, j.Env)
		} else {
			s.shims, j.Env, err = s.plan.MakeShims(j.Env)
		}
	})
	return err
}

func (s *supervisor) traceDescendants(j *job.Job) error {
	options := s.optionsFor(s.session)
	if !s.spreads {
		options.Command, options.Env = j.Args, j.Env
	}
	t, err := s.newTracer(options)
	if err != nil {
		return err
	}
	// Preparing refuses a region that it cannot find, though another node may have it.
	if !s.spreads {
		err = t.Prepare(j.Args, j.Env)
	}
	if err == nil {
		err = t.FollowChildren(os.Getpid())
	}
	if err != nil {
		return errors.Join(err, t.Close())
	}
	s.recorder, j.Tracer = t, t.Address()
	return nil
}

// makePlan moves the session into the folder of the nodes' parts, now that it has shown that the output can be written.
func (s *supervisor) makePlan(j *job.Job) (err error) {
	forNodes := s.Settings
	forNodes.Output = ""
	j.User.Do(func() {
		if s.plan, err = cluster.NewPlan(s.session.Run, s.session.Path); err == nil && s.Merge == "mpi" {
			s.plan.Merger, err = cluster.FindMerger(j.Env)
		}
	})
	if err != nil {
		return err
	}
	s.plan.RequireAll = s.RequireAll
	s.plan.Settings, _ = json.Marshal(forNodes) // These types always encode.
	own, err := s.newSession(s.plan.Folder, j.Args, j.User)
	if err != nil {
		return err
	}
	own.Run, own.SharesClock = s.plan.Run, true
	s.merged, s.session = s.session, own
	return nil
}

func (s *supervisor) await(j *job.Job) (exit Exit) {
	outcome := session.Outcome{Final: true}
	// Without a tracer there is nothing to give up before the merge.
	_, isIdle := s.recorder.(*idle)
	if !isIdle {
		s.guardMemory(j)
	}
	s.session.SnapshotWhile(s.recorder.Snapshot, func() { exit, outcome.ExitStatus = wait(j) })
	if isIdle && s.plan != nil {
		s.guardMemory(j)
	}
	part := s.recorder.Finish()
	var fault error
	if s.plan == nil {
		j.User.Do(func() { outcome.Warnings = cluster.UnseenOfCommand(part, j.Args, j.Env, exit.Status != 0) })
		fault = s.printReport(os.Stderr, s.session, s.session.Save(part, outcome))
	} else {
		s.plan.Gather(&outcome, part, exit.Status != 0, j.User)
		fault = s.session.Save(part, outcome)
		j.User.Do(func() { fault = errors.Join(fault, s.mergeAndPrint()) })
		if s.keepsParts = fault != nil; s.keepsParts {
			fmt.Fprintln(os.Stderr,
				"The nodes' parts are kept in", terminal.Printable(strings.Join(s.plan.Folders(), " and ")))
		}
	}
	// The job has run, so its status stands whatever became of the profile.
	exit.Cause = errors.Join(exit.Cause, fault)
	return exit
}

func (s *supervisor) mergeAndPrint() error {
	parts := s.plan.Folders()
	if own := s.session.LastSaved(); own != "" {
		parts = append(parts, own) // It may have been rescued to another folder.
	}
	return s.printReport(os.Stderr, s.merged, s.merged.Merge(parts))
}

// close ignores faults, as only temporary files are at stake.
func (s *supervisor) close() {
	if s.recorder != nil {
		_ = s.recorder.Close()
	}
	if s.session == nil {
		return
	}
	_ = s.session.Close()
	if s.merged != nil {
		_ = s.merged.Close()
	}
	s.session.User.Do(func() {
		_ = os.RemoveAll(s.shims)
		if s.plan != nil && !s.keepsParts {
			for _, folder := range s.plan.Folders() {
				_ = os.RemoveAll(folder)
			}
		}
	})
}
