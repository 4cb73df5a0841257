package code

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"iotrace/symbols/internal/elffile"
)

// stubJump recognises a PLT stub, and returns the address of its jump.
func (r *Reader) stubJump(address uint64) (uint64, bool) {
	code, _ := r.image.Read(address, 24)
	if r.x86 {
		const bnd, jumpThroughGOT = "\xf2", "\xff\x25"
		rest := bytes.TrimPrefix(code, endbr64)
		return address + uint64(len(code)-len(rest)),
			bytes.HasPrefix(bytes.TrimPrefix(rest, []byte(bnd)), []byte(jumpThroughGOT))
	}
	const branchToX17 = 0xd61f0220
	for ; len(code) >= arm64Length; code, address = code[arm64Length:], address+arm64Length {
		if i, _ := decodeARM64(code, address); i.flow != onward {
			return address, binary.LittleEndian.Uint32(code) == branchToX17
		}
	}
	return 0, false
}

// callee names the function that an amd64 stub leads to. It is empty for any other code.
func (r *Reader) callee(stub uint64) elffile.Import {
	found, known := r.callees[stub]
	if known || !r.x86 {
		return found
	}
	if address, isStub := r.stubJump(stub); isStub {
		code, _ := r.image.Read(address, maxAMD64Length)
		if i, ok := r.decode(code, address); ok {
			found = r.image.Import(i.end() + uint64(int32(le.Uint32(code[i.relativeAt:]))))
		}
	}
	r.callees[stub] = found
	return found
}

// reportsFailure is true for the stubs of Open MPI's error handling, which ends a call that has failed.
func (r *Reader) reportsFailure(stub uint64) bool {
	name := r.callee(stub).Name
	return name == "ompi_errhandler_invoke" || strings.HasPrefix(name, "ompi_mpi_errors_")
}

// calledName names the function that an instruction calls through a stub or straight through the GOT.
func (r *Reader) calledName(i instruction) (name string) {
	if i.flow == call {
		name = r.callee(i.target).Name
	} else if i.relativeAt == 2 && i.length == 6 {
		if code, _ := r.image.Read(i.address, 6); bytes.HasPrefix(code, []byte{0xff, 0x15}) && len(code) == 6 {
			name = r.image.Import(i.end() + uint64(int32(le.Uint32(code[2:])))).Name
		}
	}
	return name
}

const stackCheckFailure = "__stack_chk_fail"

func (r *Reader) neverReturns(i instruction) bool {
	return slices.Contains([]string{stackCheckFailure, "__assert_fail", "abort", "exit"}, r.calledName(i))
}

// isSwitch tells a jump through a switch's table from a tail call through a pointer.
func (r *Reader) isSwitch(f *fragment, index int) bool {
	const lookBack, notrack = 6, 0x3e
	jumpCode := f.bytes(f.instructions[index])
	before := f.instructions[max(0, index-lookBack):index]
	if !r.x86 {
		// A table holds offsets, so the target is a sum; a pointer is loaded.
		const addRegisters, mask = 0x8b000000, 0xff000000
		register := binary.LittleEndian.Uint32(jumpCode) >> 5 & 31
		return len(before) > 0 &&
			binary.LittleEndian.Uint32(f.bytes(before[len(before)-1]))&(mask|31) == addRegisters|register
	}
	if jumpCode[0] == notrack {
		return true
	}
	decoded, _ := x86asm.Decode(jumpCode, 64)
	if decoded.Op != x86asm.JMP {
		return false
	}
	source := decoded.Args[0]
	if register, ok := source.(x86asm.Reg); ok {
		writer := f.lastWriter(before, register)
		if _, sum := writer.Args[1].(x86asm.Reg); sum && writer.Op == x86asm.ADD {
			return true
		}
		source = writer.Args[1]
	}
	// Code at a fixed address has a table of addresses, like an array of functions.
	table, ok := source.(x86asm.Mem)
	if !ok || table.Base != 0 || table.Scale != 8 {
		return false
	}
	first, _ := r.image.Read(uint64(table.Disp), 8)
	return len(first) == 8 && binary.LittleEndian.Uint64(first) != f.Start &&
		f.Contains(binary.LittleEndian.Uint64(first))
}

func (f *fragment) lastWriter(before []instruction, register x86asm.Reg) x86asm.Inst {
	for _, i := range slices.Backward(before) {
		if i.flow != onward {
			break
		}
		if decoded, _ := x86asm.Decode(f.bytes(i), 64); decoded.Args[0] == register {
			return decoded
		}
	}
	return x86asm.Inst{}
}

// IsCalled reports whether the text, outside the excepted ranges, seems to hold
// a direct call or long jump to the target. It tries every position instead of
// decoding, so it may rarely err towards yes.
func (r *Reader) IsCalled(target uint64, text elffile.Range, except ...elffile.Range) bool {
	const chunkSize, longBranchSize = 1 << 20, 5
	for start := text.Start; start < text.End && r.budget >= chunkSize; start += chunkSize {
		code, _ := r.image.Read(start, chunkSize+longBranchSize-1)
		r.budget -= min(r.budget, uint64(len(code))/8)
		for at := 0; at+longBranchSize <= len(code); at++ {
			address, found := start+uint64(at), false
			if r.x86 {
				found = code[at]&^1 == 0xe8 &&
					address+longBranchSize+uint64(int32(binary.LittleEndian.Uint32(code[at+1:]))) == target
			} else if i, ok := decodeARM64(code[at:], address); ok {
				found = i.target == target
			}
			if found && !slices.ContainsFunc(except, func(r elffile.Range) bool { return r.Contains(address) }) {
				return true
			}
		}
	}
	return false
}
