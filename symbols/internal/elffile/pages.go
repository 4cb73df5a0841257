package elffile

import (
	"debug/elf"
	"errors"
	"sort"
)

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
