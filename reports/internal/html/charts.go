package html

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// charts is what assets/charts.js draws. assets/data.d.ts declares its JSON form.
type charts struct {
	Split     []bar      `json:"split,omitempty"`
	Frames    []frame    `json:"frames,omitempty"`
	Heat      *grid      `json:"heat,omitempty"`
	Sizes     *histogram `json:"sizes,omitempty"`
	Latencies *histogram `json:"latencies,omitempty"`
	Matrix    *grid      `json:"matrix,omitempty"`
}

func chartsOf(d *digest.Digest) charts {
	return charts{
		Split: splitOf(d), Frames: framesOf(d), Heat: heatOf(d), Matrix: matrixOf(d),
		Sizes:     histogramOf(d, profile.SizeBounds[:], text.Bytes, func(p *digest.Path) []int64 { return p.Sizes[:] }),
		Latencies: histogramOf(d, profile.LatencyBounds[:], text.Duration, func(p *digest.Path) []int64 { return p.Latencies[:] }),
	}
}

type bar struct {
	Name  string `json:"name"`
	Parts []part `json:"parts"`
}

type part struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
	Tip   string  `json:"tip"`
}

// layers runs from the top of the I/O stack to its bottom.
var layers = []string{profile.LayerNetCDF, profile.LayerHDF5, profile.LayerMPIIO, profile.LayerMPI, profile.LayerStdio, profile.LayerPOSIX}

func splitOf(d *digest.Digest) []bar {
	self := map[string]int64{}
	for _, path := range d.Paths {
		if path.IsIO() || path.Ancestor((*digest.Path).IsIO) != nil {
			self[path.Layer] += path.SelfTime
		}
	}
	return slices.DeleteFunc([]bar{
		barOf("Wall time", []string{"I/O", "MPI", "compute"}, map[string]int64{"I/O": d.Total.IO, "MPI": d.Total.MPI, "compute": d.Total.Compute}),
		barOf("I/O by layer", layers, self),
	}, func(b bar) bool { return len(b.Parts) == 0 })
}

func barOf(title string, order []string, times map[string]int64) bar {
	var whole int64
	for time := range maps.Values(times) {
		whole += time
	}
	b := bar{Name: title}
	for _, name := range order {
		if time := times[name]; time > 0 {
			tip := fmt.Sprintf("%s: %s, %s", name, text.Duration(time), text.Percent(time, whole))
			b.Parts = append(b.Parts, part{name, float64(time) / float64(whole), tip})
		}
	}
	return b
}

// A frame is a box of the call-path chart, from Start to End nanoseconds.
type frame struct {
	Label string `json:"label"`
	Layer string `json:"layer"`
	Tip   string `json:"tip"`
	Depth int    `json:"depth"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
}

// framesOf goes level by level, so that the limit drops the deepest calls.
func framesOf(d *digest.Digest) []frame {
	var frames []frame
	var paths []*digest.Path
	lay := func(siblings []*digest.Path, depth int, start int64) {
		for _, path := range siblings {
			if weight := path.Weight(); weight > 0 && len(frames) < maxFrames {
				label := name(path.Label()) + "  " + page.Mark(path.Estimated, text.Duration(weight))
				frames = append(frames, frame{label, path.Layer, tipOf(path), depth, start, start + weight})
				paths = append(paths, path)
				start += weight
			}
		}
	}
	lay(d.Roots, 0, 0)
	for i := 0; i < len(frames); i++ { //nolint:intrange // frames grows meanwhile
		lay(paths[i].Children, frames[i].Depth+1, frames[i].Start)
	}
	return frames
}

const maxFrames = 1000

// FramesCut is true if the call-path chart reached its limit.
func (c charts) FramesCut() bool { return len(c.Frames) == maxFrames }

func tipOf(path *digest.Path) string {
	tip := fmt.Sprintf("%s\n%s, %s (self %s)", name(path.String()), text.Plural(path.Calls, "call"), text.Duration(path.Time), text.Duration(path.SelfTime))
	if path.Bytes > 0 {
		tip += ", " + text.Bytes(path.Bytes)
	}
	if path.Estimated {
		tip += "\nestimated from samples"
	}
	return tip
}

type histogram struct {
	Slots  []string      `json:"slots"`
	Layers []layerCounts `json:"layers"`
}

type layerCounts struct {
	Name   string  `json:"name"`
	Counts []int64 `json:"counts"`
}

// histogramOf counts each layer's reads and writes.
func histogramOf(d *digest.Digest, bounds []int64, word func(int64) string, slots func(*digest.Path) []int64) *histogram {
	var h histogram
	for _, bound := range bounds {
		h.Slots = append(h.Slots, "≤ "+strings.NewReplacer(".00 ", " ", ".0 ", " ").Replace(word(bound)))
	}
	h.Slots = append(h.Slots, "more")
	for _, layer := range layers {
		counts := make([]int64, len(h.Slots))
		for _, path := range d.Paths {
			if path.Layer == layer && path.IsTransfer() && path.OutermostOfLayer() && (!path.IsLibrary() || !path.IsMetadata()) {
				for slot, count := range slots(path) {
					counts[slot] += count
				}
			}
		}
		if slices.Max(counts) > 0 {
			h.Layers = append(h.Layers, layerCounts{layer, counts})
		}
	}
	if len(h.Layers) == 0 {
		return nil
	}
	return &h
}
