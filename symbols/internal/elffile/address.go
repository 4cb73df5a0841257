package elffile

import (
	"debug/elf"
	"errors"
	"fmt"
	"sort"
)

// A Range is the virtual addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Contains reports whether the address is in the range.
func (r Range) Contains(address uint64) bool { return r.Start <= address && address < r.End }

func (f *File) segment(kind elf.ProgType) (elf.ProgHeader, bool) {
	for _, segment := range f.segments {
		if segment.Type == kind {
			return segment, true
		}
	}
	return elf.ProgHeader{}, false
}

// loaded finds the segment that fills an address from the file.
func (f *File) loaded(address uint64) (elf.ProgHeader, bool) {
	for _, segment := range f.segments {
		if segment.Type == elf.PT_LOAD && address >= segment.Vaddr && address-segment.Vaddr < segment.Filesz {
			return segment, true
		}
	}
	return elf.ProgHeader{}, false
}

// CodeOffset gives the file offset of an address, if that is executable.
func (f *File) CodeOffset(address uint64) (uint64, bool) {
	segment, ok := f.loaded(address)
	return address - segment.Vaddr + segment.Off, ok && segment.Flags&elf.PF_X != 0
}

// Read returns size bytes at an address, or fewer where its segment ends.
func (f *File) Read(address, size uint64) ([]byte, error) {
	segment, ok := f.loaded(address)
	if !ok {
		return nil, fmt.Errorf("address %#x is in no segment", address)
	}
	skip := address - segment.Vaddr
	return f.read(segment.Off+skip, min(size, segment.Filesz-skip))
}

// Initialized lists the file's part of each segment that has the flag.
func (f *File) Initialized(flag elf.ProgFlag) []Range {
	var ranges []Range
	for _, segment := range f.segments {
		if segment.Type == elf.PT_LOAD && segment.Flags&flag != 0 {
			ranges = append(ranges, Range{segment.Vaddr, segment.Vaddr + segment.Filesz})
		}
	}
	return ranges
}

// IsWritable reports whether an address is in writable memory, .bss included.
func (f *File) IsWritable(address uint64) bool {
	for _, segment := range f.segments {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W != 0 && address-segment.Vaddr < segment.Memsz {
			return true
		}
	}
	return false
}

// Pointer returns the address that an initialized pointer holds once the file
// is relocated, or 0. Some linkers leave that to the relocation alone.
func (f *File) Pointer(address uint64) uint64 {
	if stored, _ := f.Read(address, 8); len(stored) == 8 && le.Uint64(stored) != 0 {
		return le.Uint64(stored)
	}
	const entrySize = 24
	relocations, _ := f.Read(f.tag(elf.DT_RELA), f.tag(elf.DT_RELASZ))
	for ; len(relocations) >= entrySize; relocations = relocations[entrySize:] {
		if le.Uint64(relocations) != address {
			continue
		}
		target := le.Uint64(relocations[16:])
		if index := uint64(le.Uint32(relocations[12:])); index != 0 {
			if symbol, _ := f.Read(f.tag(elf.DT_SYMTAB)+index*symbolSize, symbolSize); len(symbol) == symbolSize {
				target += le.Uint64(symbol[8:])
			}
		}
		return target
	}
	return 0
}

// Span bounds the addresses of all that is loaded.
func (f *File) Span() Range {
	span := Range{Start: ^uint64(0)}
	for _, segment := range f.segments {
		if segment.Type == elf.PT_LOAD {
			span = Range{min(span.Start, segment.Vaddr), max(span.End, segment.Vaddr+segment.Memsz)}
		}
	}
	return span
}

// CodePage returns the page around an address as the loader maps it. That can hold bytes from outside its segment.
func (f *File) CodePage(address, pageSize uint64) ([]byte, error) {
	segment, ok := f.loaded(address)
	offset := address - segment.Vaddr + segment.Off
	if !ok || segment.Flags != elf.PF_R|elf.PF_X || offset%pageSize != address%pageSize {
		return nil, errors.New("it is not in read-only code")
	}
	offset -= offset % pageSize
	content, err := f.read(offset, min(pageSize, f.size-offset))
	return append(content, make([]byte, pageSize-uint64(len(content)))...), err
}

// Surroundings returns a stretch of code around an address that starts and ends with whole instructions: its function
// or, where that has neither symbol nor unwind data, the gap between the functions that have.
func (f *File) Surroundings(address uint64) Range {
	if extent, ok := f.Extent(address); ok {
		return extent
	}
	after := sort.Search(len(f.functions), func(i int) bool { return f.functions[i].Start > address })
	if after == 1 || after == len(f.functions) {
		return Range{}
	}
	return Range{f.functions[after-1].End, f.functions[after].Start}
}

// HasSection reports whether there is a section of this name.
func (f *File) HasSection(name string) bool {
	_, found := f.section(name)
	return found
}
