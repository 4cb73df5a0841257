// Package jsonreport writes everything in a profile but its events as JSON.
// Every field name here is a promise to users.
package jsonreport

import (
	"io"
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/rows"
	"iotrace/reports/internal/text"
)

const formatVersion = 1

// Write streams p, whose digest is d.
func Write(w io.Writer, p profile.Profile, d *digest.Digest) error {
	s := newStream(w)
	s.field("format_version", formatVersion)
	s.field("command", each(d.Command, text.Valid))
	s.field("exit_status", d.ExitStatus)
	s.field("complete", d.Complete)
	listOf(s, "warnings", d.Warnings, func(warning profile.Warning) string { return text.Valid(warning.Text) })
	s.field("start", time.Unix(0, d.Start).UTC().Format(time.RFC3339Nano))
	s.field("seconds", text.Seconds(d.Duration))
	s.field("layers", each(d.Layers, text.Valid))
	s.field("clock_uncertainty_seconds", orNull(d.ClockUncertainty >= 0, text.Seconds(d.ClockUncertainty)))
	s.field("overhead", overheadOf(d))
	s.field("size_bounds_bytes", profile.SizeBounds)
	s.field("latency_bounds_seconds", each(profile.LatencyBounds[:], text.Seconds))
	listOf(s, "jobs", d.Jobs, jobOf)
	listOf(s, "ranks", d.Ranks, func(r *digest.Rank) rank { return rankOf(d, r) })
	s.field("time_breakdown", breakdownOf(d, d.Breakdown()))
	unmeasured := page.Unmeasured(d)
	s.field("unmeasured", orNull(unmeasured != "", unmeasured))
	s.field("outside_ranks", outsideOf(&d.Outside))
	listOf(s, "files", d.Files, func(f *digest.File) file { return fileOf(d, f) })
	single := func(g *digest.Group) bool { return len(g.Files) == 1 }
	listOf(s, "file_groups", slices.DeleteFunc(slices.Clone(d.Groups()), single), groupOf)
	writeTargets(s, d)
	listOf(s, "datasets", d.Datasets, func(set *digest.Dataset) dataset { return datasetOf(d, set) })
	listOf(s, "sites", d.Sites(), siteOf)
	listOf(s, "collective_waits", d.Waits, waitOf)
	listOf(s, "in_flight", d.InFlight, inFlightOf)
	s.list("calls", func() {
		s.eachProcess(p, func(process rows.Process) {
			for row := range process.Calls() {
				s.element(callOf(process, &row))
			}
		})
	})
	s.list("processes", func() { s.eachProcess(p, func(process rows.Process) { s.element(processOf(process)) }) })
	s.field("messages", messagesOf(&d.Messages))
	found := findings.Find(d)
	listOf(s, "findings", found, func(f findings.Finding) findings.Finding { return f })
	unexplained := findings.Unexplained(d, found)
	s.field("unexplained", orNull(unexplained != "", text.Valid(unexplained)))
	return s.close()
}

type site struct {
	*findings.SiteJSON
	Path    []string `json:"path"`
	Seconds float64  `json:"seconds"`
}

func siteOf(s digest.SiteTime) site {
	return site{findings.JSONOf(s.Site), each(s.Path.Names(), text.Valid), text.Seconds(s.Time)}
}

func (s *stream) eachProcess(p profile.Profile, visit func(rows.Process)) {
	for process, err := range rows.Processes(p) {
		if s.err == nil {
			s.err = err
		}
		if s.err != nil {
			return
		}
		visit(process)
	}
}

// each converts a list into one that is never null.
func each[In, Out any](elements []In, convert func(In) Out) []Out {
	converted := make([]Out, len(elements))
	for i, element := range elements {
		converted[i] = convert(element)
	}
	return converted
}

func orNull[T any](known bool, value T) *T {
	if !known {
		return nil
	}
	return &value
}
