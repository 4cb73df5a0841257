package code

import (
	"cmp"
	"fmt"
	"slices"

	"iotrace/symbols/internal/elffile"
)

// maxFragments bounds how far tail calls are followed.
const maxFragments = 32

// Exits are the places at which control leaves a function for good.
type Exits struct {
	Returns []Exit
	// TailJumps are the addresses of the jumps that hand the caller's return address to code that is not known.
	TailJumps []uint64
}

// Exits follows jumps into the function's cold parts, and into the functions of the same file that it ends with.
// It finds all exits or fails. No exit lies between the function's start and the address `entered`.
func (r *Reader) Exits(function elffile.Range, entered uint64) (Exits, error) {
	whole := r.walkThrough(function, true)
	if whole.err != nil {
		return Exits{}, whole.err
	}
	exits := whole.earlyExits()
	if len(exits) == 0 || slices.ContainsFunc(exits, func(e Exit) bool {
		return function.Start <= e.Address && e.Address < entered
	}) {
		exits = whole.returns
	}
	exits = append(exits, whole.failures...)
	slices.SortFunc(exits, func(a, b Exit) int { return cmp.Compare(a.Address, b.Address) })
	slices.Sort(whole.tailJumps)
	return Exits{slices.Compact(exits), slices.Compact(whole.tailJumps)}, nil
}

// A body is all the code that a function may run in its own frame.
type body struct {
	reader       *Reader
	followsStubs bool
	fragments    []*fragment
	// failures are the starts of the error handlers that the function jumps to.
	returns, failures []Exit
	tailJumps         []uint64
	// hasSwitch is true if some jumps within the body have unknown targets.
	hasSwitch bool
	err       error
}

func (r *Reader) walk(function elffile.Range) *body { return r.walkThrough(function, false) }

func (r *Reader) walkThrough(function elffile.Range, followsStubs bool) *body {
	first, err := r.sweep(function)
	b := &body{reader: r, followsStubs: followsStubs, fragments: []*fragment{first}, err: err}
	for n := 0; n < len(b.fragments) && b.err == nil; n++ {
		f := b.fragments[n]
		for index, i := range f.instructions {
			switch {
			case i.refused && (i.flow == returns || i.flow == jump && !f.Contains(i.target)):
				b.err = fmt.Errorf("the kernel cannot probe the instruction at %#x", i.address)
			case i.flow == returns:
				b.returns = append(b.returns, plainExit(i))
			case i.flow == indirectJump && r.isSwitch(f, index):
				b.hasSwitch = true
			case i.flow == indirectJump && !b.followStub(i.address):
				b.tailJumps = append(b.tailJumps, i.address)
			case i.isDirectJump() && !f.Contains(i.target):
				b.follow(i)
			}
		}
	}
	return b
}

func (b *body) instructionAt(address uint64) (instruction, bool) {
	for _, f := range b.fragments {
		if index, found := f.indexOf(address); found {
			return f.instructions[index], true
		}
	}
	return instruction{}, false
}

func (b *body) follow(i instruction) {
	if slices.ContainsFunc(b.fragments, func(f *fragment) bool { return f.Contains(i.target) }) {
		if _, ok := b.instructionAt(i.target); !ok {
			b.err = fmt.Errorf("the branch at %#x lands inside an instruction", i.address)
		}
		return
	}
	stubJump, isStub := b.reader.stubJump(i.target)
	switch {
	case b.followStub(i.target), !isStub && b.extend(i.target):
	case i.flow == jump:
		b.tailJumps = append(b.tailJumps, i.address)
	case isStub:
		// A probe on the branch would also fire when it is not taken.
		b.tailJumps = append(b.tailJumps, stubJump)
	default:
		b.err = fmt.Errorf("the branch at %#x leads to code that cannot be decoded", i.address)
	}
}

// followStub goes on where a jump through the GOT leads to a function of the same file.
func (b *body) followStub(address uint64) bool {
	if !b.followsStubs {
		return false
	}
	callee := b.reader.callee(address)
	if callee.Address == 0 {
		return false
	}
	if b.reader.reportsFailure(address) {
		// This probe matches only after a jump. An ordinary call of the handler has another stack pointer.
		handler := Exit{Address: callee.Address, Emulated: true, Condition: Always, Frame: StackPointer,
			Result: NoRegister, Addend: -1}
		b.failures = append(b.failures, handler)
		return true
	}
	_, known := b.instructionAt(callee.Address)
	return known || b.extend(callee.Address)
}

func (b *body) extend(target uint64) bool {
	extent, ok := b.reader.image.Extent(target)
	if !ok || len(b.fragments) >= maxFragments {
		return false
	}
	f, err := b.reader.sweep(extent)
	if err != nil || !f.hasBoundary(target) {
		return false
	}
	b.fragments = append(b.fragments, f)
	return true
}
