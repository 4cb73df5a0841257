package ledger

import (
	"hash/maphash"
	"path"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// tables only grow, because events on disk already refer to their entries.
type tables struct {
	functions       []profile.Function
	functionNumbers []uint16
	functionIndex   map[uint16]int32
	paths           []profile.Path
	pathFacts       []pathFacts
	pathIndex       map[profile.Path]int32
	pathByID        map[uint64]int32
	files           []file
	fileByID        map[uint64]int32
	// firstByName holds the first file with each name, and laterFiles those that took it after a rename.
	firstByName map[string]int32
	laterFiles  map[laterFile]int32
	// changes holds those of the files that have datasets or variables.
	changes    map[int32]change
	objects    []uint64
	objectByID map[uint64]int32
	// folded holds the hashes of the files' names that were past the limit, and foldedObjects counts such objects.
	folded         map[uint64]struct{}
	foldedObjects  int
	isFoldedObject map[int32]bool
	// spareNames raises the limit while the busiest files and objects are named.
	spareNames int
}

// pathFacts are what the calls around a call say of it.
type pathFacts struct {
	// These are true if such a call encloses it.
	inIO, inMPI, inNetCDF, inData bool
	isIO                          bool
	hasInner                      bool
	// wasUnwatched is true if some probes were off during one of its calls.
	wasUnwatched bool
}

type laterFile struct {
	first      int32
	generation uint32
}

type file struct {
	names.FileUse
	history
	// first is the first entry with this name.
	first, foldedFiles            int32
	runtime, mapsData, isParallel bool
}

func newTables() tables {
	return tables{
		functionIndex: map[uint16]int32{}, pathIndex: map[profile.Path]int32{}, pathByID: map[uint64]int32{},
		files: []file{{}}, fileByID: map[uint64]int32{}, firstByName: map[string]int32{"": 0},
		laterFiles: map[laterFile]int32{}, folded: map[uint64]struct{}{}, isFoldedObject: map[int32]bool{},
		objects: []uint64{records.NameNone}, objectByID: map[uint64]int32{records.NameNone: 0},
	}
}

// intern returns the index of key, and calls add if it is new.
func intern[K comparable](index map[K]int32, key K, add func() int32) int32 {
	at, ok := index[key]
	if !ok {
		at = add()
		index[key] = at
	}
	return at
}

func push[T any](list *[]T, value T) int32 {
	*list = append(*list, value)
	return int32(len(*list) - 1)
}

func (l *Ledger) function(number uint16) int32 {
	return intern(l.functionIndex, number, func() int32 {
		push(&l.functionNumbers, number)
		return push(&l.functions, describe(&l.info.Functions[number]))
	})
}

func describe(row *catalog.Function) profile.Function {
	return profile.Function{
		Name:       row.Name,
		Family:     row.Family,
		Layer:      row.Layer,
		Op:         row.Op,
		Collective: row.Flags&catalog.FlagCollective != 0,
	}
}

// called is the catalog row of the innermost call of a path.
func (l *Ledger) called(path int32) *catalog.Function {
	return &l.info.Functions[l.functionNumbers[l.paths[path].Function]]
}

func (l *Ledger) pathOf(functions []uint16) int32 {
	at := int32(profile.NoPath)
	for _, number := range functions {
		step := profile.Path{Parent: at, Function: l.function(number)}
		at = intern(l.pathIndex, step, func() int32 { return l.addPath(step, &l.info.Functions[number]) })
	}
	return at
}

func (l *Ledger) addPath(step profile.Path, called *catalog.Function) int32 {
	facts := pathFacts{isIO: called.Flags&(catalog.FlagCommunicates|catalog.FlagRegion) == 0}
	step.Data = called.Flags&catalog.FlagData != 0
	if step.Parent != profile.NoPath {
		outer, outerCall := &l.pathFacts[step.Parent], l.called(step.Parent)
		outer.hasInner = true
		facts.inIO, facts.inData = outer.inIO || outer.isIO, outer.inData || l.paths[step.Parent].Data
		facts.inMPI = outer.inMPI || outerCall.Flags&catalog.FlagCommunicates != 0
		facts.inNetCDF = outer.inNetCDF || outerCall.Layer == profile.LayerNetCDF
		// While HDF5 flushes a whole file, the transfers below are told whose cache they write.
		step.Data = step.Data ||
			isTransfer(called) && (outerCall.Family == "H5Fflush" || outerCall.Family == "H5Fclose")
	}
	step.Data = step.Data && !facts.inData
	push(&l.pathFacts, facts)
	return push(&l.paths, step)
}

func (l *Ledger) path(id uint64) int32 {
	return intern(l.pathByID, id, func() int32 {
		found, ok := l.source.Path(id)
		if !ok || found.Length == 0 {
			// Function 0 stands for the paths past the limit.
			l.names.Missing++
			return l.pathOf([]uint16{0})
		}
		return l.pathOf(found.Functions[:found.Length])
	})
}

// nameLimit bounds the tables of files and of objects, which take most of the tracer's memory in a large job.
func (l *Ledger) nameLimit() int {
	const rowsPerName = 8
	return int(max(l.options.MaxRows, records.MaxRows))/rowsPerName + l.spareNames
}

var seed = maphash.MakeSeed()

func (l *Ledger) file(id uint64) int32 {
	return intern(l.fileByID, id, func() int32 {
		use := l.names.Use(id)
		if _, known := l.firstByName[use.Name]; known || len(l.files) < l.nameLimit() || !path.IsAbs(use.Name) {
			return l.fileOf(use)
		}
		// The runtime's files stay apart, so that they stay hidden.
		if names.IsRuntimeFile(use.Name) {
			return l.fileOf(use)
		}
		at := l.fileOf(names.FileUse{Name: l.foldedName(use.Name)})
		before := len(l.folded)
		l.folded[maphash.String(seed, use.Name)] = struct{}{}
		l.files[at].foldedFiles += int32(len(l.folded) - before)
		return at
	})
}

// foldedName stands for the rest of a file's folder or, once there are too many folders, of a folder further up.
func (l *Ledger) foldedName(name string) string {
	const folders = 1 << 12
	for {
		name = path.Dir(name)
		folded := path.Join(name, profile.Folded)
		if _, known := l.firstByName[folded]; known || name == "/" || len(l.files) < l.nameLimit()*5/4+folders {
			return folded
		}
	}
}

func (l *Ledger) fileOf(use names.FileUse) int32 {
	add := func(first int32) int32 {
		return push(&l.files, file{
			FileUse: use, first: first, runtime: names.IsRuntimeFile(use.Name), mapsData: !names.MapsNoData(use.Name),
		})
	}
	at := intern(l.firstByName, use.Name, func() int32 { return add(int32(len(l.files))) })
	if first := at; l.files[first].Generation != use.Generation {
		at = intern(l.laterFiles, laterFile{first, use.Generation}, func() int32 { return add(first) })
	}
	l.files[at].First = min(l.files[at].First, use.First)
	return at
}

func (l *Ledger) object(id uint64) int32 {
	return intern(l.objectByID, id, func() int32 {
		if len(l.objects) < l.nameLimit() || id < records.NameFirst {
			return push(&l.objects, id)
		}
		l.foldedObjects++
		// All that lies below one top group stands together.
		top, _, isBelow := strings.Cut(strings.TrimPrefix(l.names.Object(id), "/"), "/")
		if !isBelow || len(l.objects) > l.nameLimit()*3/2 {
			top = ""
		}
		folded, note := names.Note(records.FormObject, path.Join("/", top, profile.Folded))
		return intern(l.objectByID, folded, func() int32 {
			l.names.Add(note)
			l.isFoldedObject[int32(len(l.objects))] = true
			return push(&l.objects, folded)
		})
	})
}

// hides is true for the low-level calls on files that are not the program's.
func (l *Ledger) hides(path, file int32) bool {
	called := l.called(path)
	if l.options.AllFiles || !isPlain(called) {
		return false
	}
	maps := called.Op == profile.OpMap || called.Family == profile.FamilyPageFault
	return l.files[file].runtime || maps && !l.files[file].mapsData
}

func (l *Ledger) list(p *process) int32 {
	if p.index < 0 {
		p.index = push(&l.listed, p)
	}
	return p.index
}
