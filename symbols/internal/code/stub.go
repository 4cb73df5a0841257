package code

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// MostStubBytes is the size of the largest stub. The handlers in bpf/native rely on the layout of stubs.
const MostStubBytes = 96

var (
	le = binary.LittleEndian
	// ErrOutOfReach is for a stub that lies too far from the code for a direct jump.
	ErrOutOfReach = errors.New("no memory is free near its code")
)

// A Stub says where a hook leads. Bias is how far the file is loaded from where it was linked.
type Stub struct{ Bias, Address, Handler uint64 }

// CallStub returns a stub that hands the handler the address of three words: the cookie, the file's bias, and
// where the function goes on. On amd64 that address is pushed, and on arm64 it is in x17.
func (h *Hook) CallStub(stub Stub, cookie uint64) ([]byte, error) {
	const pointerAt, handlerAt, wordsAt = 56, 64, 72
	code := words32(adr(17, wordsAt), loadLiteral(16, handlerAt-4), branchToX16)
	if h.x86 {
		code = []byte{0xff, 0x35, pointerAt - 6, 0, 0, 0, 0xff, 0x25, handlerAt - 12, 0, 0, 0} // push and jmp
	}
	original := stub.Address + uint64(len(code))
	var err error
	if h.IsCall() {
		original = stub.Bias + h.callee
	} else {
		code, err = h.moveAndResume(code, h.moved, stub)
	}
	return withWords(code, pointerAt, err, stub.Address+wordsAt, stub.Handler, cookie, stub.Bias, original)
}

// SyscallStub returns a stub that runs the handler before a system call, which the handler can make in its place.
// Its last word is the address after the original instruction, for unwinding.
func (h *Hook) SyscallStub(stub Stub) ([]byte, error) {
	const handlerAt = 48
	if !h.x86 {
		const save, callX16, restore = 0xa9bf7bf0, 0xd63f0200, 0xa8c17bf0 // x16 and x30, on the stack
		code, err := h.moveAndResume(words32(save, loadLiteral(16, handlerAt-4), callX16, restore), h.moved, stub)
		if err == nil {
			code, err = h.moveAndResume(le.AppendUint32(code, restore), nil, stub)
		}
		return withWords(code, handlerAt, err, stub.Handler, stub.Bias+h.End)
	}
	at := slices.IndexFunc(h.moved, func(i instruction) bool { return bytes.Equal(h.bytes(i), []byte{0x0f, 0x05}) })
	code, err := h.move(nil, h.moved[:at], stub.Bias, stub.Address)
	if err == nil {
		// The system call overwrites rcx anyway, so that can hold the place to come back to.
		code = append(code, 0x48, 0x8d, 0x0d, 6, 0, 0, 0)
		code = append(code, 0xff, 0x25, byte(handlerAt-len(code)-6), 0, 0, 0)
		code, err = h.moveAndResume(code, h.moved[at:], stub)
	}
	return withWords(code, handlerAt, err, stub.Handler, stub.Bias+h.moved[at].end())
}

// Jump returns the bytes that replace those of Changed.
func (h *Hook) Jump(stub Stub) ([]byte, error) {
	const nop = 0x90
	changed := h.Changed()
	code, err := h.jump(nil, stub.Bias+changed.Start, stub.Address)
	if err == nil && h.detour != 0 {
		// An endbr64 may lie between the two jumps.
		code = append(code, endbr64[:h.Start-h.detour-uint64(len(code))]...)
		code = append(code, 0xeb, byte(h.detour-h.Start-shortJumpLength))
	}
	if err == nil && h.IsCall() && h.moved[0].flow == call {
		if h.x86 {
			code[0] = 0xe8
		} else {
			code[3] |= 0x80
		}
	}
	return append(code, bytes.Repeat([]byte{nop}, max(int(changed.End-changed.Start)-len(code), 0))...), err
}

func withWords(code []byte, at int, err error, words ...uint64) ([]byte, error) {
	if err == nil && len(code) > at {
		err = errors.New("its first instructions are too long to move")
	}
	if err != nil {
		return nil, err
	}
	return binary.Append(append(code, make([]byte, at-len(code))...), le, words)
}

func (h *Hook) moveAndResume(code []byte, moved []instruction, stub Stub) ([]byte, error) {
	code, err := h.move(code, moved, stub.Bias, stub.Address)
	if err != nil {
		return nil, err
	}
	return h.jump(code, stub.Address, stub.Bias+h.End)
}

// move appends instructions to code that starts at `base`, changed so that they do there what they did in their place.
func (h *Hook) move(code []byte, moved []instruction, bias, base uint64) (_ []byte, err error) {
	for _, i := range moved {
		if h.x86 {
			code, err = h.moveAMD64(code, i, bias, base)
		} else {
			code, err = h.moveARM64(code, i, bias, base)
		}
		if err != nil {
			return nil, err
		}
	}
	return code, nil
}

