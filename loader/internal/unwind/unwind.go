// Package unwind reads the tables that lead from a function's frame to its caller's.
package unwind

import (
	"debug/elf"

	"github.com/go-delve/delve/pkg/dwarf/frame"
)

// MostBytes bounds each table that a file can make the tracer read.
const MostBytes = 64 << 20

// Tables are those of one program or library, at the addresses where it was linked. The zero value has none.
type Tables struct {
	segments []elf.ProgHeader
	entries  frame.FrameDescriptionEntries
}

// Read gives what it can. Without the tables, unwinding ends at this file. Damaged ones make their parser panic,
// which a caller of RulesAt must expect too.
func Read(file *elf.File) (t Tables) {
	defer func() { _ = recover() }()
	const wordSize = 8
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			t.segments = append(t.segments, segment.ProgHeader)
		}
	}
	if section := file.Section(".eh_frame"); section != nil && section.Size <= MostBytes {
		table, _ := section.Data()
		entries, _ := frame.Parse(table, file.ByteOrder, 0, wordSize, section.Addr)
		t.entries = t.entries.Append(entries)
	}
	return t
}

// Linked gives the address at which a byte of the file was linked, or 0.
func (t *Tables) Linked(offset uint64) uint64 {
	for _, segment := range t.segments {
		if offset-segment.Off < segment.Filesz {
			return offset - segment.Off + segment.Vaddr
		}
	}
	return 0
}

// RulesAt says where the caller's registers are at an address, or is nil. It also gives the function's start.
func (t *Tables) RulesAt(address uint64) (rules *frame.FrameContext, start uint64) {
	entry, err := t.entries.FDEForPC(address)
	if err == nil {
		rules, err = entry.EstablishFrame(address)
	}
	if err != nil {
		return nil, 0
	}
	return rules, entry.Begin()
}
