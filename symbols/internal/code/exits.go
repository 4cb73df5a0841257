package code

import (
	"fmt"
	"slices"

	"iotrace/symbols/internal/elffile"
)

// maxFragments bounds how far tail calls are followed.
const maxFragments = 32

// Exits are the addresses at which control leaves a function for good.
type Exits struct {
	Returns []uint64
	// TailJumps hand the caller's return address to code that is not known.
	TailJumps []uint64
}

// Exits follows jumps into the function's cold parts and into the local
// functions that it ends with. It finds all exits or fails.
func (r *Reader) Exits(function elffile.Range) (Exits, error) {
	whole := r.walk(function)
	if whole.err != nil {
		return Exits{}, whole.err
	}
	slices.Sort(whole.Returns)
	slices.Sort(whole.TailJumps)
	return Exits{slices.Compact(whole.Returns), slices.Compact(whole.TailJumps)}, nil
}

// A body is all the code that a function may run in its own frame.
type body struct {
	Exits
	reader    *Reader
	fragments []*fragment
	err       error
}

func (r *Reader) walk(function elffile.Range) *body {
	first, err := r.sweep(function)
	b := &body{reader: r, fragments: []*fragment{first}, err: err}
	for n := 0; n < len(b.fragments) && b.err == nil; n++ {
		f := b.fragments[n]
		for index, i := range f.instructions {
			switch {
			case i.refused && (i.flow == returns || i.flow == jump && !f.Contains(i.target)):
				b.err = fmt.Errorf("the kernel cannot probe the instruction at %#x", i.address)
			case i.flow == returns:
				b.Returns = append(b.Returns, i.address)
			case i.flow == indirectJump && !r.isSwitch(f, index):
				b.TailJumps = append(b.TailJumps, i.address)
			case i.isDirectJump() && !f.Contains(i.target):
				b.follow(i)
			}
		}
	}
	return b
}

func (b *body) follow(i instruction) {
	for _, f := range b.fragments {
		if f.Contains(i.target) {
			if !f.hasBoundary(i.target) {
				b.err = fmt.Errorf("the branch at %#x lands inside an instruction", i.address)
			}
			return
		}
	}
	stubJump, isStub := b.reader.stubJump(i.target)
	switch {
	case !isStub && b.extend(i.target):
	case i.flow == jump:
		b.TailJumps = append(b.TailJumps, i.address)
	case isStub:
		// A probe on the branch would also fire when it is not taken.
		b.TailJumps = append(b.TailJumps, stubJump)
	default:
		b.err = fmt.Errorf("the branch at %#x leads to code that cannot be decoded", i.address)
	}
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
