// Package catalog is the table of traced functions and system calls.
package catalog

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"iotrace/aggregate/profile"
)

// DefaultLayers are traced unless others are asked for.
func DefaultLayers() []string {
	return []string{profile.LayerHDF5, profile.LayerNetCDF, profile.LayerADIOS2, profile.LayerMPIIO, profile.LayerPOSIX}
}

// Layers lists all that can be asked for. The last two add MPI's polling calls and light calls.
func Layers() []string {
	return append(DefaultLayers(), profile.LayerMPI, profile.LayerStdio, pollLayer, lightLayer)
}

const (
	pollLayer  = "mpi-poll"
	lightLayer = "mpi-light"
)

var allRows = sync.OnceValue(func() []Function {
	return slices.Concat(hdf5Rows(), netcdfRows(), adios2Rows(),
		mpiioRows(), mpiRows(), groupRows(), posixRows(), queueRows(), stdioRows())
})

// Select returns the rows to probe for the given layers. Rows that are needed
// only to keep track of handles and processes come back with FlagSilent.
func Select(layers []string) ([]Function, error) {
	for _, layer := range layers {
		if !slices.Contains(Layers(), layer) {
			return nil, fmt.Errorf("unknown layer %q: choose from %s", layer, strings.Join(Layers(), ","))
		}
	}
	asked := func(layer string) bool {
		return slices.Contains(layers, layer) ||
			layer == profile.LayerMPI && (slices.Contains(layers, pollLayer) || slices.Contains(layers, lightLayer))
	}
	selected := make([]Function, 0, len(allRows()))
	for _, row := range allRows() {
		switch {
		case asked(row.Layer) && (row.OptIn == "" || asked(row.OptIn)):
		case strings.HasPrefix(row.Name, "MPI_Comm_spawn"): // It tells of ranks that may go unseen.
		case asked(row.Layer) && row.Effect != EffectNone, row.alwaysNeeded(),
			asked(profile.LayerMPIIO) && row.isPlainTransfer():
			row.Flags |= FlagSilent
		case asked(profile.LayerMPI) && row.mayCommunicate():
			// It is followed only so that the messages inside it do not count as the program's.
			row = Function{
				Name: row.Name, Family: row.Family, Layer: row.Layer, Symbols: row.Symbols, Op: "other",
				Flags: FlagSilent, Size: SizeBelow,
			}
		default:
			continue
		}
		row.Flags |= opFlags[row.Op] | layerFlags[row.Layer]
		selected = append(selected, row)
	}
	return selected, nil
}

// Frequent returns the rows that programs call in their inner loops. The in-process engine is compiled once more for
// each, and so is quicker on them and on all rows that are described alike. The system calls come last.
func Frequent() []Function {
	names := strings.Fields(`H5Dwrite H5Dread H5S_has_extent H5Sselect_hyperslab H5CX_set_mpio_global_no_coll_cause
		H5Gcreate2 H5Gclose H5Acreate2 H5Awrite H5Aclose nc_put_vara nc_get_vara
		MPI_File_write MPI_File_read MPI_File_write_at MPI_File_read_at MPI_File_seek
		MPI_Send MPI_Recv MPI_Isend MPI_Irecv MPI_Wait MPI_Waitall
		fwrite fread fputc fprintf ostream::operator<< _gfortran_transfer_real_write
		write read pwrite64 pread64 lseek openat close newfstatat unlink`)
	all, _ := Select(Layers()) // These are known.
	rows := slices.DeleteFunc(all, func(row Function) bool { return !slices.Contains(names, row.Name) })
	slices.SortStableFunc(rows, func(a, b Function) int {
		return cmp.Compare(a.Flags&FlagSyscall, b.Flags&FlagSyscall)
	})
	return rows
}

// Region returns the row for one of the program's own functions.
func Region(name string) Function {
	return Function{
		Name: name, Family: name, Layer: profile.LayerRegion, Op: "other", Flags: FlagRegion, Size: SizeBelow,
	}
}

