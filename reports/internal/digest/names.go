package digest

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

// maxCalls bounds memory. Once there are so many Calls, the new file and object
// names of later parts count as profile.Folded.
const maxCalls = 400_000

type pathKey struct {
	parent   *Path
	function profile.Function
}

type callKey struct {
	path, file, object int32
	outside            bool
}

// names gives each distinct name of all parts one identity.
type names struct {
	rootKind traffic.Kind
	roots    []*Path
	paths    map[pathKey]*Path
	files    map[string]*File
	objects  map[string]int32
	datasets map[[2]int32]*Dataset
	calls    map[callKey]*Call
	maxCalls int
	folded   bool
}

// tables is one part's tables, resolved.
type tables struct {
	part    *profile.Part
	paths   []*Path
	files   []*File
	objects []object
	shift   int64
}

type object struct {
	id   int32
	name string
}

func newNames(layers []string) *names {
	return &names{
		rootKind: traffic.Root(layers),
		paths:    map[pathKey]*Path{}, files: map[string]*File{}, objects: map[string]int32{},
		datasets: map[[2]int32]*Dataset{}, calls: map[callKey]*Call{}, maxCalls: maxCalls,
	}
}

func (n *names) resolve(part *profile.Part, shift int64) *tables {
	t := &tables{
		part: part, shift: shift,
		paths: make([]*Path, len(part.Paths)), files: make([]*File, len(part.Files)), objects: make([]object, len(part.Objects)),
	}
	for i, path := range part.Paths {
		var parent *Path
		if path.Parent != profile.NoPath {
			parent = t.paths[path.Parent]
		}
		p := n.path(parent, part.Functions[path.Function])
		t.paths[i], p.isData = p, p.isData || path.Data || part.Revision == 0 && p.looksLikeData()
	}
	for i, file := range part.Files {
		t.files[i] = n.file(file)
	}
	for i, name := range part.Objects {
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

func (n *names) mustFold(name string) bool {
	fold := len(n.calls) >= n.maxCalls && name != "" && name != profile.Folded
	n.folded = n.folded || fold
	return fold
}

func (n *names) file(described profile.File) *File {
	file := n.files[described.Name]
	switch {
	case file == nil && n.mustFold(described.Name):
		return n.file(profile.File{Name: profile.Folded})
	case file == nil:
		file = &File{File: described, id: int32(len(n.files)), software: isSoftware(described.Name)}
		n.files[file.Name] = file
	case file.Mount == "":
		file.File = described
	}
	return file
}

func (n *names) object(name string) object {
	id, seen := n.objects[name]
	if !seen {
		if n.mustFold(name) {
			return n.object(profile.Folded)
		}
		id = int32(len(n.objects))
		n.objects[name] = id
	}
	return object{id, name}
}

func (n *names) call(t *tables, row *profile.Row, outside bool) *Call {
	path, file, object := t.paths[row.Path], t.files[row.File], t.objects[row.Object]
	key := callKey{path.id, file.id, object.id, outside}
	if call := n.calls[key]; call != nil {
		return call
	}
	call := &Call{Path: path, File: file.Name, Object: object.name, Outside: outside, file: file}
	n.calls[key] = call
	file.meet(path)
	if object.name != "" {
		place := [2]int32{file.id, object.id}
		if n.datasets[place] == nil {
			n.datasets[place] = &Dataset{File: file.Name, Name: object.name}
		}
		call.dataset = n.datasets[place]
		call.dataset.meet(path)
	}
	return call
}
