package spread

import (
	"fmt"
	"os"
	"slices"
	"time"

	"iotrace/aggregate"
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
// It returns false if a node may still be writing.
func (p *Plan) Gather(own *profile.Part, hasFailed bool, user *job.User) (isSettled bool) {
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
		isSettled = p.Merger != "" || !found.hasSnapshots
		isShort := slices.ContainsFunc(records, found.lacksRanks)
		if isSettled && (!hasFailed || !isShort || p.Merger != "") || time.Now().After(deadline) {
			break
		}
	}
	found.disown(own)
	for _, r := range records {
		if !slices.ContainsFunc(own.Jobs, func(j profile.Job) bool { return j.ID == r.Job }) {
			own.Jobs = append(own.Jobs, profile.Job{ID: r.Job, Size: r.Size})
		}
		if found.lacksRanks(r) && !found.hasExcuse && p.Merger == "" {
			self, _ := os.Executable()
			warn("Some nodes gave no part. Each needs %s, and to see %s or the working folder; without a shared folder use --merge mpi.", self, p.Folder)
		} else if found.sizes[r.Job]+r.Size == 0 {
			warn("No rank of %s was traced.", r.Job)
		}
	}
	return isSettled
}

type rank struct {
	job    string
	number int
}

// A census is what the headers say.
type census struct {
	// elsewhere holds the ranks in the nodes' parts, and counts includes the user's own.
	elsewhere     map[rank]bool
	counts, sizes map[string]int
	// hasExcuse is true if a node has said why it traced nothing.
	hasSnapshots, hasExcuse bool
}

func (p *Plan) takeCensus(own *profile.Part) census {
	c := census{elsewhere: map[rank]bool{}, counts: map[string]int{}, sizes: map[string]int{}}
	headers, err := aggregate.Headers(p.Folders(), aggregate.Options{})
	if err != nil {
		headers, _ = aggregate.Headers(p.Folders(), aggregate.Options{SkipDamaged: true}) // There may be no part.
	}
	headers = slices.DeleteFunc(headers, func(h profile.Header) bool { return h.ID == own.ID })
	for _, header := range append(headers, own.Header) {
		isOwn := header.ID == own.ID
		c.hasSnapshots = c.hasSnapshots || !header.Final && !isOwn
		for _, j := range header.Jobs {
			c.hasExcuse = c.hasExcuse || len(j.Ranks) == 0
			c.sizes[j.ID] = max(c.sizes[j.ID], j.Size, 1)
			for _, number := range j.Ranks {
				if r := (rank{j.ID, number}); !c.elsewhere[r] {
					c.counts[j.ID]++
					c.elsewhere[r] = !isOwn
				}
			}
		}
	}
	return c
}

func (c *census) lacksRanks(r record) bool { return c.counts[r.Job] < max(c.sizes[r.Job], r.Size, 1) }

// disown empties the ranks that a node's tracer has too. That happens where a
// remote shell is really a local one, whose ranks cannot tell that they descend from iotrace.
func (c *census) disown(own *profile.Part) {
	for i, process := range own.Processes {
		if c.elsewhere[rank{process.Job, process.Rank}] {
			own.Processes[i] = profile.Process{PID: process.PID, Program: process.Program, Rank: profile.NoRank}
		}
	}
	for i, j := range own.Jobs {
		own.Jobs[i].Ranks = slices.DeleteFunc(j.Ranks, func(number int) bool { return c.elsewhere[rank{j.ID, number}] })
	}
}
