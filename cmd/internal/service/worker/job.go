package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/targets"
)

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
		service.Release(pids)
	}
	s.follower = targets.NewFollower(finder, s.tracer.Attach)
	go s.repeat(100*time.Millisecond, 2*time.Second, func() {
		_, _ = s.follower.Poll(context.Background()) // It is tried again.
	})
	return nil
}

func (s *session) jobWarnings() []profile.Warning {
	if s.follower == nil {
		return nil
	}
	warnings := []profile.Warning{{Incomplete: true, Text: "The service finds each task a moment after Slurm has started it, so its first calls may be missing."}}
	if _, refused, fault := s.follower.Counts(); refused > 0 {
		warnings = append(warnings, profile.Warning{Incomplete: true, Text: fmt.Sprintf("%d of the job's processes were not traced (%v).", refused, fault)})
	}
	return warnings
}
