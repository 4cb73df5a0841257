package session

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/memory"
)

// An Outcome is what the caller knows of a run, and its tracer cannot.
type Outcome struct {
	Final bool
	// ExitStatus is nil where the command's end was not seen.
	ExitStatus *int
	// Jobs were launched, and have no rank in this part.
	Jobs     []profile.Job
	Warnings []profile.Warning
	// Elsewhere holds the ranks that other parts have.
	Elsewhere map[Rank]bool
}

// A Rank is one of a job.
type Rank struct {
	Job    string
	Number int
}

// stored is the one place where a tracer's part meets the facts of the run. It works on a copy, and changes no row.
func (s *Session) stored(part profile.Part, outcome Outcome) *profile.Part {
	if len(outcome.Elsewhere) > 0 {
		part.Jobs, part.Processes = withoutRanks(part.Jobs, part.Processes, outcome.Elsewhere)
	}
	h := &part.Header
	h.Run, h.Command, h.Version, h.UID = s.Run, s.Command, s.Version, s.UID
	h.Final, h.ExitStatus = outcome.Final, outcome.ExitStatus
	h.Jobs, h.Warnings = slices.Concat(h.Jobs, outcome.Jobs), slices.Concat(h.Warnings, outcome.Warnings)
	if s.Warnings != nil {
		h.Warnings = append(h.Warnings, s.Warnings()...)
	}
	if outcome.Final && !s.ended.IsZero() {
		// A tracer can take seconds to catch up with a job that used many names, and those are no part of the run.
		end := s.ended.UnixNano() - h.Start
		for i := range part.Processes {
			end = max(end, part.Processes[i].End+1)
		}
		h.Duration = min(h.Duration, max(end, 0))
	}
	if cause := memory.Scarcity(); cause != nil && !outcome.Final {
		h.Warnings = append(h.Warnings, profile.Incomplete(
			"iotrace may have stopped after this snapshot to leave the memory to the job, as %v.", cause))
	}
	if s.SharesClock {
		h.ClockUncertainty = clockUncertainty(h.Jobs)
	}
	return &part
}

// withoutRanks keeps a rank from counting twice. Two tracers see it if the launcher's remote shell is really a local
// one, because the rank cannot tell then that it descends from the user's iotrace.
func withoutRanks(
	jobs []profile.Job, processes []profile.Process, ranks map[Rank]bool,
) ([]profile.Job, []profile.Process) {
	jobs, processes = slices.Clone(jobs), slices.Clone(processes)
	for i, job := range jobs {
		jobs[i].Ranks = slices.DeleteFunc(slices.Clone(job.Ranks), func(n int) bool { return ranks[Rank{job.ID, n}] })
	}
	for i, process := range processes {
		if ranks[Rank{process.Job, process.Rank}] {
			processes[i] = profile.Process{PID: process.PID, Program: process.Program, Rank: profile.NoRank}
		}
	}
	return jobs, processes
}

// clockUncertainty is the kernel's bound on its distance from UTC, or -1 if nothing keeps the clock. The clock of a
// part without ranks does not matter.
func clockUncertainty(jobs []profile.Job) int64 {
	if !slices.ContainsFunc(jobs, func(job profile.Job) bool { return len(job.Ranks) > 0 }) {
		return 0
	}
	var clock unix.Timex
	if state, err := unix.Adjtimex(&clock); err != nil || state == unix.TIME_ERROR {
		return -1
	}
	return clock.Maxerror * int64(time.Microsecond)
}
