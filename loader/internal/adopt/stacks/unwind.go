package stacks

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"iotrace/loader/internal/adopt/running"
	"iotrace/symbols/catalog"
)

// The sizes and DWARF register numbers of x86-64.
const wordSize, framePointer, stackPointer, programCounter = 8, 6, 7, 16

// registers holds those that are known, by DWARF's numbers.
type registers map[uint64]uint64

// An unwinder walks one stack by the unwind tables, so that stale return addresses cannot mislead it.
type unwinder struct {
	*View
	// top is a copy of the stack from topAt. The rest changes less, and is read as it is now.
	top   []byte
	topAt uint64
}

func (u *unwinder) word(address uint64) uint64 {
	if at := address - u.topAt; at < uint64(len(u.top)) && at+wordSize <= uint64(len(u.top)) {
		return binary.NativeEndian.Uint64(u.top[at:])
	}
	return u.process.Word(address)
}

func (v *View) mappingOf(address uint64) running.Mapping {
	return running.MappingAt(v.mappings, address)
}

// locate returns the library that holds code, or an empty one, and the address at which that was linked.
func (v *View) locate(address uint64) (*library, uint64) {
	mapping := v.mappingOf(address)
	if !mapping.IsCode() {
		return &library{}, 0
	}
	found := v.reader.library(v.process, mapping)
	return found, found.Linked(address - mapping.Start + mapping.Offset)
}

// unwind says whether it got as far as can be: to the thread's start, or to a call whose return is probed.
func (u *unwinder) unwind(current registers) (stack Stack, finished bool) {
	// Damaged tables make their parser panic, which only ends the walk.
	defer func() { _ = recover() }()
	const mostFrames = 256
	var values []uint64
	for depth := range mostFrames {
		pc := current[programCounter] - uint64(min(depth, 1))
		stack.Reached = current[stackPointer]
		library, linked := u.locate(pc)
		rules, start := library.RulesAt(linked)
		if rules == nil {
			return stack, u.mappingOf(pc+1).Name == "[uprobes]"
		}
		if rules.Regs[programCounter].Rule == frame.RuleUndefined {
			stack.Reached = wholeStack
			return stack, true
		}
		start += pc - linked
		caller := u.step(current, rules, start)
		if caller == nil {
			return stack, false
		}
		values = append(values, ownValues(current, caller)...)
		// The function that the caller called differs from this one if it ended in a jump.
		library, linked = u.locate(start)
		inner := library.functions[linked]
		library, linked = u.locate(u.callBefore(caller[programCounter]))
		for _, function := range slices.Compact([]*catalog.Function{inner, library.functions[linked]}) {
			if function != nil {
				call := Call{Function: function, Frame: caller[stackPointer], Return: caller[programCounter],
					Values: values}
				stack.Calls = slices.Insert(stack.Calls, 0, call)
			}
		}
		current = caller
	}
	return stack, false
}

// step returns the registers of the caller of the function at start, or nil.
func (u *unwinder) step(current registers, rules *frame.FrameContext, start uint64) registers {
	base, known := current[rules.CFA.Reg]
	end := base + uint64(rules.CFA.Offset)
	if !known {
		end = u.findFrameEnd(current[stackPointer], start)
	}
	if rules.CFA.Rule != frame.RuleCFA || end <= current[stackPointer] {
		return nil
	}
	caller := maps.Clone(current)
	for register, rule := range rules.Regs {
		if rule.Rule == frame.RuleOffset {
			caller[register] = u.word(end + uint64(rule.Offset))
		}
	}
	caller[stackPointer] = end
	return caller
}

// findFrameEnd stands in for the frame pointer, which /proc does not give for a thread that sleeps.
func (u *unwinder) findFrameEnd(sp, function uint64) uint64 {
	for at := sp; at < sp+uint64(len(u.top)); at += wordSize {
		if address := u.word(at); u.mappingOf(address).IsCode() && u.callBefore(address) == function {
			return at + wordSize
		}
	}
	return 0
}

// callBefore returns the function called just before a return address, directly or by the linker's stub, or 0.
func (u *unwinder) callBefore(address uint64) uint64 {
	var code [11]byte
	after := func(end uint64, distance []byte) uint64 {
		return end + uint64(int32(binary.LittleEndian.Uint32(distance)))
	}
	if !u.mappingOf(address).IsCode() || u.process.Read(address-6, code[:6]) < 6 {
		return 0
	}
	target := after(address, code[2:])
	switch {
	case code[0] == 0xff && code[1] == 0x15:
		return u.process.Word(target)
	case code[1] != 0xe8 || !u.mappingOf(target).IsCode():
		return 0
	}
	u.process.Read(target, code[:])
	const endbr64, bound, jump = "\xf3\x0f\x1e\xfa", "\xf2", "\xff\x25"
	if distance, isStub := bytes.CutPrefix(bytes.TrimPrefix(bytes.TrimPrefix(code[:], []byte(endbr64)),
		[]byte(bound)), []byte(jump)); isStub {
		return u.process.Word(after(target+uint64(len(code)-len(distance)+4), distance))
	}
	return target
}

// ownValues returns what a function has put into the registers that calls preserve. Its frame could hold stale values
// too.
func ownValues(current, caller registers) (values []uint64) {
	for register, value := range current {
		if value != caller[register] && register != stackPointer && register != programCounter {
			values = append(values, value)
		}
	}
	return values
}
