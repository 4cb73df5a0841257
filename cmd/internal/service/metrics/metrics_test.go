package metrics

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"iotrace/aggregate/profile"
)

// writesTo has one write of 10 bytes to each mount, and one more inside each of those.
func writesTo(mounts []string) *profile.Part {
	part := &profile.Part{
		Functions: []profile.Function{{Layer: profile.LayerHDF5, Op: profile.OpWrite}},
		Paths:     []profile.Path{{Parent: profile.NoPath}, {Parent: 0}},
		Processes: make([]profile.Process, 1),
	}
	for i, mount := range mounts {
		part.Files = append(part.Files, profile.File{Mount: mount})
		for path := range int32(2) {
			part.Processes[0].Rows = append(part.Processes[0].Rows, profile.Row{
				Path: path, File: int32(i), Calls: 1, Bytes: 10,
			})
		}
	}
	return part
}

func TestLabelsAreBoundedAndTotalsExact(t *testing.T) {
	mounts := []string{"/a\"b\n\\", "/bad\xff", "/" + strings.Repeat("long", 100)}
	for i := range 1000 {
		mounts = append(mounts, fmt.Sprint("/mnt/", i))
	}
	var summer Summer
	first := summer.Sum(writesTo(mounts))
	var bytes int64
	for _, total := range first {
		bytes += total.Bytes
	}
	// Each mount has a series for the layer, and one for the files.
	if len(first) != 2*(maxMounts+1) || bytes != int64(2*10*len(mounts)) {
		t.Errorf("got %d series with %d bytes", len(first), bytes)
	}
	slices.Reverse(mounts)
	for key, total := range summer.Sum(writesTo(mounts[:100])) {
		if first[key] != total {
			t.Errorf("%+v went from %+v to %+v", key, first[key], total)
		}
	}

	collector, registry := NewCollector(), prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	for job := range 10 * maxEnded {
		collector.Set(fmt.Sprint(job), Report{Totals: first})
		collector.End(fmt.Sprint(job))
	}
	families, err := registry.Gather()
	if err != nil || families[0].GetName() != "iotrace_bytes_total" ||
		len(families[0].GetMetric()) != maxEnded*len(first)/2 {
		t.Errorf("the series of ended jobs are not bounded: %v", err)
	}
}

func TestFileBytesCountEachByteOnce(t *testing.T) {
	write := func(layer string) profile.Function { return profile.Function{Layer: layer, Op: profile.OpWrite} }
	totals := new(Summer).Sum(&profile.Part{
		Header:    profile.Header{Layers: []string{profile.LayerMPIIO, profile.LayerPOSIX}},
		Functions: []profile.Function{write(profile.LayerMPIIO), write(profile.LayerPOSIX)},
		Paths:     []profile.Path{{Parent: profile.NoPath}, {Parent: 0, Function: 1}},
		Files:     []profile.File{{Name: "/f", Mount: "/"}},
		Processes: []profile.Process{{Rows: []profile.Row{{Calls: 1, UnknownSizes: 1},
			{Path: 1, Calls: 2, Bytes: 70}}}},
	})
	if totals[Key{"", "write", "/"}].Bytes != 70 || totals[Key{"mpiio", "write", "/"}].UnknownSizes != 1 {
		t.Errorf("got %+v", totals)
	}
}
