package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"iotrace/aggregate"
	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/input"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/launch"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/spread"
	"iotrace/loader"
	"iotrace/reports"
)

// traceNodes traces a launch that reaches other nodes or, if l is nil, a script of such launches.
func traceNodes(flags *clusterFlags, command []string, l *launch.Launch, user *job.User) error {
	if l != nil && l.Fault != nil && flags.requireAll {
		return fmt.Errorf("other nodes cannot be traced, as %w; put iotrace after the launcher", l.Fault)
	}
	j, err := job.New(command, user)
	if err != nil {
		return err
	}
	defer j.Close()
	plan, output, err := planNodes(flags, j)
	if err != nil {
		return err
	}
	keepsParts := false
	defer user.Do(func() {
		for _, folder := range plan.Folders() {
			if !keepsParts {
				_ = os.RemoveAll(folder) // The profile matters more.
			}
		}
	})
	own := *flags.traceFlags
	own.output = plan.Folder
	s, options, err := own.newSession(command, user)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Run = plan.Run

	// A launcher alone needs no tracer, and so a login node no privilege. Under sudo, the ranks here have no other.
	var tracer session.Tracer = spread.NewIdle(options.Layers)
	if l == nil || l.Fault != nil || user != nil {
		var stop func()
		tracer, stop = traceDescendants(plan, options)
		defer stop()
	}
	var shims string
	user.Do(func() {
		if l != nil {
			j.Command = plan.Rewrite(l, command, j.Env)
		} else {
			shims, j.Env, err = plan.MakeShims(j.Env)
		}
	})
	defer os.RemoveAll(shims)
	if err == nil {
		err = j.Start()
	}
	if err != nil {
		return err
	}

	var exit exitError
	gathering := amended{tracer, func(part *profile.Part) {
		if part.Final {
			plan.Gather(part, exit.status != 0, user)
		}
		spread.StampClock(part)
	}}
	fault := s.Record(gathering, func() *int { return exit.await(j) })
	user.Do(func() { fault = errors.Join(fault, mergeAndPrint(flags, plan, output, s.Path)) })
	if keepsParts = fault != nil; keepsParts {
		fmt.Fprintln(os.Stderr, "The nodes' parts are kept in", printable(strings.Join(plan.Folders(), " and ")))
	}
	// The job has run, so its status stands whatever became of the profile.
	exit.cause = errors.Join(exit.cause, fault)
	return exit
}

// planNodes checks the output, and makes the folder for the parts beside it.
func planNodes(flags *clusterFlags, j *job.Job) (plan *spread.Plan, output string, err error) {
	trial, _, err := flags.newSession(j.Command, j.User)
	if err != nil {
		return nil, "", err
	}
	defer trial.Close()
	plan = &spread.Plan{Run: trial.Run, Flags: flags.forwarded(), RequireAll: flags.requireAll, Temporary: os.TempDir()}
	j.User.Do(func() {
		if flags.merge == "mpi" {
			plan.Merger, err = spread.FindMerger(j.Env)
		}
		name := fmt.Sprintf("%.100s.parts-%s", filepath.Base(trial.Path), strings.ToLower(plan.Run[:8]))
		plan.Spare, _ = filepath.Abs(name) // Without a working folder there is no spare.
		plan.Folder, _ = filepath.Abs(filepath.Join(filepath.Dir(trial.Path), name))
		if strings.HasPrefix(plan.Folder, "/dev/") && !strings.HasPrefix(plan.Folder, "/dev/shm/") || strings.HasPrefix(plan.Folder, "/proc/") {
			plan.Folder = plan.Spare
		}
		if err == nil {
			if err = os.Mkdir(plan.Folder, 0o700); err != nil {
				err = fmt.Errorf("the nodes' parts need a folder: %w; choose another place with -o", err)
			}
		}
	})
	return plan, trial.Path, err
}

// traceDescendants lets the job run even if this node cannot be traced.
func traceDescendants(plan *spread.Plan, options loader.Options) (session.Tracer, func()) {
	tracer, err := startTracer(options)
	if err == nil {
		if err = tracer.FollowChildren(os.Getpid()); err == nil {
			plan.TracerHost, _ = os.Hostname()
			plan.TracerPID = os.Getpid()
			return tracer, func() { _ = tracer.Close() }
		}
		_ = tracer.Close()
	}
	idle := spread.NewIdle(options.Layers)
	idle.Warnings = []profile.Warning{untraced("The command's own processes", idle.Host, err)}
	return idle, func() {}
}

func startTracer(options loader.Options) (commandTracer, error) {
	if err := checkTracer(); err != nil {
		return nil, err
	}
	return newTracer(options)
}

func untraced(what, host string, cause error) profile.Warning {
	text := fmt.Sprintf("%s on %s were not traced: %s", what, host, strings.Join(strings.Fields(cause.Error()), " "))
	return profile.Warning{Text: text, Incomplete: true}
}

// mergeAndPrint prints the report even if the profile cannot be saved.
func mergeAndPrint(flags *clusterFlags, plan *spread.Plan, output, ownPart string) error {
	inputs := plan.Folders()
	if _, err := os.Stat(ownPart); err == nil {
		inputs = append(inputs, ownPart) // It may have been rescued to another folder.
	}
	options := aggregate.Options{Progress: input.Terminal()}
	fault := aggregate.Merge(output, inputs, options)
	if fault != nil {
		options.SkipDamaged = true
		var damage error
		options.Skipped = func(err error) { damage = errors.Join(damage, fmt.Errorf("skipped %w", err)) }
		if fault = aggregate.Merge(output, inputs, options); fault != nil {
			fault = fmt.Errorf("the profile could not be saved: %w", fault)
		}
		fault, options.Skipped = errors.Join(fault, damage), nil
	}
	if flags.quiet && fault == nil {
		return nil
	}
	merged, err := aggregate.Open(inputs, options)
	if err == nil {
		err = reports.Write(os.Stderr, merged, flags.format, reports.Options{})
	}
	if fault == nil && flags.format == "summary" {
		fmt.Fprintln(os.Stderr, "Profile:", printable(output))
	}
	return errors.Join(fault, err)
}