// Catch returns the row that ends the calls that a C++ exception has left.
func Catch() Function {
	const name = "__cxa_begin_catch"
	return Function{Name: name, Symbols: []string{name}, Flags: FlagSilent | FlagEntryOnly, Effect: EffectUnwound}
}

// BySymbol gives, for each symbol, the index of the first of the functions that has it.
func BySymbol(functions []Function) map[string]int {
	indexes := map[string]int{}
	for i := range slices.Backward(functions) {
		for _, symbol := range functions[i].Symbols {
			indexes[symbol] = i
		}
	}
	return indexes
}

func (f Function) alwaysNeeded() bool {
	return slices.Contains([]Effect{EffectInit, EffectFinalize, EffectMap, EffectWaitChild, EffectGroupChild}, f.Effect)
}

// mayCommunicate is true for the functions of the I/O libraries that are built on MPI.
func (f Function) mayCommunicate() bool {
	return !slices.Contains([]string{profile.LayerMPI, profile.LayerPOSIX, profile.LayerStdio}, f.Layer) &&
		f.Symbols != nil && f.OptIn == "" && f.Flags&(FlagSilent|FlagEntryOnly) == 0
}

// isPlainTransfer is true for the system calls that tell what an MPI-IO call has moved.
func (f Function) isPlainTransfer() bool {
	return f.Layer == profile.LayerPOSIX && f.Size == SizeResult && f.Args.Other == 0
}

var (
	opFlags = map[string]Flags{
		profile.OpRead: FlagReads, profile.OpWrite: FlagWrites,
		profile.OpTruncate: FlagTruncates, profile.OpReceive: FlagReceives,
	}
	layerFlags = map[string]Flags{profile.LayerMPI: FlagCommunicates, profile.LayerPOSIX: FlagSyscall}
)

// A table collects the rows of one library, which share their base.
type table struct {
	base Function
	rows []Function
}

// add appends a row for each of the space-separated names, which all belong to
// row.Family or else to the family of the first.
func (t *table) add(names string, row Function) {
	for name := range strings.FieldsSeq(names) {
		if row.Family == "" {
			row.Family = name
		}
		t.rows = append(t.rows, t.complete(name, row))
	}
}

// addInline is add for the functions that only the in-process engine traces.
func (t *table) addInline(names string, row Function) {
	first := len(t.rows)
	t.add(names, row)
	for i := range t.rows[first:] {
		added := &t.rows[first+i]
		added.Symbols, added.InlineSymbols = nil, added.Symbols
	}
}

// each is add for names that are different operations.
func (t *table) each(names string, row Function) {
	for name := range strings.FieldsSeq(names) {
		t.add(name, row)
	}
}

// variant appends a copy of the row at the given distance from the end, in another family.
func (t *table) variant(back int, family string) {
	row := t.rows[len(t.rows)-back]
	row.Family, row.Symbols, row.Numbers = family, nil, nil
	t.rows = append(t.rows, row)
}

func (t *table) complete(name string, row Function) Function {
	row.Name, row.Layer = name, t.base.Layer
	if row.Numbers == nil {
		row.Symbols = []string{name}
	}
	if strings.HasPrefix(name, "MPI_") {
		// The profiling name is the one that every language binding and wrapper reaches.
		row.Symbols = []string{"P" + name}
	}
	if row.Op == "" {
		row.Op = "other"
	}
	if row.Handles == HandlesNone {
		row.Handles = t.base.Handles
	}
	if row.Result == ResultNone {
		row.Result = t.base.Result
	}
	if row.Size == SizeNone {
		row.Size = t.base.Size
	}
	return row
}

// shifted moves every position after the given one.
func (a Args) shifted(after, by uint8) Args {
	for _, position := range []*uint8{
		&a.Handle, &a.Other, &a.Name, &a.Out, &a.Buffer, &a.Count, &a.Type, &a.AltCount, &a.AltType,
		&a.Offset, &a.Peer, &a.Tag, &a.Source, &a.Status, &a.Key, &a.Color, &a.List,
	} {
		if *position > after {
			*position += by
		}
	}
	return a
}

// pairs yields its arguments two at a time. Unlike a map, it keeps their order.
func pairs(list ...string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for pair := range slices.Chunk(list, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}
