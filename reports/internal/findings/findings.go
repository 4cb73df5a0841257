// Package findings names what is wrong with a run's I/O, and what to change.
// docs/findings.md gives every rule's thresholds.
package findings

import (
	"cmp"
	"slices"

	"iotrace/reports/internal/digest"
)

// A Finding is one fault. Its strings hold raw names, which a format must escape.
type Finding struct {
	ID string
	// Title is a headline of a few words.
	Title string
	// File, Object and Path are where the fault costs most.
	File, Object string
	Path         []string
	// Time is the nanoseconds at stake, summed over ranks.
	Time int64
	// Estimated is true if the figures were scaled up from samples.
	Estimated bool
	// Text is the evidence, and Advice the change to make.
	Text, Advice string
}

// A rule reports its findings to the run. Most take away the calls that they
// explain, so a cause stands before its symptoms.
var rules = []func(*run){
	failedWrites,
	failingCalls,
	repeatedOpen,
	syncTime,
	truncateTime,
	collectiveFallback,
	metadataWrites,
	metadataReads,
	readModifyWrite,
	sieving,
	rereading,
	filling,
	randomAccess,
	smallTransfers,
	independentIO,
	misalignedAccess,
	singleRank,
	slowRanks,
	lateRanks,
}

// Find returns a run's findings, the costliest first.
func Find(d *digest.Digest) []Finding {
	r := newRun(d)
	for _, rule := range rules {
		rule(r)
	}
	slices.SortStableFunc(r.findings, func(a, b Finding) int { return cmp.Compare(b.Time, a.Time) })
	return r.findings
}
