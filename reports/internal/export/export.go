// Package export holds what the formats for other tools have in common.
package export

import (
	"errors"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// Caveats returns the warnings as safe lines.
func Caveats(d *digest.Digest) (lines []string) {
	for _, warning := range d.Warnings {
		label := "Warning: "
		if warning.Incomplete {
			label = "Incomplete: "
		}
		lines = append(lines, label+text.Safe(warning.Text))
	}
	return lines
}

// DigestWithEvents is digest.Of for a format that shows single calls.
func DigestWithEvents(p profile.Profile) (*digest.Digest, error) {
	headers := p.Headers()
	var without []string
	for i := range headers {
		if !headers[i].HasEvents {
			without = append(without, headers[i].Host)
		}
	}
	if len(without) == len(headers) {
		return nil, errors.New("the profile has only totals, and not each call: trace again with --events")
	}
	d, err := digest.Of(p)
	if err == nil && len(without) > 0 {
		d.Complete = false
		d.Warnings = slices.Insert(d.Warnings, 0, profile.Incomplete(
			"%d of %d parts, the first from %s, have only totals: trace every node with --events",
			len(without), len(headers), without[0]))
	}
	return d, err
}

// Depths counts the calls around each of a part's paths.
func Depths(part *profile.Part) []int {
	depths := make([]int, len(part.Paths))
	for i, path := range part.Paths {
		if path.Parent != profile.NoPath {
			depths[i] = depths[path.Parent] + 1
		}
	}
	return depths
}

// Outermost is true for the calls that only regions enclose.
func Outermost(part *profile.Part) []bool {
	outermost, open := make([]bool, len(part.Paths)), make([]bool, len(part.Paths))
	for i, path := range part.Paths {
		outside := path.Parent == profile.NoPath || open[path.Parent]
		region := part.Functions[path.Function].Layer == profile.LayerRegion
		outermost[i], open[i] = outside && !region && part.Functions[path.Function].IsCall(), outside && region
	}
	return outermost
}
