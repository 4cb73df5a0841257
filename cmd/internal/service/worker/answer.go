package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/service/metrics"
	"iotrace/cmd/internal/service/protocol"
	"iotrace/cmd/internal/targets"
)

func (s *session) answer(request *protocol.Request, attached *os.File) (*profile.Part, error) {
	if (request.Op == protocol.Open) != (s.tracer == nil) {
		return nil, errors.New("a connection begins with its only open request")
	}
	switch request.Op {
	case protocol.Open:
		return nil, s.open(request)
	case protocol.Snapshot:
		return s.reported(s.tracer.Snapshot()), nil
	case protocol.SnapshotAndForget:
		if s.sendsEvents {
			return nil, errors.New("forgetting ended processes does not go with events")
		}
		s.forgets = true
		return s.reported(s.tracer.SnapshotAndForget()), nil
	case protocol.NeverPause:
		s.tracer.NeverPause()
		return nil, nil
	case protocol.Finish:
		return s.reported(s.tracer.Finish()), nil
	case protocol.WatchJob:
		return nil, s.watchJob(request.Job, request.Rescue)
	case protocol.Prepare, protocol.Follow, protocol.Attach:
		return nil, s.answerAbout(request, attached)
	}
	return nil,
		fmt.Errorf("the service does not know the request %.20q; use the iotrace that the admin installed", request.Op)
}

func (s *session) answerAbout(request *protocol.Request, pidfd *os.File) error {
	pid, err := ownProcess(pidfd)
	switch {
	case err != nil:
		return err
	case request.Op == protocol.Follow:
		return s.tracer.FollowChildren(pid)
	case request.Op == protocol.Attach:
		return s.tracer.Attach(pid)
	case !sharesRoot(pid):
		// Its files are probed as they are run, through its own view of them.
		return nil
	}
	_ = os.Chdir(request.Folder) // If that fails, relative names are probed when they are run.
	err = s.tracer.Prepare(request.Command, request.Env)
	return errors.Join(err, os.Chdir("/"))
}

func (s *session) open(request *protocol.Request) error {
	options, err := s.policy.confine(request.Options)
	if err != nil {
		return err
	}
	if s.sendsEvents = request.Events; s.sendsEvents {
		options.OnEvent = s.outbox.addEvent
	}
	options.Warnings = s.warnings
	opened, err := s.newTracer(options)
	if err != nil {
		return err
	}
	s.tracer = opened
	go s.repeat(2*time.Second, time.Minute, func() {
		s.outbox.send(&protocol.Reply{Part: s.reported(opened.Snapshot())})
	})
	return s.client.SetReadDeadline(time.Time{})
}

// repeat runs work with the mutex, with pauses that keep it to a fiftieth of a core.
func (s *session) repeat(shortest, longest time.Duration, work func()) {
	const share = 50
	for pause := shortest / 2; ; {
		select {
		case <-s.over:
			return
		case <-time.After(pause):
		}
		s.whileOpen(func() { pause = min(max(share*cpuTimeOf(work), shortest), longest) })
	}
}

// reported sends the totals of a part to the service, and returns the part.
func (s *session) reported(part *profile.Part) *profile.Part {
	if s.policy.ReportsMetrics && !s.forgets {
		incomplete := slices.ContainsFunc(part.Warnings, func(warning profile.Warning) bool {
			return warning.Incomplete
		})
		// The service may have died.
		_ = s.reports.Encode(metrics.Report{Totals: s.summer.Sum(part), Incomplete: incomplete})
	}
	return part
}

// cpuTimeOf is not misled, as a clock would be, by a slow client or a busy node.
func cpuTimeOf(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before) // This clock always exists.
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}

// watchJob looks for the processes that Slurm starts. Those that they start are followed by the kernel.
func (s *session) watchJob(id string, rescue bool) error {
	if s.follower != nil || id == "" {
		return errors.New("a connection watches one job")
	}
	finder, err := targets.NewFinder(targets.Selector{Job: id, User: strconv.Itoa(os.Getuid())})
	if err != nil {
		return err
	}
	if rescue {
		found, _ := finder.Find() // Without /proc nothing can be found.
		var pids []int
		for _, process := range found {
			pids = append(pids, process.PID)
		}
		service.Release(pids, nil)
	}
	s.follower = targets.NewFollower(finder, s.tracer.Attach)
	go s.repeat(100*time.Millisecond, 2*time.Second, func() {
		_, _ = s.follower.Poll(context.Background()) // It is tried again.
	})
	return nil
}

// warnings says what only the worker knows to be missing from a part. It also sends the events that precede that part.
func (s *session) warnings() (warnings []profile.Warning) {
	warn := func(format string, args ...any) { warnings = append(warnings, profile.Incomplete(format, args...)) }
	if s.follower != nil {
		warn("The service finds each task a moment after Slurm has started it, so its first calls may be missing.")
		if _, refused, fault := s.follower.Counts(); refused > 0 {
			warn("%d of the job's processes were not traced (%v).", refused, fault)
		}
	}
	if dropped := s.outbox.flushEvents(); dropped > 0 {
		warn("%d events were dropped, as iotrace did not take them from the service in time; "+
			"the totals still include those calls.", dropped)
	}
	return warnings
}
