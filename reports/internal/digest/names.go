package digest

import (
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

type pathKey struct {
	parent   *Path
	function profile.Function
}

// A callKey has the complement of the path's id for processes that are no ranks.
type callKey struct{ path, file, object int32 }

// names gives each distinct name of all parts one identity.
type names struct {
	rootKind traffic.Kind
	roots    []*Path
	paths    map[pathKey]*Path
	files    map[string]*File
	objects  map[string]int32
	datasets map[[2]int32]*Dataset
	calls    map[callKey]*Call
	folding
	// made lists the calls as they lie in memory.
	made        []*Call
	newCalls    block[Call]
	newDatasets block[Dataset]
}

// A block allocates many values at once. The collector takes far longer over as many single ones.
type block[T any] []T

func (b *block[T]) add(value T) *T {
	const most = 1024
	if len(*b) == cap(*b) {
		*b = make([]T, 0, min(2*cap(*b)+8, most))
	}
	*b = append(*b, value)
	return &(*b)[len(*b)-1]
}

// tables is one part's tables, resolved.
type tables struct {
	part    *profile.Part
	paths   []*Path
	files   []*File
	objects []object
	shift   int64
	// kept is nil if all names fit, and otherwise holds the pairs of file and object that do.
	kept map[[2]int32]bool
	// uncounted marks the files that stand for several, and have not been counted yet.
	uncounted []bool
	// earlier remembers the Call at each of the first rows, as most ranks have the same rows.
	earlier []earlierRow
	// hasCollectives is true if any path is a collective transfer.
	hasCollectives bool
}

type earlierRow struct {
	path, file, object int32
	call               *Call
}

type object struct {
	id   int32
	name string
}

func newNames(layers []string, ranks int) *names {
	return &names{
		rootKind: traffic.Root(layers),
		paths:    map[pathKey]*Path{}, files: map[string]*File{}, objects: map[string]int32{},
		datasets: map[[2]int32]*Dataset{}, calls: map[callKey]*Call{}, folding: newFolding(ranks),
	}
}

func (n *names) resolve(part *profile.Part, shift int64) *tables {
	t := &tables{
		part: part, shift: shift,
		paths: make([]*Path, len(part.Paths)), files: make([]*File, len(part.Files)),
		objects: make([]object, len(part.Objects)),
	}
	for i, path := range part.Paths {
		var parent *Path
		if path.Parent != profile.NoPath {
			parent = t.paths[path.Parent]
		}
		p := n.path(parent, part.Functions[path.Function])
		t.paths[i], p.isData = p, p.isData || path.Data || part.Revision == 0 && p.looksLikeData()
		t.hasCollectives = t.hasCollectives || p.kind.IsCollective()
	}
	t.kept, t.uncounted = n.choose(part), make([]bool, len(part.Files))
	keptFiles, keptObjects := make([]bool, len(part.Files)), make([]bool, len(part.Objects))
	for pair := range t.kept {
		keptFiles[pair[0]], keptObjects[pair[1]] = true, true
	}
	for i, file := range part.Files {
		if t.kept != nil && !keptFiles[i] && file.Name != "" && n.files[file.Name] == nil {
			file.Name = n.foldedName(file.Name)
		}
		t.files[i], t.uncounted[i] = n.file(file), IsFolded(file.Name)
	}
	for i, name := range part.Objects {
		if _, known := n.objects[name]; t.kept != nil && !keptObjects[i] && name != "" && !known {
			name = profile.Folded
		}
		t.objects[i] = n.object(name)
	}
	return t
}

func (n *names) path(parent *Path, function profile.Function) *Path {
	key := pathKey{parent, function}
	path := n.paths[key]
	if path == nil {
		if parent == nil {
			path = newPath(nil, function, len(n.paths), n.rootKind)
			n.roots = append(n.roots, path)
		} else {
			path = newPath(parent, function, len(n.paths), parent.kind)
			parent.Children = append(parent.Children, path)
		}
		n.paths[key] = path
	}
	return path
}

func (n *names) file(described profile.File) *File {
	file := n.files[described.Name]
	switch {
	case file == nil:
		described.FoldedFiles = 0
		file = &File{File: described, id: int32(len(n.files)), software: isSoftware(described.Name)}
		n.files[file.Name] = file
	case file.Mount == "":
		file.Mount, file.FSType, file.BlockSize = described.Mount, described.FSType, described.BlockSize
	}
	file.addLayout(&described)
	return file
}

func (n *names) object(name string) object {
	id, seen := n.objects[name]
	if !seen {
		id = int32(len(n.objects))
		n.objects[name] = id
	}
	return object{id, name}
}

// datasetOf finds a dataset under its own name or the folded one, or returns nil.
func (n *names) datasetOf(file *File, object object) *Dataset {
	if dataset := n.datasets[[2]int32{file.id, object.id}]; dataset != nil || !n.full {
		return dataset
	}
	return n.datasets[[2]int32{file.id, n.object(profile.Folded).id}]
}

// callAt is call for the row at some place in its process. Ranks mostly have the same rows in the same order.
func (n *names) callAt(t *tables, place int, row *profile.Row, outside bool) *Call {
	const most = 1 << 12
	if place == len(t.earlier) && place < most {
		t.earlier = append(t.earlier, earlierRow{})
	} else if place >= len(t.earlier) {
		return n.call(t, row, outside)
	}
	e := &t.earlier[place]
	if e.call == nil || e.path != row.Path || e.file != row.File || e.object != row.Object ||
		e.call.Outside != outside {
		*e = earlierRow{row.Path, row.File, row.Object, n.call(t, row, outside)}
	}
	return e.call
}

func (n *names) call(t *tables, row *profile.Row, outside bool) *Call {
	path, file, object := t.paths[row.Path], t.files[row.File], t.objects[row.Object]
	if t.uncounted[row.File] {
		t.uncounted[row.File] = false
		n.countFolded(file, t.part, row.File)
	}
	if t.kept != nil && object.name != "" && !t.kept[[2]int32{row.File, row.Object}] &&
		n.datasets[[2]int32{file.id, object.id}] == nil {
		object = n.object(profile.Folded)
	}
	key := callKey{path.id, file.id, object.id}
	if outside {
		key.path = ^key.path
	}
	if call := n.calls[key]; call != nil {
		return call
	}
	call := n.newCalls.add(Call{Path: path, File: file.Name, Object: object.name, Outside: outside, file: file})
	n.calls[key], n.made = call, append(n.made, call)
	file.meet(path)
	if object.name != "" {
		place := [2]int32{file.id, object.id}
		if n.datasets[place] == nil {
			n.datasets[place] = n.newDatasets.add(Dataset{File: file.Name, Name: object.name})
		}
		call.dataset = n.datasets[place]
		call.dataset.meet(path)
	}
	return call
}

// sortCalls sorts all calls, and moves them in memory so that they lie in that order. The reports go through them many
// times, and would mostly wait for the memory otherwise. Only made and the map then lead to the right calls.
func (n *names) sortCalls() {
	calls := n.made
	sorted := slices.Clone(calls)
	slices.SortFunc(sorted, compareCalls)
	// While the calls move, share holds the place that each goes to.
	for place, call := range sorted {
		call.share = int32(place)
	}
	for key, call := range n.calls {
		n.calls[key] = calls[call.share]
	}
	for place, call := range calls {
		for int(call.share) != place {
			other := calls[call.share]
			*call, *other = *other, *call
		}
	}
	for _, call := range calls {
		call.share = 0
	}
}
