package spread

import (
	"fmt"
	"os"
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
)

// lateParts is how long the nodes may take to save after their ranks were killed.
const lateParts = 4 * time.Second

// Folders lists those that hold parts.
func (p *Plan) Folders() []string {
	if _, err := os.Stat(p.Spare); err != nil || p.Spare == p.Folder {
		return []string{p.Folder}
	}
	return []string{p.Folder, p.Spare}
}

// Gather waits for the nodes' parts, and says in the user's own part what is missing.
func (p *Plan) Gather(own *profile.Part, hasFailed bool, user *job.User) {
	var records []record
	user.Do(func() { records = p.records() })
	warn := func(format string, args ...any) {
		own.Warnings = append(own.Warnings, profile.Warning{Text: fmt.Sprintf(format, args...), Incomplete: true})
	}
	if p.Merger != "" && hasFailed {
		time.Sleep(lateParts / 2)
	}
	for _, r := range records {
		if r.Fault != "" {
			warn("Other nodes were not traced, as %s. Put iotrace after the launcher: mpirun iotrace -o DIR -- ./app.", r.Fault)
		} else if r.Merge != nil {
			if err := p.mergeThroughMPI(r, user); err != nil {
				warn("The merge through MPI failed (%v). The parts stay in %s on each node: see iotrace-mpi merge --help.", err, p.localFolder(r.Job))
			}
		}
	}
	if len(records) == 0 {
		WarnOfUnfollowedLaunch(own)
	}
	records = slices.DeleteFunc(records, func(r record) bool { return r.Fault != "" })

	var found census
	for deadline := time.Now().Add(lateParts); ; time.Sleep(100 * time.Millisecond) {
		user.Do(func() { found = p.takeCensus(own) })
		mayGrow := found.hasSnapshots || hasFailed && slices.ContainsFunc(records, found.lacksRanks)
		if !mayGrow || p.Merger != "" || time.Now().After(deadline) {
			break
		}
	}
	found.disown(own)
	for _, r := range records {
		if !slices.ContainsFunc(own.Jobs, func(j profile.Job) bool { return j.ID == r.Job }) {
			own.Jobs = append(own.Jobs, profile.Job{ID: r.Job, Size: r.Size})
		}
		switch isUnexplained := found.lacksRanks(r) && !found.hasExcuse && p.Merger == ""; {
		case isUnexplained && hasFailed:
			warn("Some nodes gave no part: the job failed before their tracers started or first saved.")
		case isUnexplained:
			self, _ := os.Executable()
			warn("Some nodes gave no part. Each needs %s, and to see the output's or the working folder; "+
				"without a shared folder use --merge mpi.", self)
		case found.sizes[r.Job]+r.Size == 0:
			warn("No rank of %s was traced.", r.Job)
		}
	}
}
