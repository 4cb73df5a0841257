package html

import (
	"cmp"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

// maxPaths bounds the call tree. The calls on further paths still count for their files.
const maxPaths = 2000

type callPath struct {
	Name         string  `json:"name"`
	Layer        string  `json:"layer"`
	Parent       int     `json:"parent"`
	End          int     `json:"end"`
	Kind         string  `json:"kind,omitempty"`
	InIO         bool    `json:"inIO"`
	IsSystemCall bool    `json:"isSystemCall"`
	Untimed      bool    `json:"untimed"`
	Spread       *spread `json:"spread,omitempty"`

	sources []*digest.Path
}

type spread struct {
	Min     int64 `json:"min"`
	Mean    int64 `json:"mean"`
	Max     int64 `json:"max"`
	Slowest int   `json:"slowest"`
}

// A callTree lists call paths in preorder.
type callTree struct {
	paths []callPath
	index map[*digest.Path]int
}

// heaviestFirst keeps each path after the path around it.
func heaviestFirst(preorder []*digest.Path) []*digest.Path {
	weights := make(map[*digest.Path]int64, len(preorder))
	for _, path := range preorder {
		weights[path] = path.Weight()
	}
	return slices.SortedStableFunc(slices.Values(preorder), func(a, b *digest.Path) int {
		return cmp.Compare(weights[b], weights[a])
	})
}

func newCallTree(d *digest.Digest) *callTree {
	t := &callTree{paths: []callPath{}, index: map[*digest.Path]int{}}
	for _, path := range heaviestFirst(d.Paths)[:min(len(d.Paths), maxPaths)] {
		t.index[path] = none
	}
	t.add(d, d.Roots, none)
	return t
}

// add joins the siblings that a reader could not tell apart, such as an H5FD_truncate that changed the file's size
// and one that did not.
func (t *callTree) add(d *digest.Digest, siblings []*digest.Path, parent int) {
	var labels []string
	alike := map[string][]*digest.Path{}
	for _, path := range siblings {
		if _, kept := t.index[path]; kept {
			label := path.Layer + " " + path.Label()
			if alike[label] == nil {
				labels = append(labels, label)
			}
			alike[label] = append(alike[label], path)
		}
	}
	for _, label := range labels {
		index, first := len(t.paths), alike[label][0]
		joined := callPath{
			Name: name(first.Label()), Layer: layerOf(first), Parent: parent, Kind: kindOf(d, first),
			InIO: first.Caller().IsIO(), IsSystemCall: first.Layer == profile.LayerPOSIX, sources: alike[label],
		}
		var children []*digest.Path
		for _, path := range joined.sources {
			t.index[path], joined.Untimed = index, joined.Untimed || path.Untimed
			children = append(children, path.Children...)
		}
		t.paths = append(t.paths, joined)
		t.add(d, children, index)
		t.paths[index].End = len(t.paths)
	}
}

type layer struct {
	Name  string `json:"name"`
	Label string `json:"label"`
}

// layers lists those that can be within an I/O call.
func layers() (all []layer) {
	labels := map[string]string{
		profile.LayerADIOS2: "ADIOS2", profile.LayerNetCDF: "netCDF", profile.LayerHDF5: "HDF5",
		profile.LayerMPIIO: "MPI-IO", profile.LayerPOSIX: "system calls",
	}
	for _, name := range profile.IOLayers {
		all = append(all, layer{name, cmp.Or(labels[name], name)})
		if name == profile.LayerMPIIO {
			all = append(all, layer{profile.LayerMPI, "messages inside I/O calls"})
		}
	}
	return all
}

// layerOf gives only layers that have a colour, since a script makes the name part of a style.
func layerOf(path *digest.Path) string {
	if path.IsIO() || path.Layer == profile.LayerMPI {
		return path.Layer
	}
	return profile.LayerRegion
}

// kindOf is empty unless the path is an outermost I/O call. Under --layer, those are the outermost that are shown.
func kindOf(d *digest.Digest, path *digest.Path) string {
	isShown := func(p *digest.Path) bool { return p.IsIO() && (p.Calls > 0 || d.Traced(p.Layer)) }
	switch {
	case !isShown(path) || path.Ancestor(isShown) != nil:
		return ""
	case path.IsTransfer():
		return path.Op
	}
	return "metadata"
}

func (t *callTree) indexOf(path *digest.Path) int {
	if index, kept := t.index[path]; kept {
		return index
	}
	return none
}

// addSpreads gives each path its spread over single ranks, where one of the joined paths has all the calls.
func (t *callTree) addSpreads(groupOf map[*digest.Rank]int) {
	for i, path := range t.paths {
		uncalled := func(p *digest.Path) bool { return p.Spread.Ranks == 0 }
		if called := slices.DeleteFunc(slices.Clone(path.sources), uncalled); len(called) == 1 {
			s := called[0].Spread.Over(len(groupOf))
			t.paths[i].Spread = &spread{s.Min, s.Mean(), s.Max, groupOf[s.MaxRank]}
		}
	}
}

// inHistograms is true for the reads and writes of which a layer's histograms consist.
func inHistograms(path *digest.Path) bool {
	return path.IsIO() && path.IsTransfer() && path.OutermostOfLayer() && (!path.IsLibrary() || !path.IsMetadata())
}
