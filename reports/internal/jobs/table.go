package jobs

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
)

// A table is what every format writes.
type table struct {
	by string
	// jobs are those that passed the filters, and rows those within the limit.
	jobs       []*Job
	rows       []*row
	cut        int
	unreadable []string
	// otherFindings are those of the jobs that lack the one that was asked for.
	otherFindings map[string]bool
}

// A row adds up one job, or the jobs of a group.
type row struct {
	name                          string
	jobs                          int
	users                         map[string]bool
	stake, io, wall               int64
	traffic                       digest.Traffic
	incomplete, estimated, failed bool
	// top is the costliest case of the finding that costs the row most, or nil. It was found in example, which is
	// otherwise the job with most I/O time.
	top     *findings.Finding
	example *Job

	exampleIO int64
	byFinding map[string]*tally
}

// A tally adds up one kind of finding, and keeps its costliest case.
type tally struct {
	time  int64
	worst *findings.Finding
	job   *Job
}

func newTable(l *List, options Options) *table {
	t := &table{by: options.By, unreadable: l.Unreadable, otherFindings: map[string]bool{}}
	groups := map[string]*row{}
	isWanted := func(f findings.Finding) bool { return f.ID == options.Finding }
	for _, job := range l.Jobs {
		hasFinding := slices.ContainsFunc(job.whole.findings, isWanted)
		if options.Finding != "" && !hasFinding {
			for _, other := range job.whole.findings {
				t.otherFindings[other.ID] = true
			}
		}
		if options.Program != "" && options.Program != job.program || options.Finding != "" && !hasFinding {
			continue
		}
		t.jobs = append(t.jobs, job)
		if t.by == "" {
			t.newRow(job.Profiles[0]).add(job, &job.whole, options.Finding)
			continue
		}
		for name, share := range groupings[t.by](job) {
			if groups[name] == nil {
				groups[name] = t.newRow(name)
			}
			groups[name].add(job, share, options.Finding)
		}
	}
	if options.Finding != "" {
		t.rows = slices.DeleteFunc(t.rows, func(r *row) bool { return len(r.byFinding) == 0 })
	}
	for _, r := range t.rows {
		r.pickTop()
	}
	slices.SortStableFunc(t.rows, func(a, b *row) int {
		return cmp.Or(cmp.Compare(b.stake, a.stake), cmp.Compare(b.io, a.io), cmp.Compare(a.name, b.name))
	})
	if options.Limit > 0 && len(t.rows) > options.Limit {
		t.rows, t.cut = t.rows[:options.Limit], len(t.rows)-options.Limit
	}
	return t
}

func (t *table) newRow(name string) *row {
	r := &row{name: name, users: map[string]bool{}, byFinding: map[string]*tally{}}
	t.rows = append(t.rows, r)
	return r
}

// add counts only the findings with one ID, unless that is empty.
func (r *row) add(job *Job, whole *share, only string) {
	s := *whole
	if only != "" {
		s.findings = slices.DeleteFunc(slices.Clone(s.findings), func(f findings.Finding) bool { return f.ID != only })
	}
	r.jobs++
	r.users[job.User] = true
	r.stake, r.io, r.wall = r.stake+s.stake(), r.io+s.io, r.wall+job.wall
	r.traffic.Add(s.traffic)
	r.incomplete, r.estimated = r.incomplete || !job.complete, r.estimated || job.estimated
	r.failed = r.failed || job.failed
	if r.example == nil || s.io > r.exampleIO {
		r.example, r.exampleIO = job, s.io
	}
	for i := range s.findings {
		finding := &s.findings[i]
		sum := cmp.Or(r.byFinding[finding.ID], &tally{worst: finding, job: job})
		if sum.time += finding.Time; finding.Time > sum.worst.Time {
			sum.worst, sum.job = finding, job
		}
		r.byFinding[finding.ID] = sum
	}
}

func (r *row) pickTop() {
	if len(r.byFinding) == 0 {
		return
	}
	id := slices.MaxFunc(slices.Sorted(maps.Keys(r.byFinding)), func(a, b string) int {
		return cmp.Compare(r.byFinding[a].time, r.byFinding[b].time)
	})
	r.top, r.example = r.byFinding[id].worst, r.byFinding[id].job
}
