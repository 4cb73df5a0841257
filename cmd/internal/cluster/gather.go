package cluster

import (
	"os"
	"slices"
	"time"

	"iotrace/aggregate"
	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/session"
	"iotrace/internal/launchers"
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

// Gather waits for the nodes' parts, and notes in the outcome what they hold and lack. Own is the part of the user's
// iotrace.
func (p *Plan) Gather(outcome *session.Outcome, own *profile.Part, hasFailed bool, user *job.User) {
	warn := func(format string, args ...any) {
		outcome.Warnings = append(outcome.Warnings, profile.Incomplete(format, args...))
	}
	var records []record
	user.Do(func() { records = p.records() })
	if p.Merger != "" && hasFailed {
		time.Sleep(lateParts / 2)
	}
	for _, r := range records {
		if r.Fault != "" {
			warn("Ranks of %s were not traced, because %s. To trace them, run %s.",
				r.Launcher, r.Fault, launchers.Usage(r.Launcher))
		} else if r.Merge != nil {
			if err := p.mergeThroughMPI(r, user); err != nil {
				warn("The merge through MPI failed (%v). The parts stay in %s on each node: "+
					"see iotrace-mpi merge --help.", err, p.localFolder(r.Job))
			}
		}
	}
	outcome.Warnings = append(outcome.Warnings, unseenLaunches(own, records)...)
	records = slices.DeleteFunc(records, func(r record) bool { return r.Fault != "" || r.Job == "" })

	var found inventory
	for start := time.Now(); ; time.Sleep(time.Millisecond + time.Since(start)/4) {
		user.Do(func() { found = p.takeInventory(own) })
		mayGrow := found.hasSnapshots || hasFailed && slices.ContainsFunc(records, found.lacksRanks)
		if !mayGrow || p.Merger != "" || time.Since(start) > lateParts {
			break
		}
	}
	for _, r := range records {
		if !slices.ContainsFunc(own.Jobs, func(j profile.Job) bool { return j.ID == r.Job }) {
			outcome.Jobs = append(outcome.Jobs, profile.Job{ID: r.Job, Size: r.Size})
		}
		switch isUnexplained := found.lacksRanks(r) && !found.hasUntracedNode && p.Merger == ""; {
		case isUnexplained && hasFailed:
			warn("Some nodes saved nothing, because the job failed before their first snapshot.")
		case isUnexplained:
			self, _ := os.Executable()
			warn("Some nodes saved nothing. Each node needs %s, and must see the output's folder or the "+
				"working folder. If the nodes share no folder, use --merge mpi.", self)
		case found.sizes[r.Job]+r.Size == 0:
			warn("No rank of %s was traced.", r.Job)
		}
	}
	outcome.Elsewhere = found.elsewhere
}

// An inventory is what the headers of the parts say.
type inventory struct {
	// elsewhere holds the ranks in the nodes' parts, and counts also includes those in the user's own.
	elsewhere     map[session.Rank]bool
	counts, sizes map[string]int
	// hasUntracedNode is true if a node has said why it traced nothing.
	hasSnapshots, hasUntracedNode bool
}

func (p *Plan) takeInventory(own *profile.Part) inventory {
	found := inventory{elsewhere: map[session.Rank]bool{}, counts: map[string]int{}, sizes: map[string]int{}}
	headers, err := aggregate.Headers(p.Folders(), aggregate.Options{})
	if err != nil {
		headers, _ = aggregate.Headers(p.Folders(), aggregate.Options{SkipDamaged: true}) // There may be no part.
	}
	headers = slices.DeleteFunc(headers, func(h profile.Header) bool { return h.ID == own.ID })
	for _, header := range append(headers, own.Header) {
		isOwn := header.ID == own.ID
		found.hasSnapshots = found.hasSnapshots || !header.Final && !isOwn
		for _, j := range header.Jobs {
			found.hasUntracedNode = found.hasUntracedNode || len(j.Ranks) == 0
			found.sizes[j.ID] = max(found.sizes[j.ID], j.Size, 1)
			for _, number := range j.Ranks {
				if r := (session.Rank{Job: j.ID, Number: number}); !found.elsewhere[r] {
					found.counts[j.ID]++
					found.elsewhere[r] = !isOwn
				}
			}
		}
	}
	return found
}

func (i *inventory) lacksRanks(r record) bool {
	return i.counts[r.Job] < max(i.sizes[r.Job], r.Size, 1)
}
