package kernel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// These tests hold the objects to what Linux 5.14 has. They need no privilege and no such kernel.

func eachProgram(t *testing.T, test func(*testing.T, *ebpf.ProgramSpec)) {
	for _, object := range []string{"programs_x86_bpfel.o", "programs_arm64_bpfel.o"} {
		spec, err := ebpf.LoadCollectionSpec(object)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(object, func(t *testing.T) {
			for _, program := range spec.Programs {
				test(t, program)
			}
		})
	}
}

func TestNewerHelpersHaveAFallback(t *testing.T) {
	// Helpers are numbered in the order in which they were added.
	const newest = asm.FnSysClose
	eachProgram(t, func(t *testing.T, program *ebpf.ProgramSpec) {
		for _, instruction := range program.Instructions {
			helper := asm.BuiltinFunc(instruction.Constant)
			switch {
			case program.Type == ebpf.Tracing: // The loader does without these where they do not load.
			case instruction.IsKfuncCall():
				t.Errorf("%s calls the kernel function %s", program.Name, instruction.Reference())
			case !instruction.IsBuiltinCall() || helper <= newest:
			case helper == asm.FnGetAttachCookie: // The perf-nocookie method makes it dead code.
			default:
				t.Errorf("%s calls %v", program.Name, helper)
			}
		}
	})
}

func TestInstructionsAreOfTheThirdSet(t *testing.T) {
	eachProgram(t, func(t *testing.T, program *ebpf.ProgramSpec) {
		for _, instruction := range program.Instructions {
			code := instruction.OpCode
			signed := code.Mode() == asm.MemSXMode ||
				slices.Contains([]asm.ALUOp{asm.SDiv, asm.SMod, asm.MovSX8, asm.MovSX16, asm.MovSX32}, code.ALUOp())
			swap := code.Class() == asm.ALU64Class && code.ALUOp() == asm.Swap
			longJump := code.Class() == asm.Jump32Class && code.JumpOp() == asm.Ja
			// arm64 compiles no atomic operation but the plain sum before Linux 5.18.
			atomic := code.Mode() == asm.AtomicMode && code.AtomicOp() != asm.AddAtomic
			if signed || swap || longJump || atomic {
				t.Errorf("%s has the instruction %v", program.Name, instruction)
			}
		}
	})
}

// A function is a part of a program, with the stack that the old verifier charges it.
type function struct {
	stack int
	calls []string
}

func functionsOf(program *ebpf.ProgramSpec) map[string]*function {
	const granule = 32
	functions := map[string]*function{}
	var current *function
	var previous asm.Instruction
	for _, instruction := range program.Instructions {
		if btf.FuncMetadata(&instruction) != nil {
			current = &function{stack: granule}
			functions[instruction.Symbol()] = current
		}
		code, reach := instruction.OpCode, 0
		switch {
		case instruction.IsFunctionCall():
			current.calls = append(current.calls, instruction.Reference())
		case code.Class().IsStore() && instruction.Dst == asm.RFP, code.Class().IsLoad() && instruction.Src == asm.RFP:
			reach = -int(instruction.Offset)
		case code == asm.Add.Op(asm.ImmSource) && previous.Src == asm.RFP && previous.Dst == instruction.Dst:
			reach = -int(instruction.Constant)
		}
		current.stack = max(current.stack, (reach+granule-1)/granule*granule)
		previous = instruction
	}
	return functions
}

// Newer kernels allow longer chains, and charge each function less.
func TestCallChainsFitTheOldVerifier(t *testing.T) {
	const maxFrames, maxStack = 8, 512
	eachProgram(t, func(t *testing.T, program *ebpf.ProgramSpec) {
		functions := functionsOf(program)
		var walk func(name string, chain []string, stack int)
		walk = func(name string, chain []string, stack int) {
			chain, stack = append(chain, fmt.Sprintf("%s (%d)", name, functions[name].stack)),
				stack+functions[name].stack
			if len(chain) > maxFrames || stack > maxStack {
				t.Errorf("%d frames and %d bytes exceed %d and %d: %v", len(chain), stack, maxFrames, maxStack, chain)
				return
			}
			for _, callee := range slices.Compact(slices.Sorted(slices.Values(functions[name].calls))) {
				walk(callee, chain, stack)
			}
		}
		walk(program.Name, nil, 0)
	})
}
