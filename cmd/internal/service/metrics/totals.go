// Package metrics turns parts of profiles into Prometheus counters with bounded labels.
package metrics

import (
	"strings"

	"iotrace/aggregate/profile"
)

// A job's further mounts, and those with a longer name, are counted as profile.Folded.
const maxMounts, maxMountName = 16, 128

// A Key holds the labels of one job's series.
type Key struct{ Layer, Operation, Mount string }

// A Total counts calls. Time is in nanoseconds.
type Total struct{ Calls, Errors, Bytes, Time int64 }

// Totals are all the series of one job.
type Totals map[Key]Total

// A Summer adds up the snapshots of one tracer. No counter may fall from one to
// the next, so a mount keeps its label, and an estimate is never taken back.
type Summer struct {
	mounts map[string]bool
	last   Totals
}

// Sum counts a call that is made inside one of its own layer as part of that one.
func (s *Summer) Sum(part *profile.Part) Totals {
	totals := Totals{}
	for i := range part.Processes {
		for r := range part.Processes[i].Rows {
			row := &part.Processes[i].Rows[r]
			path := part.Paths[row.Path]
			function := part.Functions[path.Function]
			if path.Parent != profile.NoPath && part.Functions[part.Paths[path.Parent].Function].Layer == function.Layer {
				continue
			}
			key := Key{function.Layer, function.Op, s.label(part.Files[row.File].Mount)}
			sum := totals[key]
			totals[key] = Total{sum.Calls + row.Calls, sum.Errors + row.Errors, sum.Bytes + row.Bytes, sum.Time + row.Time}
		}
	}
	for key, last := range s.last {
		sum := totals[key]
		totals[key] = Total{max(sum.Calls, last.Calls), max(sum.Errors, last.Errors), max(sum.Bytes, last.Bytes), max(sum.Time, last.Time)}
	}
	s.last = totals
	return totals
}

func (s *Summer) label(mount string) string {
	mount = strings.ToValidUTF8(mount, "?")
	if mount == "" || s.mounts[mount] {
		return mount
	}
	if len(s.mounts) >= maxMounts || len(mount) > maxMountName {
		return profile.Folded
	}
	if s.mounts == nil {
		s.mounts = map[string]bool{}
	}
	s.mounts[mount] = true
	return mount
}