func (h *Hook) jump(code []byte, base, target uint64) ([]byte, error) {
	if h.x86 {
		return appendDistance(append(code, 0xe9), base, target)
	}
	const branch, reach = 0x14000000, 1 << 27
	distance := int64(target - base - uint64(len(code)))
	if distance < -reach || distance >= reach {
		return nil, ErrOutOfReach
	}
	return le.AppendUint32(code, branch|uint32(distance>>2)&(1<<26-1)), nil
}

// appendDistance ends an amd64 instruction with the distance from its end to the target.
func appendDistance(code []byte, base, target uint64) ([]byte, error) {
	distance := int64(target - base - uint64(len(code)) - 4)
	if distance != int64(int32(distance)) {
		return nil, ErrOutOfReach
	}
	return le.AppendUint32(code, uint32(distance)), nil
}

func (h *Hook) moveAMD64(code []byte, i instruction, bias, base uint64) ([]byte, error) {
	original := slices.Clone(h.bytes(i))
	bare := bytes.TrimLeft(original, "\x2e\x3e\xf2\x40\x41\x42\x43\x48\x49") // Hints, bnd and REX.
	isIndirectCall := len(bare) > 1 && bare[0] == 0xff && bare[1]>>3&7 == 2
	if i.flow == call || isIndirectCall {
		// The callee must see the original return address, for which there are unwind tables.
		const usesStack = 4
		if i.end() != h.End || isIndirectCall && bare[1]&7 == usesStack {
			return nil, errUnmovable(i)
		}
		code = le.AppendUint32(append(code, 0x68), uint32(bias+i.end()))                         // push
		code = le.AppendUint32(append(code, 0xc7, 0x44, 0x24, 0x04), uint32((bias+i.end())>>32)) // mov to 4(%rsp)
	}
	switch {
	case isIndirectCall:
		bare[1] += 2 << 3 // Now it is a jump.
	case i.flow == call, i.flow == jump:
		return h.jump(code, base, bias+i.target)
	case i.flow == conditionalJump && bare[0]&0xf0 == 0x70:
		return appendDistance(append(code, 0x0f, 0x80|bare[0]&0xf), base, bias+i.target)
	case i.flow == conditionalJump && bare[0] == 0x0f:
		return appendDistance(append(code, bare[:2]...), base, bias+i.target)
	case i.flow == conditionalJump:
		return nil, errUnmovable(i)
	}
	if i.relativeAt == 0 {
		return append(code, original...), nil
	}
	operand, after := original[:i.relativeAt], original[i.relativeAt+4:]
	target := bias + i.end() + uint64(int32(le.Uint32(original[i.relativeAt:])))
	code, err := appendDistance(append(code, operand...), base, target-uint64(len(after)))
	return append(code, after...), err
}

const branchToX16 = 0xd61f0200

func adr(register, distance uint32) uint32         { return 0x10000000 | distance>>2<<5 | register }
func loadLiteral(register, distance uint32) uint32 { return 0x58000000 | distance>>2<<5 | register }

func words32(words ...uint32) []byte {
	code, _ := binary.Append(nil, le, words) // Words have a fixed size.
	return code
}

// appendConstant sets an arm64 register from a literal, and branches over that.
func appendConstant(code []byte, register uint32, value uint64) []byte {
	const skipLiteral = 0x14000003
	return le.AppendUint64(append(code, words32(loadLiteral(register, 8), skipLiteral)...), value)
}

func (h *Hook) moveARM64(code []byte, i instruction, bias, base uint64) ([]byte, error) {
	const linkRegister, skipNext = 30, 0x14000002
	word := le.Uint32(h.bytes(i))
	switch {
	case i.flow == call:
		return h.jump(appendConstant(code, linkRegister, bias+i.end()), base, bias+i.target)
	case i.flow == jump:
		return h.jump(code, base, bias+i.target)
	case i.flow == conditionalJump:
		distanceBits := uint32(1<<19-1) << 5
		if word&0x7e000000 == 0x36000000 { // tbz, tbnz
			distanceBits = (1<<14 - 1) << 5
		}
		return h.jump(append(code, words32(word&^distanceBits|2<<5, skipNext)...), base, bias+i.target)
	case word&0x1f000000 == 0x10000000: // adr, adrp
		distance, from := uint64(int32(word>>5<<13|word>>29&3<<11)>>11), bias+i.address
		if word>>31 == 1 {
			distance, from = distance<<12, from&^0xfff
		}
		return appendConstant(code, word&31, from+distance), nil
	case word&0x3b000000 == 0x18000000, word&0xfffffc1f == 0xd63f0000: // A load from a literal, or blr.
		return nil, errUnmovable(i)
	}
	return le.AppendUint32(code, word), nil
}
