package stacks

import (
	"debug/elf"
	"os"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"iotrace/loader/internal/adopt/running"
	"iotrace/symbols/catalog"
)

// mostTableBytes bounds what a file can make the tracer read.
const mostTableBytes = 64 << 20

// A library is what unwinding needs from a program or library, at the addresses where it was linked.
type library struct {
	segments  []elf.ProgHeader
	entries   frame.FrameDescriptionEntries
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
		isRead := s.Name == ".eh_frame" || s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_DYNSYM ||
			s.Type == elf.SHT_STRTAB
		return isRead && s.Size > mostTableBytes
	}) {
		return
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			l.segments = append(l.segments, segment.ProgHeader)
		}
	}
	if section := file.Section(".eh_frame"); section != nil {
		table, _ := section.Data() // Without the tables, unwinding ends at this file.
		entries, _ := frame.Parse(table, file.ByteOrder, 0, wordSize, section.Addr)
		l.entries = l.entries.Append(entries)
	}
	dynamic, _ := file.DynamicSymbols()
	full, _ := file.Symbols()
	for _, symbol := range slices.Concat(dynamic, full) {
		if at, isTraced := r.bySymbol[symbol.Name]; isTraced && symbol.Section != elf.SHN_UNDEF &&
			l.functions[symbol.Value] == nil {
			l.functions[symbol.Value] = &r.functions[at]
		}
	}
}

// linked turns an address in a mapping of the library into the one where it was linked.
func (l *library) linked(mapping running.Mapping, address uint64) uint64 {
	offset := address - mapping.Start + mapping.Offset
	for _, segment := range l.segments {
		if offset-segment.Off < segment.Filesz {
			return offset - segment.Off + segment.Vaddr
		}
	}
	return 0
}
