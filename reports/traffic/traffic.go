// Package traffic is the one rule by which every report, the live view and the metrics count bytes.
//
// Several layers see the same bytes, so a file's bytes are those of its system calls. Where none were seen, they are
// those of the lowest layer that saw a transfer. In a collective call one rank moves the data of others, so what its
// system calls moved is shared out among the ranks by what each of them asked for.
package traffic

import (
	"math"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

// Traffic counts transfers and their bytes. Read and Written leave out the transfers of unknown size.
type Traffic struct {
	Reads, Writes               int64
	Read, Written               int64
	UnknownReads, UnknownWrites int64
}

// Add adds other to t.
func (t *Traffic) Add(other Traffic) {
	t.Reads += other.Reads
	t.Writes += other.Writes
	t.Read += other.Read
	t.Written += other.Written
	t.UnknownReads += other.UnknownReads
	t.UnknownWrites += other.UnknownWrites
}

// ReadKnown is false where Read must not be shown as 0.
func (t Traffic) ReadKnown() bool { return t.Read > 0 || t.UnknownReads == 0 }

// WrittenKnown is false where Written must not be shown as 0.
func (t Traffic) WrittenKnown() bool { return t.Written > 0 || t.UnknownWrites == 0 }

// Exact is false if Read or Written is only a lower bound.
func (t Traffic) Exact() bool { return t.UnknownReads == 0 && t.UnknownWrites == 0 }

// An Amount is what the rule needs of some rows.
type Amount struct{ Calls, Bytes, Asked, UnknownSizes int64 }

// AmountOf returns a row's amount. Old profiles have an MPI call's request in Bytes.
func AmountOf(row *profile.Row) Amount {
	return Amount{row.Calls, row.Bytes, max(row.Asked, row.Bytes), row.UnknownSizes}
}

// Add adds other to a.
func (a *Amount) Add(other Amount) {
	*a = Amount{a.Calls + other.Calls, a.Bytes + other.Bytes, a.Asked + other.Asked,
		a.UnknownSizes + other.UnknownSizes}
}

// A level is a layer's nearness to the disk. MPI-IO and stdio stand side by side.
type level uint8

const (
	uncounted level = iota
	adios2
	netCDF
	hdf5
	buffered
	system
)

var levels = map[string]level{
	profile.LayerNetCDF: netCDF, profile.LayerHDF5: hdf5, profile.LayerMPIIO: buffered, profile.LayerStdio: buffered,
	profile.LayerPOSIX: system, profile.LayerADIOS2: adios2,
}

type direction uint8

const (
	neither direction = iota
	reads
	writes
)

var directions = map[string]direction{profile.OpRead: reads, profile.OpWrite: writes}

// A Kind is what the rule needs to know of a call path.
type Kind struct {
	level     level
	direction direction
	// isCollective is true for a collective transfer, and carries for the system calls that carry one out.
	isCollective, carries bool
	// isStray is true for a positioned system call outside any I/O call. MPI carries out a collective transfer with
	// those in a thread of POSIX AIO, or while the program waits for a request.
	isStray bool
	// A mapped file is read and written unseen.
	maps bool

	// These are handed down to the calls inside. enclosing has a bit for the level of each transfer so far.
	seesSystem bool
	enclosing  uint8
	collective direction
	inLibrary  bool
}

// Root is the kind from which the outermost calls of a recording with these layers derive.
func Root(layers []string) Kind { return Kind{seesSystem: slices.Contains(layers, profile.LayerPOSIX)} }

// Inner is the kind of a call that is made inside one of kind k.
func (k Kind) Inner(function profile.Function) Kind {
	inner := Kind{seesSystem: k.seesSystem, enclosing: k.enclosing, collective: k.collective}
	inner.maps = function.Op == profile.OpMap
	level, direction := levels[function.Layer], directions[function.Op]
	inner.inLibrary = k.inLibrary || level != uncounted && function.Op != profile.OpWait
	if level == uncounted || direction == neither || k.enclosing&(1<<level) != 0 {
		return inner
	}
	inner.enclosing |= 1 << level
	// Only MPI-IO has drivers that reach storage without a system call on the file.
	if k.seesSystem && level != system && function.Layer != profile.LayerMPIIO {
		return inner
	}
	inner.level, inner.direction = level, direction
	inner.carries = level == system && k.collective == direction
	inner.isStray = level == system && !k.inLibrary && strings.HasPrefix(function.Name, "p")
	if function.Layer == profile.LayerMPIIO && function.Collective {
		inner.isCollective, inner.collective = true, direction
	}
	return inner
}

// Kinds returns the kind of each of a part's paths.
func Kinds(part *profile.Part) []Kind {
	kinds := make([]Kind, len(part.Paths))
	for i, path := range part.Paths {
		outer := Root(part.Layers)
		if path.Parent != profile.NoPath {
			outer = kinds[path.Parent]
		}
		kinds[i] = outer.Inner(part.Functions[path.Function])
	}
	return kinds
}

// IsCollective is true for a collective transfer of MPI-IO.
func (k Kind) IsCollective() bool { return k.isCollective }

// Settled is true if the calls count the same whatever else is done to their file. It must be told whether their
// process made collective transfers on that.
func (k Kind) Settled(hasCollectives bool) bool {
	return k.level == uncounted || k.level == system && !k.carries && (!k.isStray || !hasCollectives)
}

// A File learns from all the calls on one file how each of them counts. Its zero value has seen none.
type File struct{ flows [2]flow }

// A flow is the reading or the writing of a file.
type flow struct {
	// asked is what the collective calls asked for, and carried what the system calls inside them moved.
	asked, carried, stray int64
	askedUnknown          bool
	lowest                level
}

// See must be given every call on the file before the other methods are used.
func (f *File) See(kind Kind, amount Amount) {
	if kind.level == uncounted || amount.Calls == 0 {
		return
	}
	flow := &f.flows[kind.direction-reads]
	flow.lowest = max(flow.lowest, kind.level)
	switch {
	case kind.isCollective:
		flow.asked += amount.Asked
		flow.askedUnknown = flow.askedUnknown || amount.Asked == 0 && amount.UnknownSizes > 0
	case kind.carries:
		flow.carried += amount.Bytes
	case kind.isStray:
		flow.stray += amount.Bytes
	}
}

// CountAs makes the calls of a short interval count in the layer in which those of the whole run do.
func (f *File) CountAs(whole *File) {
	for i := range f.flows {
		f.flows[i].lowest = whole.flows[i].lowest
	}
}

// Moved is what some calls add to the file's traffic.
func (f *File) Moved(kind Kind, amount Amount) Traffic {
	switch {
	case kind.maps:
		return Traffic{UnknownReads: amount.UnknownSizes, UnknownWrites: amount.UnknownSizes}
	case kind.level == uncounted || kind.level < f.flows[kind.direction-reads].lowest:
		return Traffic{}
	case kind.direction == reads:
		return Traffic{Reads: amount.Calls, Read: amount.Bytes, UnknownReads: amount.UnknownSizes}
	}
	return Traffic{Writes: amount.Calls, Written: amount.Bytes, UnknownWrites: amount.UnknownSizes}
}

// Share is what some calls add to their rank's traffic. Over all ranks it adds up to Moved, but for rounding.
func (f *File) Share(kind Kind, amount Amount) Traffic {
	t := f.Moved(kind, amount)
	if !kind.isCollective && !kind.carries && !kind.isStray {
		return t
	}
	flow := &f.flows[kind.direction-reads]
	if flow.lowest != system || flow.asked <= 0 || flow.askedUnknown {
		return t
	}
	// System calls outside any I/O call count for the collective calls, up to what those lack of their request.
	var bytes int64
	switch lent := min(max(flow.asked-flow.carried, 0), flow.stray); {
	case kind.isCollective:
		bytes = part(amount.Asked, flow.carried+lent, flow.asked)
	case kind.isStray && lent == 0:
		return t
	case kind.isStray:
		bytes = part(amount.Bytes, flow.stray-lent, flow.stray)
	}
	if kind.direction == reads {
		t.Read = bytes
	} else {
		t.Written = bytes
	}
	return t
}

func part(bytes, share, whole int64) int64 {
	return int64(math.Round(float64(bytes) * (float64(share) / float64(whole))))
}

// Files returns what each of a part's files makes of the part's rows. A name that stands twice has one File.
func Files(part *profile.Part, kinds []Kind) []*File {
	files, byName := make([]*File, len(part.Files)), map[string]*File{}
	for i, file := range part.Files {
		if byName[file.Name] == nil {
			byName[file.Name] = &File{}
		}
		files[i] = byName[file.Name]
	}
	for i := range part.Processes {
		for row := range part.Processes[i].AllRows() {
			files[row.File].See(kinds[row.Path], AmountOf(row))
		}
	}
	return files
}
