package kernel_test

import (
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// A stack follows one function's instructions in order, whatever its branches.
type stack struct {
	// pointers holds the registers that point into the stack, and where.
	pointers map[asm.Register]int
	written  map[int]bool
	// table and size are what was last put into the first and the second argument.
	table string
	size  int
}

func (s *stack) write(register asm.Register, offset, size int) {
	start, isOnStack := s.pointers[register]
	for at := 0; isOnStack && at < size; at++ {
		s.written[start+offset+at] = true
	}
}

func (s *stack) hasGap(register asm.Register, size uint32) bool {
	start, isOnStack := s.pointers[register]
	for at := 0; isOnStack && at < int(size); at++ {
		if !s.written[start+at] {
			return true
		}
	}
	return false
}

func (s *stack) follow(instruction *asm.Instruction) {
	code := instruction.OpCode
	_, isTargetOnStack := s.pointers[instruction.Dst]
	source, isSourceOnStack := s.pointers[instruction.Src]
	switch {
	case code.Class().IsStore():
		s.write(instruction.Dst, int(instruction.Offset), code.Size().Sizeof())
	case code == asm.Mov.Op(asm.RegSource) && isSourceOnStack:
		s.pointers[instruction.Dst] = source
	case code == asm.Add.Op(asm.ImmSource) && isTargetOnStack:
		s.pointers[instruction.Dst] += int(instruction.Constant)
	case code.JumpOp() == asm.Call:
		if calls(instruction, asm.FnProbeReadKernel) || calls(instruction, asm.FnProbeReadUser) {
			s.write(asm.R1, 0, s.size)
		}
		for register := asm.R0; register <= asm.R5; register++ {
			delete(s.pointers, register)
		}
		s.table = ""
	case !code.Class().IsJump():
		delete(s.pointers, instruction.Dst)
		if instruction.Dst == asm.R1 && instruction.IsLoadFromMap() {
			s.table = instruction.Reference()
		} else if instruction.Dst == asm.R2 {
			s.size = int(instruction.Constant)
		}
	}
}

func calls(instruction *asm.Instruction, helper asm.BuiltinFunc) bool {
	return instruction.IsBuiltinCall() && instruction.Constant == int64(helper)
}

// Linux 5.14 refuses a map key or value on the stack with a byte that was never written, as padding is not.
// Debian's kernels allow it, so the guests cannot show this.
func TestMapEntriesOnTheStackHaveNoGaps(t *testing.T) {
	spec, err := ebpf.LoadCollectionSpec("programs_x86_bpfel.o") // All architectures have the same maps.
	if err != nil {
		t.Fatal(err)
	}
	eachProgram(t, func(t *testing.T, program *ebpf.ProgramSpec) {
		var function string
		var s stack
		for _, instruction := range program.Instructions {
			if btf.FuncMetadata(&instruction) != nil {
				function, s = instruction.Symbol(),
					stack{pointers: map[asm.Register]int{asm.RFP: 0}, written: map[int]bool{}}
			}
			table, updates := spec.Maps[s.table], calls(&instruction, asm.FnMapUpdateElem)
			takesKey := updates || calls(&instruction, asm.FnMapLookupElem) || calls(&instruction, asm.FnMapDeleteElem)
			if table != nil &&
				(takesKey && s.hasGap(asm.R2, table.KeySize) || updates && s.hasGap(asm.R3, table.ValueSize)) {
				t.Errorf("%s leaves bytes unwritten for the map %s: give its padding a name", function, s.table)
			}
			s.follow(&instruction)
		}
	})
}
