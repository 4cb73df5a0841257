// Package digest adds up a profile, in one streaming pass, by rank, call path, file and dataset. Durations are
// nanoseconds, and moments are nanoseconds since Digest.Start.
package digest

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

// A Digest is all that most reports need of a profile.
type Digest struct {
	Command []string
	// ExitStatus is nil where the command's end was not seen.
	ExitStatus *int
	// Layers lists those that any part traced.
	Layers []string
	// Start is in Unix nanoseconds on the run's common clock.
	Start, Duration int64
	// ClockUncertainty is the largest of any part: 0 for one host, -1 if unknown.
	ClockUncertainty int64
	// Engines lists those that recorded any part.
	Engines   []string
	HasEvents bool
	// MPIIO lists the implementations of MPI-IO that the parts name.
	MPIIO []string
	// MeasuresLibraryWork is true if all parts timed filters, conversion and selections, and saw what HDF5 selected.
	MeasuresLibraryWork bool
	// Whole is the digest of the whole run if this one is of a selection, and otherwise nil.
	Whole *Digest

	// Complete is false if any warning is Incomplete.
	Complete bool
	// Warnings has those first.
	Warnings []profile.Warning
	// Estimated is true if any row is, and with it the totals.
	Estimated bool

	// Jobs are in the order of their starts, Ranks in that of their jobs and numbers, and Hosts in that of their names.
	Jobs  []Job
	Ranks []*Rank
	Hosts []*Host
	// Total adds up all ranks.
	Total Split
	// Outside is the I/O of launchers and scripts. Files and Datasets include it, and all else leaves it out.
	Outside Outside

	// Roots are the outermost calls, and Paths is their tree in preorder.
	// Siblings, Calls, Files and Datasets have the longest time first.
	Roots    []*Path
	Paths    []*Path
	Calls    []*Call
	Files    []*File
	Datasets []*Dataset

	// Waits lists the collective I/O calls in which ranks waited for a late
	// one, longest first. No wait is inside another.
	Waits    []Wait
	InFlight []InFlight
	Timeline Timeline
	Messages Messages

	calibrated bool
	order      jobOrder
	sampled    map[operation]map[Site]int64
	names      *names
	groups     []*Group
}

// Outside adds up the processes that are no ranks.
type Outside struct {
	// Programs and Calls have the longest time first.
	Programs []string
	Calls    []*Call
	// Time is that of their outermost I/O calls.
	Time int64
	Traffic
}

// A Selection is a profile that shows a part of another.
type Selection interface{ Whole() profile.Profile }

// Of digests a profile. Its memory grows with the number of ranks and of
// distinct names, and not with the number of rows.
func Of(p profile.Profile) (*Digest, error) {
	b := newBuilder(p.Headers())
	if selection, ok := p.(Selection); ok {
		var err error
		if b.Whole, err = Of(selection.Whole()); err != nil {
			return nil, err
		}
	}
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		b.addPart(part)
	}
	return b.finish(), nil
}

// WithoutNames returns the totals of the run, its ranks and its call paths, without all that grows with its names.
func (d *Digest) WithoutNames() *Digest {
	totals := *d
	totals.Calls, totals.Files, totals.Datasets, totals.Waits, totals.Outside.Calls = nil, nil, nil, nil, nil
	totals.Whole, totals.sampled, totals.names, totals.groups = nil, nil, nil, nil
	return &totals
}

// A Row is one process's part in a Call.
type Row struct {
	Counters
	Call    *Call
	Process *profile.Process
	Part    *profile.Part
	// Rank is nil for a process that is no rank.
	Rank *Rank
}

// EachRow reads p, whose digest is d, once more. The row is valid only during the visit.
func (d *Digest) EachRow(p profile.Profile, visit func(*Row)) error {
	var row Row
	for part, err := range p.Parts() {
		if err != nil {
			return err
		}
		t := d.names.resolve(part, Shift(&part.Header, d.Start))
		for i := range part.Processes {
			process := &part.Processes[i]
			rank := d.Rank(RankID{process.Job, process.Rank})
			for r := range process.AllRows() {
				if r.Calls > 0 {
					row = Row{CountersOf(part, r, t.shift), d.names.call(t, r, rank == nil), process, part, rank}
					visit(&row)
				}
			}
		}
	}
	return nil
}

