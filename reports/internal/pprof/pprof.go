// Package pprof writes call paths in the format that `go tool pprof` reads.
package pprof

import (
	"io"

	pprof "github.com/google/pprof/profile"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/export"
	"iotrace/reports/internal/text"
)

// Write writes one sample for each row of a rank. pprof adds up the samples
// beneath a function itself, so every value leaves out the calls inside.
func Write(w io.Writer, p profile.Profile) error {
	d, err := digest.Of(p)
	if err != nil {
		return err
	}
	b := newBuilder(d)
	for part, err := range p.Parts() {
		if err != nil {
			return err
		}
		b.addPart(part)
	}
	return b.Write(w)
}

type builder struct {
	*pprof.Profile
	digest    *digest.Digest
	lowest    lowestLayers
	locations map[string]*pprof.Location
}

func newBuilder(d *digest.Digest) *builder {
	out := &pprof.Profile{
		SampleType: []*pprof.ValueType{
			{Type: "time", Unit: "nanoseconds"}, {Type: "calls", Unit: "count"},
			{Type: "bytes", Unit: "bytes"}, {Type: "sent", Unit: "bytes"},
		},
		DefaultSampleType: "time",
		TimeNanos:         d.Start,
		DurationNanos:     d.Duration,
		// With a mapping that has its names, pprof looks for no binary to read them from.
		Mapping:  []*pprof.Mapping{{ID: 1, HasFunctions: true}},
		Comments: []string{"Command: " + text.Safe(text.Command(d.Command))},
	}
	out.Comments = append(out.Comments, export.Caveats(d)...)
	return &builder{Profile: out, digest: d, lowest: lowestLayersOf(d), locations: map[string]*pprof.Location{}}
}

func (b *builder) addPart(part *profile.Part) {
	stacks := make([][]*pprof.Location, len(part.Paths))
	for i, path := range part.Paths {
		stacks[i] = []*pprof.Location{b.location(part.Functions[path.Function].Name)}
		if path.Parent != profile.NoPath {
			stacks[i] = append(stacks[i], stacks[path.Parent]...)
		}
	}
	for i := range part.Processes {
		process := &part.Processes[i]
		if process.Rank == profile.NoRank {
			continue
		}
		for j := range process.Rows {
			if row := &process.Rows[j]; row.Calls > 0 {
				moved, sent := b.lowest.selfBytes(part, row)
				b.Sample = append(b.Sample, &pprof.Sample{
					Location: stacks[row.Path],
					Value:    []int64{row.SelfTime, row.Calls, moved, sent},
					Label:    b.labels(part, process, row),
					// Without a unit, pprof would drop the label of rank 0.
					NumLabel: map[string][]int64{"rank": {int64(process.Rank)}},
					NumUnit:  map[string][]string{"rank": {"count"}},
				})
			}
		}
	}
}

func (b *builder) labels(part *profile.Part, process *profile.Process, row *profile.Row) map[string][]string {
	labels := map[string][]string{}
	add := func(key, value string) {
		if value != "" {
			labels[key] = append(labels[key], text.Safe(value))
		}
	}
	add("host", part.Host)
	add("file", part.Files[row.File].Name)
	add("object", part.Objects[row.Object])
	if len(b.digest.Jobs) > 1 {
		add("job", process.Job)
	}
	if row.Estimated {
		add("incomplete", "estimated")
	}
	if row.Untimed {
		add("incomplete", "untimed")
	}
	if row.UnknownSizes > 0 {
		add("incomplete", "unknown sizes")
	}
	return labels
}

func (b *builder) location(name string) *pprof.Location {
	if b.locations[name] == nil {
		id := uint64(len(b.Location) + 1)
		function := &pprof.Function{ID: id, Name: text.Safe(name)}
		b.locations[name] = &pprof.Location{ID: id, Mapping: b.Mapping[0], Line: []pprof.Line{{Function: function}}}
		b.Function, b.Location = append(b.Function, function), append(b.Location, b.locations[name])
	}
	return b.locations[name]
}
