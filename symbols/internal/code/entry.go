package code

import (
	"bytes"
	"debug/elf"
	"slices"
	"sync"

	"golang.org/x/arch/x86/x86asm"

	"iotrace/symbols/internal/elffile"
)

// prologueSize is how far a probe may move.
const prologueSize = 64

var endbr64 = []byte{0xf3, 0x0f, 0x1e, 0xfa}

// An Entry is a place for a function's entry probe.
type Entry struct {
	Address  uint64
	Emulated bool
	// Depth is how far the stack pointer has gone down since the function's first instruction.
	Depth int32
}

// Entries returns places of which any one will do, or none if the kernel accepts no place. Each runs once per call,
// with the arguments as the caller left them. They are instructions that the kernel emulates, which costs a third of
// a single step, unless there is none.
func (r *Reader) Entries(function elffile.Range) (entries []Entry) {
	var stepped []Entry
	var depth int32
	end := sync.OnceValues(func() (uint64, bool) { return r.prologueEnd(function) })
	code, _ := r.image.Read(function.Start, prologueSize)
	for address := function.Start; address == function.Start || r.x86 && function.Contains(address); {
		next, ok := r.decode(code, address)
		if !ok {
			break
		}
		if address != function.Start {
			// The targets of a switch are unknown, and may be a loop's first test.
			if end, hasSwitch := end(); address >= end || hasSwitch && next.flow != onward {
				break
			}
		}
		if next.emulated && !next.refused {
			entries = append(entries, Entry{address, true, depth})
		} else if !next.refused && stepped == nil {
			stepped = []Entry{{address, false, depth}}
		}
		// Probes cannot read vector arguments, but pass them only out of need.
		pushed, keeps := keepsArguments(code[:next.length], depth)
		if !r.x86 || !keeps && (len(entries)+len(stepped) > 0 || !next.vectorOnly) {
			break
		}
		code, address, depth = code[next.length:], next.end(), depth+pushed
	}
	if len(entries) == 0 {
		return stepped
	}
	return entries
}

// Loops reports whether a function jumps back to an address, so that a probe
// there would fire more than once in a call.
func (r *Reader) Loops(function elffile.Range, address uint64) bool {
	f, err := r.sweep(function)
	return err == nil && slices.ContainsFunc(f.instructions, func(i instruction) bool {
		return i.isDirectJump() && i.target == address
	})
}

// prologueEnd is the first address after the start that the function can reach in another way than from there.
func (r *Reader) prologueEnd(function elffile.Range) (end uint64, hasSwitch bool) {
	whole := r.walk(function)
	if whole.err != nil {
		return function.Start, false
	}
	end = function.End
	for _, f := range whole.fragments {
		for _, i := range f.instructions {
			if i.target > function.Start {
				end = min(end, i.target)
			}
		}
	}
	return end, whole.hasSwitch
}

// keepsArguments is true if an amd64 instruction changes no more than the flags, a register that holds no argument,
// and the function's own part of the stack. It also says by how many bytes that part grows.
func keepsArguments(code []byte, depth int32) (pushed int32, keeps bool) {
	if bytes.Equal(code, endbr64) {
		return 0, true
	}
	i, err := x86asm.Decode(code, 64)
	if err != nil || i.Len != len(code) {
		return 0, false
	}
	target, narrow := registerOf(i.Args[0])
	constant, isConstant := i.Args[1].(x86asm.Imm)
	switch i.Op {
	case x86asm.NOP, x86asm.CMP, x86asm.TEST:
		return 0, true
	case x86asm.PUSH:
		return 8, target != NoRegister
	case x86asm.SUB:
		if target == StackPointer {
			return int32(constant), isConstant && !narrow
		}
	case x86asm.MOV:
		if base, distance := addressOf(i.Args[0]); base == StackPointer {
			return 0, distance < depth
		}
	case x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.MOVD, x86asm.MOVQ, x86asm.LEA,
		x86asm.XOR, x86asm.AND, x86asm.OR, x86asm.ADD, x86asm.SHL, x86asm.SHR, x86asm.SAR:
	default:
		return 0, false
	}
	const rcx, rdx, rsi, rdi, r8, r9 = 1, 2, 6, 7, 8, 9
	return 0, !slices.Contains([]Register{rdi, rsi, rdx, rcx, r8, r9, StackPointer, NoRegister}, target)
}

// GoEntries is Entries for a Go function. That starts again from the top after its
// stack has grown, so the place that runs once is past the check of the stack.
func (r *Reader) GoEntries(function elffile.Range) []Entry {
	const maxCheckLength = 8
	f, err := r.sweep(function)
	if err != nil || !r.x86 || !r.Loops(function, function.Start) {
		return r.Entries(function)
	}
	for index, i := range f.instructions[:min(len(f.instructions), maxCheckLength)] {
		if index > 0 && f.instructions[index-1].flow == conditionalJump && i.emulated && i.flow == onward {
			return []Entry{{Address: i.address, Emulated: true}}
		}
		if pushed, keeps := keepsArguments(f.bytes(i), 0); i.flow != conditionalJump && (!keeps || pushed != 0) {
			break
		}
	}
	return r.Entries(function)
}

// CanProbe is false for code that starts with an instruction that the kernel refuses, or that is not known.
func CanProbe(code []byte, machine elf.Machine) bool {
	i, ok := NewReader(nil, machine).decode(code, 0)
	return ok && !i.refused
}
