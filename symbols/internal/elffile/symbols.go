package elffile

import (
	"debug/elf"
	"fmt"
	"iter"
	"sync"
)

const (
	symbolSize = 24
	// maxNameSize cuts names, so that a table without terminators stays cheap.
	maxNameSize = 4096
)

type table struct{ entries, names []byte }

// A Symbol is a view into a symbol table, valid until Release.
type Symbol struct {
	entry *[symbolSize]byte
	// tail starts with the name, whose end is only sought on demand.
	tail []byte
}

// Name may end in a version, such as "@@GLIBC_2.2.5", in the full table.
func (s Symbol) Name() []byte { return cString(s.tail[:min(len(s.tail), maxNameSize)]) }

// Head is the first three bytes of the name, as a cheap filter.
func (s Symbol) Head() (head [3]byte) {
	if len(s.tail) >= len(head) {
		head = [3]byte(s.tail)
	}
	return head
}

// IsDefined is false for an import, even one with a PLT stub's address.
func (s Symbol) IsDefined() bool { return elf.SectionIndex(le.Uint16(s.entry[6:])) != elf.SHN_UNDEF }

// IsFunction is true for defined code. An IFUNC is none: it names a resolver.
func (s Symbol) IsFunction() bool { return elf.ST_TYPE(s.entry[4]) == elf.STT_FUNC && s.IsDefined() }

// IsLocal is true for static and hidden symbols.
func (s Symbol) IsLocal() bool { return elf.ST_BIND(s.entry[4]) == elf.STB_LOCAL }

// Range is empty if the symbol has no size.
func (s Symbol) Range() Range {
	start := le.Uint64(s.entry[8:])
	return Range{start, start + le.Uint64(s.entry[16:])}
}

// Symbols yields the dynamic table and then the full one, so most names twice.
// LoadSymbols must have been called.
func (f *File) Symbols() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for _, t := range f.tables {
			for entries := t.entries; len(entries) >= symbolSize; entries = entries[symbolSize:] {
				name := uint64(le.Uint32(entries))
				if name != 0 && name < uint64(len(t.names)) &&
					!yield(Symbol{(*[symbolSize]byte)(entries), t.names[name:]}) {
					return
				}
			}
		}
	}
}

func (f *File) sectionOfType(kind elf.SectionType) (elf.Section64, bool) {
	for _, section := range f.sections {
		if section.Type == uint32(kind) && int(section.Link) < len(f.sections) {
			return section, true
		}
	}
	return elf.Section64{}, false
}

// IsStripped reports whether the full symbol table is missing.
func (f *File) IsStripped() bool {
	_, ok := f.sectionOfType(elf.SHT_SYMTAB)
	return !ok
}

// LoadSymbols reads the symbol tables into memory that Release gives back.
func (f *File) LoadSymbols() error {
	if _, ok := f.sectionOfType(elf.SHT_DYNSYM); !ok && f.tag(elf.DT_SYMTAB) != 0 {
		if err := f.loadFromDynamicSegment(); err != nil {
			return err
		}
	}
	for _, kind := range []elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
		if entries, ok := f.sectionOfType(kind); ok {
			if err := f.loadTable(entries, f.sections[entries.Link]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) loadFromDynamicSegment() error {
	count, err := f.countDynamicSymbols()
	if err != nil {
		return err
	}
	section := func(address, size uint64) elf.Section64 {
		segment, _ := f.loaded(address)
		return elf.Section64{Off: address - segment.Vaddr + segment.Off, Size: size}
	}
	return f.loadTable(section(f.tag(elf.DT_SYMTAB), count*symbolSize),
		section(f.tag(elf.DT_STRTAB), f.tag(elf.DT_STRSZ)))
}

func (f *File) loadTable(entries, names elf.Section64) (err error) {
	var t table
	if t.entries, err = f.borrow(entries); err != nil {
		return fmt.Errorf("symbol table: %w", err)
	}
	if t.names, err = f.borrow(names); err != nil {
		return fmt.Errorf("symbol names: %w", err)
	}
	f.tables = append(f.tables, t)
	return nil
}

// buffers saves faulting in fresh pages, which costs more than the read itself.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (f *File) borrow(section elf.Section64) ([]byte, error) {
	if err := f.check(section.Off, section.Size); err != nil || section.Size == 0 {
		return nil, err
	}
	buffer := buffers.Get().(*[]byte)
	f.buffers = append(f.buffers, buffer)
	if uint64(len(*buffer)) < section.Size {
		*buffer = make([]byte, max(section.Size, chunkSize))
	}
	data := (*buffer)[:section.Size]
	_, err := f.reader.ReadAt(data, int64(section.Off))
	return data, err
}

// Release ends the life of every Symbol.
func (f *File) Release() {
	for _, buffer := range f.buffers {
		buffers.Put(buffer)
	}
	f.buffers, f.tables = nil, nil
}
