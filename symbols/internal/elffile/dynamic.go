package elffile

import (
	"debug/elf"
	"errors"
)

const maxPathSize = 16 << 10

func (f *File) readDynamic() error {
	const entrySize, maxSize = 16, 64 << 10
	segment, _ := f.segment(elf.PT_DYNAMIC)
	if segment.Filesz == 0 {
		return nil
	}
	raw, err := f.read(segment.Off, min(segment.Filesz, maxSize))
	for ; len(raw) >= entrySize && le.Uint64(raw) != uint64(elf.DT_NULL); raw = raw[entrySize:] {
		f.dynamic = append(f.dynamic, elf.Dyn64{Tag: int64(le.Uint64(raw)), Val: le.Uint64(raw[8:])})
	}
	return err
}

func (f *File) tag(tag elf.DynTag) uint64 {
	for _, entry := range f.dynamic {
		if entry.Tag == int64(tag) {
			return entry.Val
		}
	}
	return 0
}

// Strings returns the values of a dynamic tag such as DT_NEEDED.
func (f *File) Strings(tag elf.DynTag) []string {
	var values []string
	for _, entry := range f.dynamic {
		if entry.Tag != int64(tag) {
			continue
		}
		size := uint64(maxPathSize)
		if tag == elf.DT_NEEDED {
			size = 1024
		}
		if raw, err := f.Read(f.tag(elf.DT_STRTAB)+entry.Val, size); err == nil {
			values = append(values, string(cString(raw)))
		}
	}
	return values
}

// Interpreter is the path of the program's dynamic loader, or empty.
func (f *File) Interpreter() string {
	segment, _ := f.segment(elf.PT_INTERP)
	raw, _ := f.read(segment.Off, min(segment.Filesz, maxPathSize))
	return string(cString(raw))
}

// IsProgram tells an executable from a library. Libraries such as libc can be
// run too, but they have a soname.
func (f *File) IsProgram() bool {
	_, interpreted := f.segment(elf.PT_INTERP)
	return f.kind == elf.ET_EXEC || f.tag(elf.DT_FLAGS_1)&uint64(elf.DF_1_PIE) != 0 ||
		interpreted && f.tag(elf.DT_SONAME) == 0
}

// IsStatic reports whether the file is a program that needs no library.
func (f *File) IsStatic() bool { return f.IsProgram() && f.tag(elf.DT_NEEDED) == 0 }

var errHashTable = errors.New("the symbol hash table is damaged")

// countDynamicSymbols is for files without section headers, where only the
// hash table tells the symbol table's length.
func (f *File) countDynamicSymbols() (uint64, error) {
	if address := f.tag(elf.DT_HASH); address != 0 {
		header, _ := f.Read(address, 8)
		if len(header) < 8 {
			return 0, errHashTable
		}
		return uint64(le.Uint32(header[4:])), nil
	}
	header, _ := f.Read(f.tag(elf.DT_GNU_HASH), 16)
	if len(header) < 16 {
		return 0, errHashTable
	}
	bucketsSize, firstHashed := 4*uint64(le.Uint32(header)), uint64(le.Uint32(header[4:]))
	bucketsAddress := f.tag(elf.DT_GNU_HASH) + 16 + 8*uint64(le.Uint32(header[8:]))
	buckets, _ := f.Read(bucketsAddress, bucketsSize)
	var last uint64
	for ; len(buckets) >= 4; buckets = buckets[4:] {
		last = max(last, uint64(le.Uint32(buckets)))
	}
	if last < firstHashed {
		return f.countUnhashed(firstHashed), nil
	}
	chain, _ := f.Read(bucketsAddress+bucketsSize+4*(last-firstHashed), 64<<10)
	for ; len(chain) >= 4; chain = chain[4:] {
		last++
		if chain[0]&1 != 0 {
			return last, nil
		}
	}
	return 0, errHashTable
}

// countUnhashed serves a file that exports nothing. GNU ld then writes a hash
// table that omits the imports, but puts the names right after the symbols.
func (f *File) countUnhashed(atLeast uint64) uint64 {
	symbols, names := f.tag(elf.DT_SYMTAB), f.tag(elf.DT_STRTAB)
	if atLeast == 1 && names > symbols && (names-symbols)%symbolSize == 0 {
		return (names - symbols) / symbolSize
	}
	return atLeast
}
