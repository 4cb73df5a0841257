package names

import (
	"fmt"
	"io"

	"iotrace/internal/linux"
	"iotrace/loader/internal/objects"
	"iotrace/loader/internal/records"
)

// A numbered object was used by its address or number, so that only its file knows its name.
type numbered struct {
	// name is a placeholder until the object is found.
	name         string
	found, tried bool
	// opened is the last opening that is known to have been of the same file.
	opened uint64
}

func (e *entry) isNumbered() bool { return e.form >= records.FormAddress }

func (e *entry) numbers() (first, second uint64) {
	both := records.Decode[[2]uint64]([]byte(e.text))
	return both[0], both[1]
}

// Want asks LookUp for the name of an object, if it or a group above it is numbered.
func (t *Table) Want(object uint64) {
	top, _ := t.climb(object)
	if name := t.entries[top]; name.isNumbered() && t.numbered[top] == nil {
		t.numbered[top] = t.placeholder(top)
	}
}

func (t *Table) placeholder(id uint64) *numbered {
	name := t.entries[id]
	first, second := name.numbers()
	return &numbered{name: map[uint32]string{
		records.FormAddress:  fmt.Sprintf("(object at %#x)", first),
		records.FormRegion:   fmt.Sprintf("(region %d at %#x)", second, first),
		records.FormVariable: fmt.Sprintf("(variable %d)", second),
	}[name.form]}
}

// IsNameless is true for an object that LookUp has not found.
func (t *Table) IsNameless(object uint64) bool {
	top, _ := t.climb(object)
	return t.numbered[top] != nil && !t.numbered[top].found
}

// A Location says where a file is, when another last took that place, and when a file of that name was last opened.
type Location struct {
	Name           string
	Remade, Opened uint64
}

// LookUp reads the wanted names from their files. It tries each once, and in the end once more, when the
// files have been closed.
func (t *Table) LookUp(final bool, locate func(file uint64) Location) {
	byFile := map[string][]uint64{}
	for id, object := range t.numbered {
		switch file := locate(t.entries[id].parent); {
		case file.Remade <= t.entries[id].time:
			if object.opened = file.Opened; !object.found && (final || !object.tried) {
				object.tried, byFile[file.Name] = true, append(byFile[file.Name], id)
			}
		case file.Opened != object.opened:
			// The number may have stood for another object in each of the files.
			t.numbered[id] = t.placeholder(id)
		}
	}
	for name, ids := range byFile {
		if file, _, err := linux.OpenRegular(name); err == nil {
			t.lookUpIn(file, ids)
			_ = file.Close() // It was only read.
		}
	}
}

func (t *Table) lookUpIn(file io.ReaderAt, ids []uint64) {
	variables, hdf5 := objects.Variables(file), objects.OpenHDF5(file)
	addresses, wanted := map[uint64]uint64{}, map[uint64]bool{}
	for _, id := range ids {
		name := t.entries[id]
		switch first, second := name.numbers(); {
		case name.form == records.FormVariable:
			if second < uint64(len(variables)) {
				t.numbered[id].name, t.numbered[id].found = variables[second], true
			}
		case hdf5 != nil:
			if name.form == records.FormRegion {
				first = hdf5.Region(first, second)
			}
			addresses[id], wanted[first] = first, true
		}
	}
	if len(wanted) == 0 {
		return
	}
	paths := hdf5.Paths(wanted)
	for id, address := range addresses {
		if path, found := paths[address]; found {
			t.numbered[id].name, t.numbered[id].found = path, true
		}
	}
}
