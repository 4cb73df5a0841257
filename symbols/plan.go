// Package symbols turns an ELF file into a plan of probes.
package symbols

// A Request says what to look for.
type Request struct {
	// Symbols maps ELF symbol names to the caller's function numbers.
	Symbols map[string]int
	// Regions are names or globs of further functions, mangled or not.
	Regions []string
	// FindExits asks for the Exits and TailJumps of every probe.
	FindExits bool
	// Inline asks for Patches, for an engine inside the process, and not for places for uprobes.
	// Syscalls then holds the numbers of the system calls that the C library must report.
	Inline   bool
	Syscalls map[int]bool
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

	// World and Self are the virtual addresses of Open MPI's predefined
	// communicators or, if ThroughSlots, of pointers to them.
	World, Self  uint64
	ThroughSlots bool

	// Hazard says why a process that holds this file may not survive a return
	// probe on a library call, or is empty.
	Hazard string
	// Coroutines is true if the file runs MPI ranks as coroutines.
	Coroutines bool
	// LoaderIsLibc is true if the program's dynamic loader is also its C library.
	LoaderIsLibc bool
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

	// Offset is in the file, and Address is the same place as a virtual address.
	// The stack pointer and arguments there are as at the function's entry.
	Offset, Address uint64
	// Emulated is true if the kernel need not single-step that instruction.
	Emulated bool

	// NoReturnProbe marks a region that exceptions or a moving stack may cross.
	// Such a probe always has its Exits and TailJumps.
	NoReturnProbe bool
	// Exits are the file offsets of the return instructions that end the
	// function, and TailJumps those of jumps that leave it for unknown code.
	Exits, TailJumps []uint64
}
