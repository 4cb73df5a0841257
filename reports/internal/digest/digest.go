// Package digest folds a profile, in one streaming pass, into job-level
// aggregates that are keyed by names. Durations are nanoseconds, and moments
// are nanoseconds since Digest.Start. Launchers stay out of every total.
package digest

import (
	"fmt"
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
	// CallCost and SyscallCost are the largest of any part.
	CallCost, SyscallCost int64
	HasEvents             bool

	// Complete is false if any warning is Incomplete.
	Complete bool
	Warnings []profile.Warning
	// Estimated is true if any row is, and with it the totals.
	Estimated bool

	// Jobs, Ranks and Hosts are in ascending order of their IDs and names.
	Jobs  []Job
	Ranks []*Rank
	Hosts []*Host
	// Total adds up all ranks.
	Total Split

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
}

// Of digests a profile. Its memory grows with the number of ranks and of
// distinct names, and not with the number of rows.
func Of(p profile.Profile) (*Digest, error) {
	f := newFolder(p.Headers())
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		f.addPart(part)
	}
	return f.finish(), nil
}

// Traced reports whether a layer was traced.
func (d *Digest) Traced(layer string) bool { return slices.Contains(d.Layers, layer) }

// RankName is "3", or "2:3" for rank 3 of the second of several jobs.
func (d *Digest) RankName(id RankID) string {
	if len(d.Jobs) < 2 {
		return strconv.Itoa(id.Rank)
	}
	return fmt.Sprintf("%d:%d", d.jobIndex(id.Job)+1, id.Rank)
}

func (d *Digest) jobIndex(id string) int {
	i, _ := slices.BinarySearchFunc(d.Jobs, id, func(job Job, id string) int { return strings.Compare(job.ID, id) })
	return i
}

// Rank finds a rank, or returns nil.
func (d *Digest) Rank(id RankID) *Rank {
	i, found := slices.BinarySearchFunc(d.Ranks, id, func(rank *Rank, id RankID) int { return rank.Compare(id) })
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

// OverheadKnown is false if the cost of tracing was not calibrated.
func (d *Digest) OverheadKnown() bool {
	return d.Total.Overhead > 0 || d.CallCost > 0 || d.SyscallCost > 0
}

// Cost is what tracing is estimated to add to one call of a function.
func (d *Digest) Cost(function profile.Function) int64 {
	if function.Layer == profile.LayerPOSIX {
		return d.SyscallCost
	}
	return d.CallCost
}
