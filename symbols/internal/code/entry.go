package code

import (
	"bytes"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"iotrace/symbols/internal/elffile"
)

// prologueSize is how far a probe may move.
const prologueSize = 64

var endbr64 = []byte{0xf3, 0x0f, 0x1e, 0xfa}

// An Entry is the place for a function's entry probe.
type Entry struct {
	Address  uint64
	Emulated bool
}

// Entry prefers an instruction that the kernel emulates, which costs a third of
// a single step. It must run once per call, with the stack and the arguments
// as the caller left them. Entry fails if the kernel accepts no such place.
func (r *Reader) Entry(function elffile.Range) (Entry, bool) {
	var stepped Entry
	found := false
	code, _ := r.image.Read(function.Start, prologueSize)
	for address := function.Start; address == function.Start || r.x86 && function.Contains(address); {
		next, ok := r.decode(code, address)
		if !ok {
			break
		}
		if !next.refused && (next.emulated || !found) {
			if address != function.Start && !r.isReachedOnlyFromEntry(function, next) {
				break
			}
			if next.emulated {
				return Entry{address, true}, true
			}
			stepped, found = Entry{Address: address}, true
		}
		// Probes cannot read vector arguments, but pass them only out of need.
		if (found || !next.vectorOnly) && !keepsEntryState(code[:next.length]) {
			break
		}
		code, address = code[next.length:], address+uint64(next.length)
	}
	return stepped, found
}

// Loops reports whether a function jumps back to an address, so that a probe
// there would fire more than once in a call.
func (r *Reader) Loops(function elffile.Range, address uint64) bool {
	f, err := r.sweep(function)
	return err == nil && slices.ContainsFunc(f.instructions, func(i instruction) bool { return i.isDirectJump() && i.target == address })
}

func (r *Reader) isReachedOnlyFromEntry(function elffile.Range, place instruction) bool {
	whole := r.walk(function)
	if whole.err != nil {
		return false
	}
	for _, f := range whole.fragments {
		for _, i := range f.instructions {
			// The targets of a switch are unknown, and may be a loop's first test.
			if function.Start < i.target && i.target <= place.address || i.flow == indirectJump && place.flow != onward {
				return false
			}
		}
	}
	// An exit probe on the same instruction could run before the entry probe.
	return !slices.Contains(whole.TailJumps, place.address)
}

// keepsEntryState reports whether an instruction changes at most the flags and
// a register that holds neither an argument nor the stack pointer.
func keepsEntryState(code []byte) bool {
	if bytes.Equal(code, endbr64) {
		return true
	}
	decoded, err := x86asm.Decode(code, 64)
	if err != nil || decoded.Len != len(code) {
		return false
	}
	switch decoded.Op {
	case x86asm.NOP, x86asm.CMP, x86asm.TEST:
		return true
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.MOVD, x86asm.MOVQ, x86asm.LEA,
		x86asm.XOR, x86asm.AND, x86asm.OR, x86asm.ADD, x86asm.SUB, x86asm.SHL, x86asm.SHR, x86asm.SAR:
		register, ok := decoded.Args[0].(x86asm.Reg)
		return ok && isScratch(register)
	}
	return false
}

func isScratch(r x86asm.Reg) bool {
	return r == x86asm.RAX || r == x86asm.EAX ||
		x86asm.R10 <= r && r <= x86asm.R11 || x86asm.R10L <= r && r <= x86asm.R11L
}
