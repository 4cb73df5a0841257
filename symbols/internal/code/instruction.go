// Package code reads machine code to find where a function may be probed.
//
// A probe inside an instruction would corrupt the program. So a stretch of code
// is trusted only if it decodes from its first byte exactly to its last, and
// all its branches land on instruction boundaries.
package code

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"

	"iotrace/symbols/internal/elffile"
)

// maxFragmentSize bounds the work for one function.
const maxFragmentSize = 4 << 20

// An Image is the code of a program, by virtual address.
type Image interface {
	Read(address, size uint64) ([]byte, error)
	// Extent finds the function, or split-off part of one, around an address.
	Extent(address uint64) (elffile.Range, bool)
	// Import describes the symbol whose address the dynamic loader puts into a slot.
	Import(slot uint64) elffile.Import
}

// flow is where control goes after an instruction.
type flow uint8

const (
	onward flow = iota
	call
	jump
	conditionalJump
	indirectJump
	returns
)

type instruction struct {
	address uint64
	// target is set for a direct call or jump.
	target uint64
	length uint8
	// relativeAt is where an amd64 instruction holds an operand's distance from its end, or 0.
	relativeAt uint8
	flow       flow
	// emulated is true if the kernel runs it without a single step.
	emulated bool
	// refused is true if the kernel cannot probe it. One such place would fail
	// a whole link, and older kernels mistake some vector instructions for jumps.
	refused bool
	// vectorOnly is true if it certainly leaves the integer registers alone.
	vectorOnly bool
}

func (i instruction) isDirectJump() bool { return i.flow == jump || i.flow == conditionalJump }

// A Reader decodes the functions of one image.
type Reader struct {
	image  Image
	x86    bool
	decode func(code []byte, address uint64) (instruction, bool)
	// budget is the bytes left to decode, so that no file can take long.
	budget uint64
	// recent holds the latest fragments, as a function is read for its entries and again for its exits.
	recent  map[elffile.Range]*fragment
	callees map[uint64]elffile.Import
}

// NewReader serves amd64 and arm64.
func NewReader(image Image, machine elf.Machine) *Reader {
	r := &Reader{image: image, decode: decodeARM64, budget: 64 * maxFragmentSize}
	r.recent, r.callees = map[elffile.Range]*fragment{}, map[uint64]elffile.Import{}
	if machine == elf.EM_X86_64 {
		r.x86, r.decode = true, decodeAMD64
	}
	return r
}

// A fragment is a contiguous, fully decoded part of a function.
type fragment struct {
	elffile.Range
	code         []byte
	instructions []instruction
}

func (r *Reader) sweep(extent elffile.Range) (*fragment, error) {
	size := extent.End - extent.Start
	switch {
	case r.recent[extent] != nil && size <= r.budget:
		r.budget -= size
		return r.recent[extent], nil
	case size == 0:
		return nil, fmt.Errorf("the length of the code at %#x is unknown", extent.Start)
	case size > min(maxFragmentSize, r.budget):
		return nil, fmt.Errorf("the code at %#x is too long to decode", extent.Start)
	}
	r.budget -= size
	code, err := r.image.Read(extent.Start, size)
	if err != nil || uint64(len(code)) != size {
		return nil, fmt.Errorf("the code at %#x is not in the file", extent.Start)
	}
	f := &fragment{extent, code, make([]instruction, 0, size/4+1)}
	for at := uint64(0); at < size; {
		next, ok := r.decode(code[at:], extent.Start+at)
		if !ok {
			return nil, fmt.Errorf("the instruction at %#x is unknown", extent.Start+at)
		}
		f.instructions = append(f.instructions, next)
		at += uint64(next.length)
	}
	for _, i := range f.instructions {
		if (i.isDirectJump() || i.flow == call) && f.Contains(i.target) && !f.hasBoundary(i.target) {
			return nil, fmt.Errorf("the branch at %#x lands inside an instruction", i.address)
		}
	}
	if len(r.recent) >= maxFragments {
		clear(r.recent)
	}
	r.recent[extent] = f
	return f, nil
}

func (f *fragment) indexOf(address uint64) (int, bool) {
	return slices.BinarySearchFunc(f.instructions, address, func(i instruction, address uint64) int {
		return cmp.Compare(i.address, address)
	})
}

func (f *fragment) hasBoundary(address uint64) bool {
	_, found := f.indexOf(address)
	return found
}

func (f *fragment) bytes(i instruction) []byte {
	return f.code[i.address-f.Start:][:i.length]
}

// Branches reports whether a function calls or jumps directly to an address.
func (r *Reader) Branches(function elffile.Range, target uint64) bool {
	f, err := r.sweep(function)
	return err == nil && slices.ContainsFunc(f.instructions, func(i instruction) bool { return i.target == target })
}
