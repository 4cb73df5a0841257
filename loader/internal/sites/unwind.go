package sites

import (
	"debug/elf"
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"iotrace/loader/internal/records"
)

const wordSize = 8

// dwarfNumbers are DWARF's for the stack pointer, the frame pointer and the return address.
var dwarfNumbers = map[string]struct{ sp, fp, link uint64 }{"amd64": {7, 6, 16}, "arm64": {31, 29, 30}}[runtime.GOARCH]

// tables are what unwinding needs from a file. They are empty if it cannot be read.
type tables struct {
	segments []elf.ProgHeader
	entries  frame.FrameDescriptionEntries
	steps    map[uint64]*step
}

// A step leads from one address to the caller.
type step struct{ top, fp, link frame.DWRule }

func (f *file) readTables() *tables {
	const mostBytes = 64 << 20
	if f.tables != nil {
		return f.tables
	}
	f.tables = &tables{steps: map[uint64]*step{}}
	parsed, handle := f.open()
	if parsed == nil {
		return f.tables
	}
	defer handle.Close()
	for _, segment := range parsed.Progs {
		if segment.Type == elf.PT_LOAD {
			f.tables.segments = append(f.tables.segments, segment.ProgHeader)
		}
	}
	if section := parsed.Section(".eh_frame"); section != nil && section.Size <= mostBytes {
		table, _ := section.Data() // Without the table, unwinding ends at this file.
		entries, _ := frame.Parse(table, parsed.ByteOrder, 0, wordSize, section.Addr)
		f.tables.entries = f.tables.entries.Append(entries)
	}
	return f.tables
}

// linked gives the address at which a byte of the file was linked, or 0.
func (t *tables) linked(offset uint64) uint64 {
	for _, segment := range t.segments {
		if offset-segment.Off < segment.Filesz {
			return offset - segment.Off + segment.Vaddr
		}
	}
	return 0
}

func (t *tables) stepAt(address uint64) *step {
	found, known := t.steps[address]
	if known {
		return found
	}
	t.steps[address] = nil
	if entry, err := t.entries.FDEForPC(address); err == nil {
		if rules, err := entry.EstablishFrame(address); err == nil && rules.CFA.Rule == frame.RuleCFA {
			t.steps[address] = &step{rules.CFA, rules.Regs[dwarfNumbers.fp], rules.Regs[dwarfNumbers.link]}
		}
	}
	return t.steps[address]
}

// A place is an address within a call instruction, as it was linked.
type place struct {
	file    *file
	address uint64
}

// unwind returns the innermost frames in the user's files. It follows the unwind tables alone, and stops where they
// or the copy of the stack end, so that a stale return address cannot mislead it.
func (s Space) unwind(at records.Origin, stack []byte) (places []place) {
	// Damaged tables make their parser panic, which only ends the walk.
	defer func() { _ = recover() }()
	const mostPlaces, signatureBits = 12, 16
	bottom := at.Sp
	saved := func(top uint64, rule frame.DWRule) uint64 {
		offset := top + uint64(rule.Offset) - bottom
		if rule.Rule != frame.RuleOffset || offset >= uint64(len(stack)) || offset+wordSize > uint64(len(stack)) {
			return 0
		}
		return binary.NativeEndian.Uint64(stack[offset:])
	}
	for len(places) < mostPlaces {
		pc := at.Pc<<signatureBits>>signatureBits - 1
		i := slices.IndexFunc(s, func(m mapping) bool { return m.start <= pc && pc < m.end })
		if i < 0 || s[i].file.role == interpreter {
			break
		}
		tables := s[i].file.readTables()
		address := tables.linked(pc - s[i].start + s[i].offset)
		if s[i].file.role == users && address != 0 {
			places = append(places, place{s[i].file, address})
		}
		step := tables.stepAt(address)
		if step == nil {
			break
		}
		base := at.Sp
		if step.top.Reg == dwarfNumbers.fp {
			base = at.Fp
		} else if step.top.Reg != dwarfNumbers.sp {
			break
		}
		caller := records.Origin{Pc: at.Link, Sp: base + uint64(step.top.Offset), Fp: at.Fp}
		if step.link.Rule != frame.RuleUndefined {
			caller.Pc = saved(caller.Sp, step.link)
		}
		if step.fp.Rule != frame.RuleUndefined && step.fp.Rule != frame.RuleSameVal {
			caller.Fp = saved(caller.Sp, step.fp)
		}
		// Only a function that calls no other can have an empty frame.
		if base == 0 || caller.Sp < at.Sp || caller.Sp == at.Sp && at.Link == 0 {
			break
		}
		at = caller
	}
	return places
}

// spreadOut puts the pieces of a split sample where they were. The zeros between them end a walk.
func spreadOut(pieces []byte) []byte {
	stack := make([]byte, records.FarStackStart+records.FarStackBytes)
	pieces = pieces[copy(stack[:records.NearStackBytes], pieces):]
	pieces = pieces[copy(stack[records.MiddleStackStart:][:records.MiddleStackBytes], pieces):]
	copy(stack[records.FarStackStart:], pieces)
	return stack
}
