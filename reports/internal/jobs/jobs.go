// Package jobs lists many jobs, or groups of them, with the most I/O time at stake first.
package jobs

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
)

// A Job is what is kept of one profile. Times are nanoseconds, summed over ranks.
type Job struct {
	// User is a name, or a number where the name is not known.
	User string
	// Profiles are the files or folders that iotrace report takes for this job.
	Profiles []string

	run, program                string
	uid, nodes, ranks           int
	start, end, wall            int64
	complete, estimated, failed bool
	whole                       share
	fileSystems                 map[string]*share
}

// A share is the part of a job that counts for a row.
type share struct {
	io      int64
	traffic digest.Traffic
	// findings have the costliest first.
	findings []findings.Finding
}

// stake is bounded by the I/O time, because a finding about ranks can blame the calls of another finding again.
func (s *share) stake() (time int64) {
	if len(s.findings) == 0 {
		return 0
	}
	for _, finding := range s.findings {
		time += finding.Time
	}
	return min(time, max(s.io, s.findings[0].Time))
}

// Summarize keeps nothing that refers to the digest, so that many jobs fit into memory.
func Summarize(headers []profile.Header, d *digest.Digest) *Job {
	job := &Job{
		run: headers[0].Run, uid: headers[0].UID, program: mainProgram(d),
		nodes: max(len(d.Hosts), 1), ranks: len(d.Ranks),
		start: d.Start, end: d.Start + d.Duration, wall: d.Total.Wall, complete: d.Complete, estimated: d.Estimated,
		whole: share{io: d.Total.IO, traffic: d.Total.Traffic}, fileSystems: map[string]*share{},
		failed: d.ExitStatus != nil && *d.ExitStatus != 0 ||
			slices.ContainsFunc(d.Ranks, func(rank *digest.Rank) bool { return rank.Signal != 0 }),
	}
	// A script's copies are the job's load too.
	job.whole.traffic.Add(d.Outside.Traffic)
	fileSystem := func(file profile.File) *share {
		name := "(unknown)"
		if file.Mount != "" {
			name = strings.TrimSuffix(file.Mount+" ("+file.FSType+")", " ()")
		}
		if job.fileSystems[name] == nil {
			job.fileSystems[name] = &share{}
		}
		return job.fileSystems[name]
	}
	var all int64
	for _, file := range d.Files {
		on := fileSystem(file.File)
		on.io, all = on.io+file.Time, all+file.Time
		on.traffic.Add(file.Traffic)
	}
	for open := range d.OutermostInFlight() {
		on := fileSystem(fileNamed(d, open.File))
		on.io, all = on.io+open.Age, all+open.Age
	}
	// The calls of threads add up to more than the wall time that they took.
	if all > d.Total.IO {
		for _, on := range job.fileSystems {
			on.io = int64(float64(on.io) * float64(d.Total.IO) / float64(all))
		}
	}
	for _, finding := range findings.Find(d) {
		finding.Call, finding.Calls = nil, nil
		on := fileSystem(fileNamed(d, finding.File))
		job.whole.findings, on.findings = append(job.whole.findings, finding), append(on.findings, finding)
	}
	return job
}

func fileNamed(d *digest.Digest, name string) profile.File {
	if i := slices.IndexFunc(d.Files, func(f *digest.File) bool { return f.Name == name }); i >= 0 {
		return d.Files[i].File
	}
	return profile.File{}
}

// mainProgram is the one whose ranks spent most time in I/O.
func mainProgram(d *digest.Digest) string {
	times := map[string]int64{}
	for _, rank := range d.Ranks {
		times[rank.Program] += rank.IO
	}
	switch {
	case len(times) > 0:
		programs := slices.Sorted(maps.Keys(times))
		return slices.MaxFunc(programs, func(a, b string) int { return cmp.Compare(times[a], times[b]) })
	case len(d.Command) > 0:
		return path.Base(d.Command[0])
	}
	return ""
}

// A List is many jobs, and a sentence for each file that could not be read.
type List struct {
	Jobs       []*Job
	Unreadable []string
}

// Options says which jobs to list, and how.
type Options struct {
	Format string
	// By is what to group the jobs by, or empty for a row for each job.
	By string
	// Program and Finding keep the jobs of that program and with that finding, unless they are empty.
	Program, Finding string
	// Limit is the most rows to write, or 0 for all.
	Limit int
}

var formats = map[string]func(io.Writer, *table) error{"text": writeText, "csv": writeCSV, "json": writeJSON}

// groupings give the rows that a job counts for, and its share in each.
var groupings = map[string]func(*Job) map[string]*share{
	"user":       func(job *Job) map[string]*share { return map[string]*share{job.User: &job.whole} },
	"program":    func(job *Job) map[string]*share { return map[string]*share{job.program: &job.whole} },
	"filesystem": func(job *Job) map[string]*share { return job.fileSystems },
	"finding": func(job *Job) map[string]*share {
		shares := map[string]*share{}
		for _, finding := range job.whole.findings {
			if shares[finding.ID] == nil {
				shares[finding.ID] = &share{io: job.whole.io, traffic: job.whole.traffic}
			}
			shares[finding.ID].findings = append(shares[finding.ID].findings, finding)
		}
		if len(shares) == 0 {
			shares["(none)"] = &job.whole
		}
		return shares
	},
}

// Check says beforehand whether Write would refuse these options.
func (o Options) Check() error {
	switch {
	case formats[o.Format] == nil:
		return fmt.Errorf("unknown format %q for jobs: use text, csv or json", o.Format)
	case o.By != "" && groupings[o.By] == nil:
		return fmt.Errorf("cannot group by %q: use user, program, filesystem or finding", o.By)
	case o.Limit < 0:
		return fmt.Errorf("--limit %d is negative: give a number of rows, or 0 for all", o.Limit)
	}
	return nil
}

// Write renders the list.
func (l *List) Write(w io.Writer, options Options) error {
	if err := options.Check(); err != nil {
		return err
	}
	return formats[options.Format](w, newTable(l, options))
}
