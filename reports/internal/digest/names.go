package digest

import "iotrace/aggregate/profile"

// maxCalls bounds memory. Once there are so many Calls, the new file and object
// names of later parts count as profile.Folded.
const maxCalls = 400_000

type pathKey struct {
	parent   *Path
	function profile.Function
}

type callKey struct{ path, file, object int32 }

// names gives each distinct name of all parts one identity.
type names struct {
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
	paths   []*Path
	files   []*File
	objects []object
	shift   int64
}

type object struct {
	id   int32
	name string
}

func newNames() names {
	return names{
		paths: map[pathKey]*Path{}, files: map[string]*File{}, objects: map[string]int32{},
		datasets: map[[2]int32]*Dataset{}, calls: map[callKey]*Call{}, maxCalls: maxCalls,
	}
}

func (n *names) resolve(part *profile.Part) *tables {
	t := &tables{paths: make([]*Path, len(part.Paths)), files: make([]*File, len(part.Files)), objects: make([]object, len(part.Objects))}
	for i, path := range part.Paths {
		var parent *Path
		if path.Parent != profile.NoPath {
			parent = t.paths[path.Parent]
		}
		t.paths[i] = n.path(parent, part.Functions[path.Function])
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
		path = newPath(parent, function, len(n.paths))
		n.paths[key] = path
		if parent == nil {
			n.roots = append(n.roots, path)
		} else {
			parent.Children = append(parent.Children, path)
		}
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
		file = &File{File: described, id: int32(len(n.files))}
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

func (n *names) call(t *tables, row *profile.Row) *Call {
	path, file, object := t.paths[row.Path], t.files[row.File], t.objects[row.Object]
	key := callKey{path.id, file.id, object.id}
	if call := n.calls[key]; call != nil {
		return call
	}
	call := &Call{Path: path, File: file.Name, Object: object.name}
	n.calls[key] = call
	if file.Name != "" {
		call.file = file
	}
	if object.name != "" {
		place := [2]int32{file.id, object.id}
		if n.datasets[place] == nil {
			n.datasets[place] = &Dataset{File: file.Name, Name: object.name}
		}
		call.dataset = n.datasets[place]
	}
	return call
}
