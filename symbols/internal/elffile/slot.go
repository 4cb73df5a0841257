package elffile

import "debug/elf"

// An Import is a symbol that the dynamic loader looks up. Address is 0 unless the file itself has such a function.
type Import struct {
	Name    string
	Address uint64
	// isLazy is true for a slot of the PLT, which may be filled only at the first call.
	isLazy bool
}

// Import describes the symbol whose address the dynamic loader puts into a slot, or is empty.
func (f *File) Import(slot uint64) Import { return f.imports()[slot] }

// Slot returns the address of a pointer that the dynamic loader sets to the named symbol, or 0 if there is none.
func (f *File) Slot(name string) uint64 {
	for slot, symbol := range f.imports() {
		if symbol.Name == name && !symbol.isLazy {
			return slot
		}
	}
	return 0
}

func (f *File) imports() map[uint64]Import {
	const entrySize = 24
	if f.slots != nil || len(f.tables) == 0 {
		return f.slots
	}
	f.slots = map[uint64]Import{}
	dynamic := f.tables[0]
	for _, tags := range [][2]elf.DynTag{{elf.DT_RELA, elf.DT_RELASZ}, {elf.DT_JMPREL, elf.DT_PLTRELSZ}} {
		relocations, _ := f.Read(f.tag(tags[0]), f.tag(tags[1]))
		for ; len(relocations) >= entrySize; relocations = relocations[entrySize:] {
			kind, at := le.Uint32(relocations[8:]), uint64(le.Uint32(relocations[12:]))*symbolSize
			isLazy := kind == uint32(elf.R_X86_64_JMP_SLOT) || kind == uint32(elf.R_AARCH64_JUMP_SLOT)
			if !isLazy && kind != uint32(elf.R_X86_64_GLOB_DAT) && kind != uint32(elf.R_AARCH64_GLOB_DAT) ||
				at+symbolSize > uint64(len(dynamic.entries)) {
				continue
			}
			name := min(uint64(le.Uint32(dynamic.entries[at:])), uint64(len(dynamic.names)))
			symbol := Symbol{(*[symbolSize]byte)(dynamic.entries[at:]), dynamic.names[name:]}
			found := Import{Name: string(symbol.Name()), isLazy: isLazy}
			if symbol.IsFunction() {
				found.Address = symbol.Range().Start
			}
			f.slots[le.Uint64(relocations)] = found
		}
	}
	return f.slots
}
