package stacks

import (
	"debug/elf"
	"os"
	"slices"

	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/unwind"
	"iotrace/symbols/catalog"
)

// A library is what unwinding needs from a program or library, at the addresses where it was linked.
type library struct {
	unwind.Tables
	functions map[uint64]*catalog.Function
}

type libraryKey struct {
	name        string
	inode, size uint64
}

// library gives an empty one for a file that cannot be read.
func (r *Reader) library(process *running.Process, mapping running.Mapping) *library {
	const mostLibraries = 256
	key := libraryKey{mapping.Name, mapping.Inode, mapping.End - mapping.Start}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.libraries[key] == nil {
		if len(r.libraries) >= mostLibraries {
			clear(r.libraries)
		}
		r.libraries[key] = &library{functions: map[uint64]*catalog.Function{}}
		if handle, _, err := process.OpenMapped(mapping); err == nil {
			defer handle.Close()
			r.libraries[key].read(handle, r)
		}
	}
	return r.libraries[key]
}

func (l *library) read(handle *os.File, r *Reader) {
	file, err := elf.NewFile(handle)
	if err != nil || slices.ContainsFunc(file.Sections, func(s *elf.Section) bool {
		isRead := s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_DYNSYM || s.Type == elf.SHT_STRTAB
		return isRead && s.Size > unwind.MostBytes
	}) {
		return
	}
	l.Tables = unwind.Read(file)
	dynamic, _ := file.DynamicSymbols()
	full, _ := file.Symbols()
	for _, symbol := range slices.Concat(dynamic, full) {
		if at, isTraced := r.bySymbol[symbol.Name]; isTraced && symbol.Section != elf.SHN_UNDEF &&
			l.functions[symbol.Value] == nil {
			l.functions[symbol.Value] = &r.functions[at]
		}
	}
}
