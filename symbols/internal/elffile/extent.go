package elffile

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
)

// frameIndex is the sorted table of .eh_frame_hdr: pairs of 32-bit offsets
// from base, to a function and to its entry in .eh_frame.
type frameIndex struct {
	base  uint64
	pairs []byte
}

// Extent finds the function, or split-off part of one, around an address.
// Unwind data comes first, as it survives stripping.
func (f *File) Extent(address uint64) (Range, bool) {
	if extent := f.unwindExtent(address); extent.Contains(address) {
		return extent, true
	}
	if f.functions == nil {
		f.functions = []Range{{}}
		for symbol := range f.Symbols() {
			if symbol.IsFunction() {
				f.functions = append(f.functions, symbol.Range())
			}
		}
		slices.SortFunc(f.functions, func(a, b Range) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
		})
	}
	after := sort.Search(len(f.functions), func(i int) bool { return f.functions[i].Start > address })
	return f.functions[after-1], f.functions[after-1].Contains(address)
}

func (f *File) unwindExtent(address uint64) Range {
	if f.frameIndex == nil {
		f.frameIndex = f.readFrameIndex()
	}
	base, pairs := f.frameIndex.base, f.frameIndex.pairs
	after := sort.Search(len(pairs)/8, func(i int) bool { return relative(base, pairs[8*i:]) > address })
	if after == 0 {
		return Range{}
	}
	pair := pairs[8*(after-1):]
	start, entryAddress := relative(base, pair), relative(base, pair[4:])
	// If the entry repeats the start as a 32-bit offset, its length has 32 bits too.
	entry, _ := f.Read(entryAddress, 16)
	if len(entry) < 16 || relative(entryAddress+8, entry[8:]) != start {
		return Range{}
	}
	return Range{start, start + uint64(le.Uint32(entry[12:]))}
}

func (f *File) readFrameIndex() *frameIndex {
	// Version 1 and the encodings that all linkers use.
	const format, headerSize = "\x01\x1b\x03\x3b", 12
	segment, _ := f.segment(elf.PT_GNU_EH_FRAME)
	raw, _ := f.read(segment.Off, segment.Filesz)
	if len(raw) < headerSize || string(raw[:len(format)]) != format {
		return &frameIndex{}
	}
	pairs := raw[headerSize:]
	return &frameIndex{segment.Vaddr, pairs[:min(len(pairs), 8*int(le.Uint32(raw[8:])))]}
}

func relative(base uint64, offset []byte) uint64 { return base + uint64(int32(le.Uint32(offset))) }
