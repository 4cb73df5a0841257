// Package pprof writes call paths in the format that `go tool pprof` reads.
package pprof

import (
	"io"
	"slices"

	pprof "github.com/google/pprof/profile"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/export"
	"iotrace/reports/internal/text"
)

// Write writes one sample for each row. pprof adds up the samples
// beneath a function itself, so every value leaves out the calls inside.
func Write(w io.Writer, p profile.Profile) error {
	d, err := digest.Of(p)
	if err != nil {
		return err
	}
	b := newBuilder(d)
	if err := d.EachRow(p, b.addRow); err != nil {
		return err
	}
	return b.Write(w)
}

type builder struct {
	*pprof.Profile
	digest    *digest.Digest
	stacks    map[*digest.Path][]*pprof.Location
	locations map[string]*pprof.Location
	// These belong to the current process. The rows of folded names share a sample, and samples share their labels.
	process *profile.Process
	samples map[sampleKey]*pprof.Sample
	shared  map[labelKey]map[string][]string
	rank    map[string][]int64
}

type labelKey struct {
	file, object                     string
	estimated, untimed, unknownSizes bool
}

type sampleKey struct {
	path *digest.Path
	site digest.Site
	labelKey
}

// Without a unit, pprof would drop the label of rank 0.
var rankUnit = map[string][]string{"rank": {"count"}}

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
	return &builder{
		Profile: out, digest: d, stacks: map[*digest.Path][]*pprof.Location{}, locations: map[string]*pprof.Location{},
	}
}

func (b *builder) addRow(row *digest.Row) {
	path := row.Call.Path
	_, moved := row.Call.OnFile(&row.Counters)
	var sent int64
	isCall := func(outer *digest.Path) bool { return outer.Layer != profile.LayerRegion }
	if path.Op == profile.OpSend && path.Ancestor(isCall) == nil {
		sent = row.Bytes
	}
	values := []int64{row.SelfTime, row.Calls, moved.Read + moved.Written, sent}
	if row.Process != b.process {
		b.process, b.samples, b.shared = row.Process, map[sampleKey]*pprof.Sample{}, map[labelKey]map[string][]string{}
		b.rank = map[string][]int64{"rank": {int64(row.Process.Rank)}}
	}
	// Samples tell only how the time divides among the sites, so the counts stay with the calls.
	sites := b.digest.SitesOf(row.Call)
	var sampled int64
	for _, site := range sites {
		sampled += site.Time
	}
	for _, site := range sites {
		if time := min(int64(float64(row.SelfTime)*float64(site.Time)/float64(sampled)), values[0]); site.Known() {
			values[0] -= time
			b.addSample(row, site.Site, []int64{time, 0, 0, 0})
		}
	}
	b.addSample(row, digest.Site{}, values)
}

func (b *builder) addSample(row *digest.Row, site digest.Site, values []int64) {
	path := row.Call.Path
	labels := labelKey{row.Call.File, row.Call.Object, row.Estimated, row.Untimed, row.UnknownSizes > 0}
	key := sampleKey{path, site, labels}
	if sample := b.samples[key]; sample != nil {
		for i, value := range values {
			sample.Value[i] += value
		}
		return
	}
	if b.shared[key.labelKey] == nil {
		b.shared[key.labelKey] = b.labels(row)
	}
	sample := &pprof.Sample{Location: b.stack(path), Label: b.shared[key.labelKey], Value: values}
	if b.samples[key] = sample; site.Known() {
		sample.Location = append(slices.Clip(sample.Location), b.siteLocation(site))
	}
	if row.Rank != nil {
		sample.NumLabel, sample.NumUnit = b.rank, rankUnit
	}
	b.Sample = append(b.Sample, sample)
}

func (b *builder) stack(path *digest.Path) []*pprof.Location {
	if path != nil && b.stacks[path] == nil {
		b.stacks[path] = append([]*pprof.Location{b.location(path.Name)}, b.stack(path.Parent)...)
	}
	return b.stacks[path]
}

func (b *builder) labels(row *digest.Row) map[string][]string {
	part, process := row.Part, row.Process
	labels := map[string][]string{}
	add := func(key, value string) {
		if value != "" {
			labels[key] = append(labels[key], text.Safe(value))
		}
	}
	add("host", part.Host)
	add("file", row.Call.File)
	add("object", row.Call.Object)
	if row.Rank == nil {
		add("program", process.Program)
	} else if len(b.digest.Jobs) > 1 {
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

// siteLocation is named with its line, as pprof adds up by function.
func (b *builder) siteLocation(site digest.Site) *pprof.Location {
	location := b.location(site.String())
	location.Line[0].Function.Filename, location.Line[0].Line = text.Safe(site.File), site.Line
	return location
}
