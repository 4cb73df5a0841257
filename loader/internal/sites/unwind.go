package sites

import (
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"iotrace/loader/internal/records"
	"iotrace/loader/internal/unwind"
)

const wordSize = 8

// dwarfNumbers are DWARF's for the stack pointer, the frame pointer and the return address.
var dwarfNumbers = map[string]struct{ sp, fp, link uint64 }{"amd64": {7, 6, 16}, "arm64": {31, 29, 30}}[runtime.GOARCH]

// A step leads from one address to the caller.
type step struct{ top, fp, link frame.DWRule }

// readTables leaves them empty if the file cannot be read.
func (f *file) readTables() {
	f.steps = map[uint64]*step{}
	if parsed, handle := f.open(); parsed != nil {
		defer handle.Close()
		f.tables = unwind.Read(parsed)
	}
}

func (f *file) stepAt(address uint64) *step {
	if _, known := f.steps[address]; !known {
		f.steps[address] = nil
		if rules, _ := f.tables.RulesAt(address); rules != nil && rules.CFA.Rule == frame.RuleCFA {
			f.steps[address] = &step{rules.CFA, rules.Regs[dwarfNumbers.fp], rules.Regs[dwarfNumbers.link]}
		}
	}
	return f.steps[address]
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
		f := s[i].file
		if f.steps == nil {
			f.readTables()
		}
		address := f.tables.Linked(pc - s[i].start + s[i].offset)
		if f.role == users && address != 0 {
			places = append(places, place{f, address})
		}
		step := f.stepAt(address)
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
