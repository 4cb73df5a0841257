package digest

import (
	"cmp"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

// A Path is a function called inside Parent, summed over files and objects.
// It has no calls of its own if only calls inside it finished.
type Path struct {
	profile.Function
	// Parent is nil for an outermost call.
	Parent   *Path
	Children []*Path
	Counters
	Spread Spread
	// InnerOverhead estimates how much of Time is the tracing of the calls inside.
	InnerOverhead int64

	// id counts the paths as they are met, and order is the place in Digest.Paths.
	id, order int32
	kind      traffic.Kind
	isIO      bool
	// inIO and inLayer say that an I/O call, or a call of this layer, encloses this one.
	inIO, inLayer bool
	independent   bool
	// isData is true if the bytes count for the dataset, as in profile.Path.
	isData bool
	// These belong to the rank that is being added. unsettled indexes the builder's list.
	unsettled int
	rankTime  int64
	rankSeen  bool
}

// A Call is the sum over ranks of the rows with one path, file and object.
type Call struct {
	Path *Path
	// File and Object are empty where there is none.
	File, Object string
	// The pointers come first, so that the collector and the findings need not read far.
	file     *File
	dataset  *Dataset
	arrivals *arrivals
	Spread   Spread
	Counters
	// Outside is true for the calls of processes that are no ranks. They have no Spread, and Path leaves them out.
	Outside bool

	// inFile and inDataset say that a call on the same file, or dataset, encloses this one and has its time.
	inFile, inDataset bool
	// share is one more than the index of the current rank's share, or 0.
	share int32
	// forRanks is the part of SelfTime that went to other ranks.
	forRanks int64
}

// Files is the number of files that the call stands for, which is 1 unless names were folded.
func (c *Call) Files() int64 {
	if IsFolded(c.File) {
		return cmp.Or(c.file.FoldedFiles, c.Calls)
	}
	return 1
}

// Names lists the functions from the outermost to this one.
func (p *Path) Names() []string {
	if p == nil {
		return nil
	}
	return append(p.Parent.Names(), p.Name)
}

// String joins the labels, as in "H5Dwrite > MPI_File_write_at".
func (p *Path) String() string {
	if p.Parent == nil {
		return p.Label()
	}
	return p.Parent.String() + " > " + p.Label()
}

// Label is the name that a reader knows the call by. h5py closes everything through H5Idec_ref, which reads as
// H5Fclose or H5Dclose here.
func (p *Path) Label() string {
	if p.Layer == profile.LayerHDF5 && p.Op == profile.OpClose && !strings.HasPrefix(p.Name, p.Family) {
		return p.Family
	}
	return p.Name
}

// Ancestor returns the nearest enclosing call that matches, or nil.
func (p *Path) Ancestor(matches func(*Path) bool) *Path {
	for outer := p.Parent; outer != nil; outer = outer.Parent {
		if matches(outer) {
			return outer
		}
	}
	return nil
}

// Within reports whether a call of this family encloses p.
func (p *Path) Within(family string) bool {
	return p.Ancestor(func(outer *Path) bool { return outer.Family == family }) != nil
}

// IsIO is true for every layer but communication and regions.
func (p *Path) IsIO() bool { return p.isIO }

// OutermostIO is true for an I/O call that no other I/O call encloses.
func (p *Path) OutermostIO() bool { return p.IsIO() && !p.inIO }

// OutermostOfLayer is true if no call of p's own layer encloses it.
func (p *Path) OutermostOfLayer() bool { return !p.inLayer }

// IsTransfer is true for reads and writes.
func (p *Path) IsTransfer() bool { return p.Op == profile.OpRead || p.Op == profile.OpWrite }

func newPath(parent *Path, function profile.Function, id int, outer traffic.Kind) *Path {
	path := &Path{Function: function, Parent: parent, id: int32(id), kind: outer.Inner(function)}
	path.isIO = slices.Contains(profile.IOLayers[:], function.Layer)
	path.inIO = path.Ancestor((*Path).IsIO) != nil
	path.inLayer = path.Ancestor(func(outer *Path) bool { return outer.Layer == path.Layer }) != nil
	path.independent = path.IsIndependent()
	return path
}

// prune drops the paths without calls in or below them, sorts the others, and
// works out their overhead.
func prune(siblings []*Path) []*Path {
	for _, path := range siblings {
		path.Children = prune(path.Children)
		for _, child := range path.Children {
			path.InnerOverhead += child.InnerOverhead + child.Overhead
		}
	}
	siblings = slices.DeleteFunc(siblings, func(path *Path) bool { return path.Calls == 0 && len(path.Children) == 0 })
	slices.SortFunc(siblings, func(a, b *Path) int {
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Family, b.Family))
	})
	return siblings
}

// Weight is Time, or that of the calls inside where this one did not finish.
func (p *Path) Weight() int64 {
	var inside int64
	for _, child := range p.Children {
		inside += child.Weight()
	}
	return max(p.Time, inside)
}

func (d *Digest) listPaths(siblings []*Path) {
	for _, path := range siblings {
		path.order = int32(len(d.Paths))
		d.Paths = append(d.Paths, path)
		d.listPaths(path.Children)
	}
}

func compareCalls(a, b *Call) int {
	if a.Time != b.Time {
		return cmp.Compare(b.Time, a.Time)
	}
	return cmp.Or(cmp.Compare(a.Path.order, b.Path.order), cmp.Compare(a.File, b.File), cmp.Compare(a.Object, b.Object),
		cmp.Compare(a.Path.Name, b.Path.Name))
}

// Distorted is true if tracing the calls inside takes a tenth of the time or more.
func (p *Path) Distorted() bool { return p.Time > 0 && p.InnerOverhead*10 >= p.Time }