// CallTime adds up the ranks' outermost I/O calls. It exceeds Total.IO where threads or workers ran side by side.
func (d *Digest) CallTime() (time int64) {
	for _, path := range d.Paths {
		if path.OutermostIO() {
			time += path.Weight()
		}
	}
	return time
}

// HasAllRanks is false if ranks were left out or are missing. What the others did in collective calls is then not
// all theirs.
func (d *Digest) HasAllRanks() bool {
	return (d.Whole == nil || len(d.Whole.Ranks) == len(d.Ranks)) &&
		!slices.ContainsFunc(d.Jobs, func(job Job) bool { return job.Ranks < job.Size })
}

// Traced reports whether a layer was traced.
func (d *Digest) Traced(layer string) bool { return slices.Contains(d.Layers, layer) }

// TracesMessages is true if the time in MPI covers all communication.
func (d *Digest) TracesMessages() bool { return d.Traced(profile.LayerMPI) }

// RankName is "3", or "2:3" for rank 3 of the second of several jobs.
func (d *Digest) RankName(id RankID) string {
	if len(d.Jobs) < 2 {
		return strconv.Itoa(id.Rank)
	}
	return fmt.Sprintf("%d:%d", d.jobIndex(id.Job)+1, id.Rank)
}

func (d *Digest) jobIndex(id string) int {
	i, _ := slices.BinarySearchFunc(d.Jobs, id, func(job Job, id string) int {
		return d.order.compare(RankID{Job: job.ID}, RankID{Job: id})
	})
	return i
}

// Rank finds a rank, or returns nil.
func (d *Digest) Rank(id RankID) *Rank {
	i, found := slices.BinarySearchFunc(d.Ranks, id, func(rank *Rank, id RankID) int {
		return d.order.compare(rank.RankID, id)
	})
	if !found {
		return nil
	}
	return d.Ranks[i]
}

// RankNames writes ascending ranks as in "0-3,7", or "1:0-3 2:0" for several jobs.
func (d *Digest) RankNames(ranks []*Rank) string {
	var jobs []string
	for len(ranks) > 0 {
		var numbers []int
		job, prefix := ranks[0].Job, ""
		for ; len(ranks) > 0 && ranks[0].Job == job; ranks = ranks[1:] {
			numbers = append(numbers, ranks[0].Rank)
		}
		if len(d.Jobs) > 1 {
			prefix = fmt.Sprintf("%d:", d.jobIndex(job)+1)
		}
		jobs = append(jobs, prefix+text.Ranges(numbers))
	}
	return strings.Join(jobs, " ")
}

// Who names ascending ranks briefly, as in "rank 3" or "ranks 0-3,7".
func (d *Digest) Who(ranks []*Rank) string {
	noun := "rank "
	if ranks[0] != ranks[len(ranks)-1] {
		noun = "ranks "
	}
	return noun + text.Head(d.RankNames(ranks), text.Columns/2)
}

// Absent lists the ranks that had no open call while others of their job did: those that were alive, and those that
// had ended. In a hang, they are the ones waited for.
func (d *Digest) Absent() (outside, ended []*Rank) {
	// Ranks whose ends are within endSpan nanoseconds were killed or recorded together.
	const endSpan = 100e6
	waiting, lastEnd := map[*Rank]bool{}, map[string]int64{}
	for _, open := range d.InFlight {
		job := open.Rank.Job
		waiting[open.Rank], lastEnd[job] = true, max(lastEnd[job], open.Start+open.Age)
	}
	for _, rank := range d.Ranks {
		switch end, stalled := lastEnd[rank.Job]; {
		case !stalled || waiting[rank]:
		case rank.End < end-endSpan:
			ended = append(ended, rank)
		default:
			outside = append(outside, rank)
		}
	}
	return outside, ended
}

// OverheadKnown is false if the cost of tracing was not calibrated.
func (d *Digest) OverheadKnown() bool { return d.Total.Overhead > 0 || d.calibrated }

// OutermostInFlight yields the program's own I/O calls that had not returned.
func (d *Digest) OutermostInFlight() iter.Seq[InFlight] {
	return func(yield func(InFlight) bool) {
		for _, open := range d.InFlight {
			if open.Path.OutermostIO() && !yield(open) {
				return
			}
		}
	}
}
