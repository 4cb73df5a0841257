package code

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"iotrace/symbols/internal/elffile"
)

// A Hook is a few instructions that a jump can replace, because control enters them only at the first. They then run
// from a stub.
type Hook struct {
	elffile.Range
	// Syscall is the number of the system call among the instructions, if there is one.
	Syscall int

	x86   bool
	code  []byte
	moved []instruction
	// callee is set where only a call's target is changed, so that the function that it calls stays as it is.
	callee uint64
	// detour is set where only a short jump fits. That leads to a long one here, in the padding before the function.
	detour uint64
}

const shortJumpLength = 2

func (r *Reader) jumpLength() uint64 {
	if r.x86 {
		return 5
	}
	return arm64Length
}

func (r *Reader) newHook(moved []instruction) (*Hook, error) {
	last := moved[len(moved)-1]
	h := &Hook{Range: elffile.Range{Start: moved[0].address, End: last.end()}, x86: r.x86, moved: moved}
	h.code, _ = r.image.Read(h.Start, h.End-h.Start)
	if uint64(len(h.code)) != h.End-h.Start {
		return nil, errors.New("its code is not in the file")
	}
	// A trial at the hook's own address shows whether each instruction can be moved.
	_, err := h.move(nil, moved, 0, h.Start)
	return h, err
}

// A SavedHook is a hook in the form in which it is kept between runs.
type SavedHook struct {
	Start, Callee, Detour uint64
	Syscall               int
	Code                  []byte
}

// Save returns what Restore needs.
func (h *Hook) Save() SavedHook { return SavedHook{h.Start, h.callee, h.detour, h.Syscall, h.code} }

// Restore makes a hook again, without the search for its place.
func (r *Reader) Restore(saved SavedHook) *Hook {
	h := &Hook{
		Range:   elffile.Range{Start: saved.Start, End: saved.Start},
		Syscall: saved.Syscall, x86: r.x86, code: saved.Code, callee: saved.Callee, detour: saved.Detour,
	}
	for rest := saved.Code; len(rest) > 0; rest = saved.Code[h.End-h.Start:] {
		next, ok := r.decode(rest, h.End)
		if !ok {
			break
		}
		h.moved, h.End = append(h.moved, next), next.end()
	}
	return h
}

// branchTargets lists where the code that may run in a function's frame jumps to.
func (r *Reader) branchTargets(function elffile.Range) (own *fragment, targets []uint64, err error) {
	whole := r.walk(function)
	if whole.fragments[0] == nil {
		return nil, nil, whole.err
	}
	for _, f := range whole.fragments {
		for _, i := range f.instructions {
			if function.Contains(i.target) {
				targets = append(targets, i.target)
			}
		}
	}
	return whole.fragments[0], targets, nil
}

func isEnteredInside(moved []instruction, targets []uint64) bool {
	return slices.ContainsFunc(moved[1:], func(i instruction) bool { return slices.Contains(targets, i.address) })
}

// EntryHook finds the instructions at a function's start that a jump can replace.
func (r *Reader) EntryHook(function elffile.Range) (*Hook, error) {
	own, targets, err := r.branchTargets(function)
	if err != nil {
		return nil, err
	}
	hook, err := r.firstInstructions(own, targets, r.jumpLength())
	if err != nil && r.x86 && r.hasPaddingBefore(function.Start) {
		if hook, err = r.firstInstructions(own, targets, shortJumpLength); err == nil {
			hook.detour = function.Start - r.jumpLength()
		}
	}
	return hook, err
}

func (r *Reader) firstInstructions(function *fragment, targets []uint64, length uint64) (*Hook, error) {
	rest := function.instructions
	if len(rest) > 1 && bytes.Equal(function.bytes(rest[0]), endbr64) {
		rest = rest[1:]
	}
	moved := rest[:1:1]
	for last := moved[0]; last.end()-moved[0].address < length; last = moved[len(moved)-1] {
		if len(moved) < len(rest) && (last.flow == onward || last.flow == conditionalJump) {
			moved = append(moved, rest[len(moved)])
			continue
		}
		next, ok := r.padding(last.end())
		if _, taken := r.image.Extent(last.end()); !ok || taken && !function.Contains(last.end()) {
			return nil, errors.New("it is too short for a jump")
		}
		moved = append(moved, next)
	}
	if isEnteredInside(moved, targets) {
		return nil, errors.New("it jumps back into its first bytes")
	}
	return r.newHook(moved)
}

// hasPaddingBefore is true if a jump fits between a function and the one before it, and nothing runs through that gap.
func (r *Reader) hasPaddingBefore(start uint64) bool {
	const widestAlignment = 64
	for gap := range min(start, widestAlignment) {
		extent, found := r.image.Extent(start - gap - 1)
		if !found {
			continue
		}
		before, err := r.sweep(extent)
		if err != nil || gap < r.jumpLength() {
			return false
		}
		last := before.instructions[len(before.instructions)-1]
		isDead := last.flow == returns || last.flow == jump || last.flow == indirectJump
		for isDead && last.end() < start {
			last, isDead = r.padding(last.end())
		}
		return isDead
	}
	return false
}

// Changed is the code that Jump replaces.
func (h *Hook) Changed() elffile.Range {
	return elffile.Range{Start: cmp.Or(h.detour, h.Start), End: h.End}
}

// padding decodes a filler between two stretches of amd64 code.
func (r *Reader) padding(address uint64) (instruction, bool) {
	code, _ := r.image.Read(address, maxAMD64Length)
	next, ok := r.decode(code, address)
	bare := bytes.TrimLeft(code[:next.length], "\x66\x2e")
	return next, ok && len(bare) > 0 &&
		(bare[0] == 0x90 || bare[0] == 0xcc || bytes.HasPrefix(bare, []byte{0x0f, 0x1f}))
}

// IsCall is true for a hook on the call of a function that makes a system call.
func (h *Hook) IsCall() bool { return h.callee != 0 }

func (h *Hook) bytes(i instruction) []byte { return h.code[i.address-h.Start:][:i.length] }

func (i instruction) end() uint64 { return i.address + uint64(i.length) }

func errUnmovable(i instruction) error {
	return fmt.Errorf("the instruction at %#x cannot be moved", i.address)
}
