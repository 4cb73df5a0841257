package handles

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/loader/internal/adopt/running"
	"iotrace/symbols/catalog"
)

// A Handle is one that is open.
type Handle struct {
	Table catalog.Handles
	Value uint64
	// File is absolute. Object is a full HDF5 path, or empty.
	File, Object string
	References   uint32
	// address is that of the library's own record, where Value is not.
	address uint64
}

// An HDF5 identifier has its kind in the top byte, and a serial number below.
const kindShift, kindFile, kindGroup, kindDataset = 56, 1, 2, 5

// IsDataset is true for an HDF5 dataset.
func (h Handle) IsDataset() bool {
	return h.Table == catalog.HandlesHDF5 && h.Value>>kindShift == kindDataset
}

// IsAmong is true if one of the values is the handle, or points to what it stands for.
func (h Handle) IsAmong(values []uint64) bool {
	return slices.Contains(values, h.Value) || h.address != 0 && slices.Contains(values, h.address)
}

// isHDF5Entry looks for an identifier, its count of references, and the part of those that the program holds.
func isHDF5Entry(id, counts uint64) bool {
	const mostReferences = 1 << 16
	kind, all, program := id>>kindShift, uint32(counts), uint32(counts>>32)
	return (kind == kindFile || kind == kindGroup || kind == kindDataset) && id<<8>>48 == 0 && program > 0 &&
		program <= all && all < mostReferences
}

// Resolve returns the handles that the places hold now.
func Resolve(process *running.Process, places []Place) (found []Handle) {
	if len(places) == 0 {
		return nil
	}
	r := resolver{process, process.Descriptor(unix.AT_FDCWD), map[string][]string{}}
	for _, name := range process.OpenFiles() {
		r.byBase[filepath.Base(name)] = append(r.byBase[filepath.Base(name)], name)
	}
	for _, place := range places {
		resolve := r.mpiFile
		if place.table == catalog.HandlesHDF5 {
			resolve = r.hdf5Entry
		}
		if handle := resolve(place.address); handle.File != "" {
			found = append(found, handle)
		}
	}
	return found
}

type resolver struct {
	*running.Process
	folder string
	byBase map[string][]string
}

// openFile returns the open file that a string names. Its folder may be a link, or relative to one that was left.
func (r resolver) openFile(address uint64) string {
	name := r.String(address)
	if prefix, rest, found := strings.Cut(name, ":"); found && !strings.Contains(prefix, "/") &&
		r.byBase[filepath.Base(name)] == nil {
		name = rest // ROMIO takes a driver's name there.
	}
	candidates := r.byBase[filepath.Base(name)]
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.folder, name)
	}
	for _, candidate := range candidates {
		if len(candidates) == 1 || candidate == filepath.Clean(name) {
			return candidate
		}
	}
	return ""
}

// mpiFile looks for the name among the first fields, whose order depends on the version.
func (r resolver) mpiFile(address uint64) Handle {
	const fields = 24
	for _, field := range r.Words(address, fields) {
		if file := r.openFile(field); file != "" {
			return Handle{Table: catalog.HandlesMPIFile, Value: address, File: file, References: 1}
		}
	}
	return Handle{}
}

func (r resolver) hdf5Entry(address uint64) Handle {
	entry := r.Words(address, 3)
	if !isHDF5Entry(entry[0], entry[1]) {
		return Handle{}
	}
	handle := Handle{Table: catalog.HandlesHDF5, Value: entry[0], References: uint32(entry[1] >> 32)}
	// Since 1.12 the entry points to a connector's wrapper, which begins with the object.
	for _, object := range []uint64{entry[2], r.Word(entry[2])} {
		if handle.File, handle.Object = r.hdf5Object(entry[0]>>kindShift, object); handle.File != "" {
			handle.address = object
			break
		}
	}
	return handle
}

// hdf5Object reads an H5F_t, which begins with its names, or the H5O_loc_t and H5G_name_t of a dataset or group.
func (r resolver) hdf5Object(kind, address uint64) (file, object string) {
	const fileField, pathField = 0, 3
	fields := r.Words(address, pathField+2)
	switch kind {
	case kindFile:
		return cmp.Or(r.openFile(fields[1]), r.openFile(fields[0])), ""
	case kindGroup:
		fields = fields[1:]
	}
	file, _ = r.hdf5Object(kindFile, fields[fileField])
	if object = r.String(r.Word(fields[pathField])); !strings.HasPrefix(object, "/") {
		object = ""
	}
	return file, object
}

// HasObject is true for the handles of datasets and groups, even those without a name.
func (h Handle) HasObject() bool {
	return h.Table == catalog.HandlesHDF5 && h.Value>>kindShift != kindFile
}
