package code

import (
	"math"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// On amd64 the kernel must single-step a probed ret, which costs three times as much as a branch that it emulates.
// So an exit moves back from the ret, over the instructions that only restore registers, to the branches that lead
// there. It then has to say how the function's result and the stack pointer at its entry can be found at that place.

// A Register is numbered as in the instruction set.
type Register uint8

// The registers that are named here. NoRegister stands for the value 0.
const (
	ResultRegister Register = 0
	StackPointer   Register = 4
	framePointer   Register = 5
	NoRegister     Register = 16
)

// Always is the Condition of an exit that does not depend on the flags.
const Always = 16

// An Exit is a place after which a function does nothing but return.
type Exit struct {
	Address  uint64
	Emulated bool
	// Condition is the code of the amd64 condition under which the function returns from here, or Always.
	Condition uint8
	// The stack pointer at the function's entry was Frame plus Depth.
	Frame Register
	Depth int32
	// The result is Result plus Addend or, if InMemory, the word at that address. Narrow keeps only the low 32 bits.
	Result           Register
	Addend           int32
	InMemory, Narrow bool
}

func plainExit(i instruction) Exit {
	return Exit{Address: i.address, Emulated: i.emulated, Condition: Always, Frame: StackPointer}
}

// A position is an instruction of a body.
type position struct {
	*fragment
	index int
}

func (p position) instruction() instruction { return p.instructions[p.index] }

// epilogues moves the exits of one body.
type epilogues struct {
	*body
	// jumpsTo holds the direct jumps by their target.
	jumpsTo map[uint64][]position
}

// earlyExits returns nil where the return instructions are the better places, or the only sure ones.
func (b *body) earlyExits() []Exit {
	// A conditional exit also traps when the function goes on, and two such traps cost as much as a step.
	const mostConditional, mostExits = 2, 16
	if !b.reader.x86 {
		return nil
	}
	e := epilogues{b, map[uint64][]position{}}
	var rets []position
	for _, f := range b.fragments {
		for index, i := range f.instructions {
			if i.isDirectJump() {
				e.jumpsTo[i.target] = append(e.jumpsTo[i.target], position{f, index})
			} else if i.flow == returns {
				rets = append(rets, position{f, index})
			}
		}
	}
	var exits []Exit
	for _, ret := range rets {
		exits = append(exits, e.cover(ret, plainExit(ret.instruction()))...)
	}
	conditional, taken := 0, map[uint64]bool{}
	for _, exit := range exits {
		if exit.Condition != Always {
			conditional++
		}
		if taken[exit.Address] || conditional > mostConditional ||
			exit.Condition != Always && e.isInLoop(exit.Address) {
			return nil
		}
		// A switch could jump past any other exit.
		if b.hasSwitch && !e.checksStack(exit) {
			return nil
		}
		taken[exit.Address] = true
	}
	if len(exits) > mostExits {
		return nil
	}
	return exits
}

// cover returns exits that see every arrival at a position, where `here` is the exit at that position itself.
func (e epilogues) cover(at position, here Exit) (exits []Exit) {
	here.Address, here.Emulated = at.instruction().address, at.instruction().emulated
	if at.index == 0 {
		return []Exit{here}
	}
	for _, from := range e.jumpsTo[here.Address] {
		if !from.instruction().emulated {
			return []Exit{here}
		}
		exits = append(exits, here.at(from, true))
	}
	previous := position{at.fragment, at.index - 1}
	switch i := previous.instruction(); {
	case i.flow == jump, i.flow == indirectJump, i.flow == returns:
		return exits
	case i.flow == conditionalJump && i.emulated:
		return append(exits, here.at(previous, false))
	case i.flow == call && i.emulated && e.reader.reportsFailure(i.target):
		failed := here.at(previous, true)
		failed.Result, failed.Addend, failed.InMemory = NoRegister, -1, false
		return append(exits, failed)
	case i.flow != onward || i.refused:
		return []Exit{here}
	}
	earlier, ok := here.before(at.bytes(previous.instruction()))
	if !ok {
		return []Exit{here}
	}
	above := e.cover(previous, earlier)
	if len(exits) == 0 && len(above) == 1 && !above[0].Emulated {
		return []Exit{here} // Moving has gained nothing.
	}
	return append(exits, above...)
}

// at moves an exit onto a branch that leads to it when it is taken, or when it is not.
func (exit Exit) at(branch position, taken bool) Exit {
	i := branch.instruction()
	exit.Address, exit.Emulated = i.address, true
	if code := branch.bytes(i); i.flow == conditionalJump {
		if exit.Condition = code[0] & 0xf; code[0] == 0x0f {
			exit.Condition = code[1] & 0xf
		}
		if !taken {
			exit.Condition ^= 1
		}
	}
	return exit
}

// checksStack is true for the stack protector's branch, which every way out of a function passes.
func (e epilogues) checksStack(exit Exit) bool {
	branch, _ := e.instructionAt(exit.Address)
	failure, _ := e.instructionAt(branch.target)
	return exit.Condition != Always && e.reader.calledName(failure) == stackCheckFailure
}

// isInLoop is true if an instruction can run twice in one call.
func (e epilogues) isInLoop(address uint64) bool {
	seen, waiting := map[uint64]bool{}, []uint64{address}
	for len(waiting) > 0 {
		i, ok := e.instructionAt(waiting[len(waiting)-1])
		if waiting = waiting[:len(waiting)-1]; !ok {
			continue
		}
		var next []uint64
		if i.isDirectJump() {
			next = append(next, i.target)
		}
		if (i.flow == onward || i.flow == conditionalJump || i.flow == call) && !e.reader.neverReturns(i) {
			next = append(next, i.end())
		}
		if slices.Contains(next, address) {
			return true
		}
		for _, successor := range next {
			if !seen[successor] {
				seen[successor], waiting = true, append(waiting, successor)
			}
		}
	}
	return false
}

// before moves an exit back over an instruction. That must change nothing but registers, so that what the function
// hands back through pointers is already in place.
func (exit Exit) before(code []byte) (Exit, bool) {
	i, err := x86asm.Decode(code, 64)
	if err != nil || i.Len != len(code) {
		return exit, false
	}
	target, narrow := registerOf(i.Args[0])
	source, _ := registerOf(i.Args[1])
	constant, isConstant := i.Args[1].(x86asm.Imm)
	base, distance := addressOf(i.Args[1])
	switch {
	case i.Op == x86asm.NOP:
		return exit, true
	case i.Op == x86asm.LEAVE:
		return exit.fromFramePointer(8), exit.Frame == StackPointer && exit.Result != StackPointer &&
			exit.Result != framePointer
	case target == NoRegister:
		return exit, false
	case target == StackPointer && !narrow && i.Op == x86asm.ADD && isConstant:
		return exit.deeper(int32(constant)), true
	case target == StackPointer && !narrow && i.Op == x86asm.LEA && base == framePointer:
		return exit.fromFramePointer(distance), exit.Frame == StackPointer && exit.Result != StackPointer
	case target == StackPointer || target == exit.Frame:
		return exit, false
	case i.Op == x86asm.POP:
		return exit.deeper(8), target != exit.Result
	case target != exit.Result:
		return exit, i.Op == x86asm.MOV || i.Op == x86asm.XOR
	case exit.InMemory:
		return exit, false
	case i.Op == x86asm.XOR && source == target:
		exit.Result = NoRegister
	case i.Op != x86asm.MOV:
		return exit, false
	case source != NoRegister && source != StackPointer:
		exit.Result = source
	case isConstant && (narrow || constant >= math.MinInt32 && constant <= math.MaxInt32):
		exit.Result, exit.Addend = NoRegister, int32(constant)
	case base == StackPointer || base == framePointer:
		exit.Result, exit.Addend, exit.InMemory = base, distance, true
	default:
		return exit, false
	}
	exit.Narrow = exit.Narrow || narrow
	return exit, true
}

// deeper is the exit at a place where the stack pointer is lower by some bytes.
func (exit Exit) deeper(bytes int32) Exit {
	if exit.Frame == StackPointer {
		exit.Depth += bytes
	}
	if exit.Result == StackPointer {
		exit.Addend += bytes
	}
	return exit
}

func (exit Exit) fromFramePointer(distance int32) Exit {
	exit.Frame, exit.Depth = framePointer, exit.Depth+distance
	return exit
}

// registerOf knows the general registers of 32 and 64 bits.
func registerOf(operand x86asm.Arg) (register Register, narrow bool) {
	switch r, _ := operand.(x86asm.Reg); {
	case x86asm.EAX <= r && r <= x86asm.R15L:
		return Register(r - x86asm.EAX), true
	case x86asm.RAX <= r && r <= x86asm.R15:
		return Register(r - x86asm.RAX), false
	}
	return NoRegister, false
}

// addressOf knows the operands in memory that lie at a fixed distance from a register.
func addressOf(operand x86asm.Arg) (base Register, distance int32) {
	memory, ok := operand.(x86asm.Mem)
	if base, narrow := registerOf(memory.Base); ok && !narrow && memory.Index == 0 && memory.Segment == 0 {
		return base, int32(memory.Disp)
	}
	return NoRegister, 0
}
