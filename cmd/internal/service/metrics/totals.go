// Package metrics turns parts of profiles into Prometheus counters with bounded labels.
package metrics

import (
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

// A job's further mounts, and those with a longer name, are counted as profile.Folded.
const maxMounts, maxMountName = 16, 128

// A Key holds the labels of one job's series. The series without a Layer has only Bytes, and counts each byte once.
type Key struct{ Layer, Operation, Mount string }

// A Total counts calls. Time is in nanoseconds, and Bytes leaves out UnknownSizes calls.
type Total struct{ Calls, Errors, Bytes, UnknownSizes, Time int64 }

func (t Totals) combine(key Key, b Total, with func(a, b int64) int64) {
	a := t[key]
	t[key] = Total{
		with(a.Calls, b.Calls), with(a.Errors, b.Errors), with(a.Bytes, b.Bytes), with(a.UnknownSizes, b.UnknownSizes),
		with(a.Time, b.Time),
	}
}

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
	totals, kinds := Totals{}, traffic.Kinds(part)
	files := traffic.Files(part, kinds)
	for i := range part.Processes {
		for row := range part.Processes[i].AllRows() {
			path := part.Paths[row.Path]
			function := part.Functions[path.Function]
			mount, add := s.label(part.Files[row.File].Mount), func(a, b int64) int64 { return a + b }
			if moved := files[row.File].Moved(kinds[row.Path], traffic.AmountOf(row)); moved.Read+moved.Written > 0 {
				totals.combine(Key{"", function.Op, mount}, Total{Bytes: moved.Read + moved.Written}, add)
			}
			if path.Parent == profile.NoPath ||
				part.Functions[part.Paths[path.Parent].Function].Layer != function.Layer {
				own := Total{row.Calls, row.Errors, row.Bytes, row.UnknownSizes, row.Time}
				totals.combine(Key{function.Layer, function.Op, mount}, own, add)
			}
		}
	}
	for key, last := range s.last {
		totals.combine(key, last, func(a, b int64) int64 { return max(a, b) })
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
