// Package symbols turns an ELF file into a plan of probes.
package symbols

import "iotrace/symbols/internal/code"

// A Request says what to look for.
type Request struct {
	// Symbols maps ELF symbol names to the caller's function numbers.
	Symbols map[string]int
	// Regions are names or globs of further functions, mangled or not.
	Regions []string
	// Inline asks for Patches, for an engine inside the process, and not for places for uprobes.
	// Syscalls then holds the numbers of the system calls that the C library must report.
	Inline   bool
	Syscalls map[int]bool
	// Transfers holds those of them that read or write.
	Transfers map[int]bool
}

// ABI tells how an MPI library represents its handles and constants.
type ABI uint8

// The MPI ABIs that can be told apart.
const (
	UnknownABI ABI = iota
	OpenMPI
	MPICH
	StandardABI
	SimGrid
)

// A Plan says where to probe one file.
type Plan struct {
	Probes []Probe
	// Patches is nil unless it was asked for and the file has something to patch.
	Patches *Patches
	// ABI is set if the file implements MPI.
	ABI ABI
	// DatatypePool is, for MPICH, the virtual address of the kind field of its
	// pool of derived datatypes, or 0 if that was not found.
	DatatypePool uint64
	// DatatypeBlocks is the virtual address of that pool's indirect field, whose
	// distance from kind depends on the version.
	DatatypeBlocks uint64
	// DatatypeSizeOffset is where a datatype object holds its 64-bit size, or 0 if unknown.
	DatatypeSizeOffset int32
	// SelectionOffset is where an ADIOS2 variable holds the type of its selection, or 0 if unknown. BlockSelection
	// is the type that selects a writer's block.
	SelectionOffset, BlockSelection uint32
	// HDF5Identifiers is the virtual address of HDF5's table of identifiers, or 0. Inline plans do without it.
	HDF5Identifiers uint64

	// World and Self are the virtual addresses of Open MPI's predefined
	// communicators or, if ThroughSlots, of pointers to them.
	World, Self  uint64
	ThroughSlots bool

	// IsStatic is true for a program that runs without a dynamic loader.
	IsStatic bool
	// Coroutines is true if the file runs MPI ranks as coroutines.
	Coroutines bool
	// LoaderIsLibc is true if the program's dynamic loader is also its C library.
	LoaderIsLibc bool
	// With Request.Inline, IsGo is true for Go code, and PatchesSyscalls for the C library and its kin.
	IsGo, PatchesSyscalls bool
	// Warnings name what the file may hold that cannot be probed.
	Warnings []string
	// NearRegions maps each pattern without a match here to similar names.
	NearRegions map[string][]string
}

// A Probe is one function. No two probes of a plan share an offset.
type Probe struct {
	Symbol string
	// Function is the number from Request.Symbols. For a region it is -1, and
	// Region is the readable name. Patterns are those that it matched.
	Function int
	Region   string
	Patterns []string

	// Place is for the entry probe. Any of the Alternatives does as well.
	Place
	Alternatives []Place

	// Exits end the function, and TailJumps are the file offsets of jumps that leave it for unknown code.
	// There are neither if it is Undecodable.
	Exits       []Exit
	TailJumps   []uint64
	Undecodable bool
}

// A Place is an instruction that runs once in each call, with the arguments as the caller left them.
type Place struct {
	// Offset is in the file, and Address is the same place as a virtual address.
	Offset, Address uint64
	// Depth is how far the stack pointer is below that at the function's first instruction.
	Depth int32
	// Emulated is true if the kernel need not single-step the instruction.
	Emulated bool
}

// An Exit is an instruction after which a function does nothing but return.
type Exit struct {
	Offset uint64
	code.Exit
}

// CanProbe says whether a uprobe is safe on the instruction that some machine code starts with.
func CanProbe(machineCode []byte) bool { return code.CanProbe(machineCode, hostMachine) }
