package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// The values of place.Kind.
const (
	folderKind  = "folder"
	fileKind    = "file"
	datasetKind = "dataset"
)

// A place is a folder, a file or a dataset as the page has it. A folder's name ends in a slash.
type place struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Parent int    `json:"parent"`
	End    int    `json:"end"`
	Cut    int    `json:"cut,omitempty"`
	FSType string `json:"fsType,omitempty"`
	Ranks  int    `json:"ranks,omitempty"`
	// Bandwidth is Rate as text.
	Rate        float64 `json:"rate,omitempty"`
	Bandwidth   string  `json:"bandwidth,omitempty"`
	Approximate bool    `json:"approximate,omitempty"`
}

// A node is a name of the run. A folder has a usage of its own if calls were made on its name.
type node struct {
	name, kind string
	usage      *digest.Usage
	fsType     string
	// folded is the number of names that the digest has added up in this one, or 1 if it does not know.
	folded   int
	children []*node
	// weight is the time with all that is beneath, so that no node is heavier than its parent.
	weight int64
	// order counts the nodes that the page would rather keep, and place is where the node's calls are shown.
	order, place int
}

// A nameTree holds all the folders, files and datasets of a run.
type nameTree struct {
	top      node
	files    map[string]*node
	datasets map[[2]string]*node
	size     int

	// places is the result of keep.
	places []place
}

func newNameTree(d *digest.Digest) *nameTree {
	t := &nameTree{files: map[string]*node{}, datasets: map[[2]string]*node{}}
	for _, file := range d.Files {
		n := t.file(file.Name)
		if n.usage, n.fsType = &file.Usage, file.FSType; digest.IsFolded(file.Name) {
			n.name, n.folded = restName(int(file.Count()), fileKind), int(file.Count())
		}
	}
	if slices.ContainsFunc(d.Calls, func(call *digest.Call) bool { return call.File == "" && call.Path.IsIO() }) {
		t.file("")
	}
	for _, dataset := range d.Datasets {
		n, file := &node{name: dataset.Name, kind: datasetKind, usage: &dataset.Usage}, t.file(dataset.File)
		t.datasets[[2]string{dataset.File, dataset.Name}], file.children = n, append(file.children, n)
		if digest.IsFolded(dataset.Name) {
			n.name, n.folded = "(more datasets)", 1
		}
	}
	preorder := t.top.weigh(nil)[1:]
	slices.SortStableFunc(preorder, func(a, b *node) int { return cmp.Compare(b.weight, a.weight) })
	for i, n := range preorder {
		n.order = i
	}
	t.size = len(preorder)
	return t
}

// file finds or adds a name and the folders that it is in.
func (t *nameTree) file(full string) *node {
	if n := t.files[full]; n != nil {
		return n
	}
	n, parent := &node{name: cmp.Or(full, "(no file name)"), kind: fileKind}, &t.top
	if full == "/" {
		n.name, n.kind = "", folderKind
	} else if slash := strings.LastIndexByte(full, '/'); strings.HasPrefix(full, "/") {
		n.name, parent = full[slash+1:], t.file(full[:max(slash, 1)])
		parent.kind = folderKind
	}
	t.files[full], parent.children = n, append(parent.children, n)
	return n
}

// weigh sets the weights, and appends the subtree to a list in preorder.
func (n *node) weigh(preorder []*node) []*node {
	preorder = append(preorder, n)
	if n.usage != nil {
		n.weight = n.usage.Time
	}
	for _, child := range n.children {
		if preorder = child.weigh(preorder); child.kind == datasetKind {
			n.weight = max(n.weight, child.weight)
		} else {
			n.weight += child.weight
		}
	}
	return preorder
}

// keep makes places of so many of the heaviest names. The others are added up beneath the nearest name that is kept,
// so that the totals of every folder stay whole.
func (t *nameTree) keep(most int) {
	t.places = []place{}
	t.addChildren(&t.top, none, most)
}

func (t *nameTree) addChildren(parent *node, index, most int) {
	var cutFiles, cutDatasets []*node
	for _, n := range parent.children {
		switch {
		case n.order < most:
			t.add(n, index, most)
		case n.kind == datasetKind:
			cutDatasets = append(cutDatasets, n)
		default:
			cutFiles = append(cutFiles, n)
		}
	}
	t.addRest(cutFiles, fileKind, index)
	t.addRest(cutDatasets, datasetKind, index)
}

func (t *nameTree) add(n *node, parent, most int) {
	// Folders that hold nothing but one folder share its row.
	index, label := len(t.places), name(n.name)
	for n.usage == nil && len(n.children) == 1 && n.children[0].kind == folderKind && n.children[0].order < most {
		n = n.children[0]
		label += "/" + name(n.name)
	}
	p := place{Name: label, Kind: n.kind, Parent: parent, Cut: n.folded}
	if n.kind == folderKind {
		p.Name += "/"
	} else if n.usage != nil {
		p.FSType, p.Ranks, p.Bandwidth = name(n.fsType), n.usage.Spread.Ranks, page.Bandwidth(n.usage)
		p.Rate, _ = n.usage.Bandwidth()
		p.Approximate = n.usage.Approximate
	}
	n.place, t.places = index, append(t.places, p)
	t.addChildren(n, index, most)
	t.places[index].End = len(t.places)
}

// addRest adds the one place that stands for these nodes and all that is beneath them.
func (t *nameTree) addRest(nodes []*node, kind string, parent int) {
	if len(nodes) == 0 {
		return
	}
	rest := place{Kind: kind, Parent: parent, End: len(t.places) + 1}
	for len(nodes) > 0 {
		n := nodes[len(nodes)-1]
		nodes, n.place = append(nodes[:len(nodes)-1], n.children...), len(t.places)
		if n.kind == kind {
			rest.Cut += max(n.folded, 1)
		}
	}
	rest.Name = restName(rest.Cut, kind)
	t.places = append(t.places, rest)
}

func restName(count int, kind string) string { return "(" + text.Plural(count, "more "+kind) + ")" }

// placeOf is the place of a call's dataset, or else of its file.
func (t *nameTree) placeOf(call *digest.Call) int {
	n := cmp.Or(t.datasets[[2]string{call.File, call.Object}], t.files[call.File])
	if n == nil || call.File == "" && !call.Path.Caller().IsIO() {
		return none
	}
	return n.place
}

// A target is one of Lustre's, with the bytes of the whole run.
type target struct {
	Name    string `json:"name"`
	Mount   string `json:"mount"`
	Files   int64  `json:"files"`
	Read    int64  `json:"read"`
	Written int64  `json:"written"`
}

func targetsOf(d *digest.Digest) (targets []target, unplaced int64) {
	all, unplaced := d.Targets()
	for _, t := range all {
		label := fmt.Sprint("OST ", t.Target)
		if t.Target == profile.MDT {
			label = "MDT"
		}
		targets = append(targets, target{label, name(t.Mount), t.Files, t.Read, t.Written})
	}
	return targets, unplaced
}
