package elffile

import "debug/elf"

// Slot returns the address of a pointer that the dynamic loader sets to the
// named symbol, or 0 if there is none.
func (f *File) Slot(name string) uint64 {
	const entrySize = 24
	relocations, _ := f.Read(f.tag(elf.DT_RELA), f.tag(elf.DT_RELASZ))
	symbols, texts := f.tag(elf.DT_SYMTAB), f.tag(elf.DT_STRTAB)
	names, _ := f.Read(texts, f.tag(elf.DT_STRSZ))
	for ; len(relocations) >= entrySize; relocations = relocations[entrySize:] {
		kind, index := le.Uint32(relocations[8:]), uint64(le.Uint32(relocations[12:]))
		if kind != uint32(elf.R_X86_64_GLOB_DAT) && kind != uint32(elf.R_AARCH64_GLOB_DAT) {
			continue
		}
		symbol, _ := f.Read(symbols+index*symbolSize, symbolSize)
		if len(symbol) < symbolSize {
			continue
		}
		if at := int(le.Uint32(symbol)); at+len(name) < len(names) && string(names[at:at+len(name)+1]) == name+"\x00" {
			return le.Uint64(relocations)
		}
	}
	return 0
}
