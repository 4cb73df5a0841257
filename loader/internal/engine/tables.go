package engine

import (
	"bytes"
	"maps"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"iotrace/aggregate/profile"
	"iotrace/internal/launchers"
	"iotrace/loader/internal/records"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// CalibrationFunction is the number under which an engine may trace a function of its own, to measure its cost.
const CalibrationFunction = 2

// Tables number the traced functions and the MPI libraries, and give them in the form that the C reads.
// They are safe for concurrent use.
type Tables struct {
	patterns []string
	symbols  map[string]int

	mutex     sync.Mutex
	functions []catalog.Function
	regions   map[string]int
	matches   symbols.RegionMatches
	// libraries begins with an empty one, for the files that are no MPI.
	libraries                        []records.Library
	tooManyRegions, tooManyLibraries bool
}

// NewTables numbers the functions of the given layers. Regions get their numbers as they are found.
func NewTables(layers, regions []string) (*Tables, error) {
	selected, err := catalog.Select(layers)
	if err != nil {
		return nil, err
	}
	// Number 0 stands for the call paths past the limit.
	reserved := []catalog.Function{0: catalog.Region(profile.Folded), 1: catalog.Catch(),
		CalibrationFunction: catalog.Region("")}
	functions := slices.Concat(reserved, selected)
	return &Tables{
		patterns: regions, symbols: catalog.BySymbol(functions), regions: map[string]int{},
		functions: functions, libraries: make([]records.Library, 1),
	}, nil
}

// Request says what to look for in each file.
func (t *Tables) Request() symbols.Request {
	return symbols.Request{Symbols: t.symbols, Regions: t.patterns}
}

// InlineRequest is Request for an engine inside the process, which traces some more functions.
func (t *Tables) InlineRequest() symbols.Request {
	request := symbols.Request{Symbols: maps.Clone(t.symbols), Regions: t.patterns, Inline: true}
	for number, function := range t.Functions() {
		for _, symbol := range function.InlineSymbols {
			request.Symbols[symbol] = number
		}
	}
	return request
}

// Functions is indexed by function number. The caller must not change it.
func (t *Tables) Functions() []catalog.Function {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clip(t.functions)
}

// AddPlan notes which regions a file holds. It returns the number of the MPI, ADIOS2 or HDF5 library that the file is,
// or 0. Copies of HDF5 leave half of the numbers to the others, which cannot do without.
func (t *Tables) AddPlan(plan *symbols.Plan) (number uint8) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.matches.Add(plan)
	if plan.ABI == symbols.UnknownABI && plan.SelectionOffset == 0 &&
		(plan.HDF5Identifiers == 0 || len(t.libraries) >= records.MaxLibraries/2) {
		return 0
	}
	library := records.Library{
		Abi: uint32(plan.ABI), DatatypeSizeOffset: plan.DatatypeSizeOffset,
		DatatypePool: plan.DatatypePool, DatatypeBlocks: plan.DatatypeBlocks, World: plan.World, Self: plan.Self,
		SelectionOffset: plan.SelectionOffset, BlockSelection: plan.BlockSelection,
		Hdf5Identifiers: plan.HDF5Identifiers,
	}
	if plan.ThroughSlots {
		library.ThroughSlots = 1
	}
	if at := slices.Index(t.libraries, library); at >= 0 {
		return uint8(at)
	}
	if len(t.libraries) == records.MaxLibraries {
		t.tooManyLibraries = true
		return 0
	}
	t.libraries = append(t.libraries, library)
	return uint8(len(t.libraries) - 1)
}

// Number returns a probe's function number, or 0 if none is left for a region.
func (t *Tables) Number(probe *symbols.Probe) int {
	if probe.Function >= 0 {
		return probe.Function
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if _, known := t.regions[probe.Region]; !known {
		if len(t.functions) == records.MaxFunctions {
			t.tooManyRegions = true
			return 0
		}
		t.regions[probe.Region] = len(t.functions)
		t.functions = append(t.functions, catalog.Region(probe.Region))
	}
	return t.regions[probe.Region]
}

// UnmatchedRegions returns an error for each pattern that has matched in no file.
func (t *Tables) UnmatchedRegions() []error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.matches.Unmatched(t.patterns)
}

// Warnings name the regions that were not found, and what did not fit.
func (t *Tables) Warnings() (warnings []profile.Warning) {
	for _, fault := range t.UnmatchedRegions() {
		warnings = append(warnings, profile.Incomplete("%v", fault))
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.tooManyRegions {
		warnings = append(warnings, profile.Incomplete(
			"The regions match more than %d functions, and the rest are not traced; use a narrower pattern.",
			len(t.regions)))
	}
	if t.tooManyLibraries {
		warnings = append(warnings, profile.Incomplete(
			"More than %d MPI libraries are in use, so the sizes and peers of the rest are unknown.",
			len(t.libraries)-1))
	}
	return warnings
}

// Libraries says how to read the handles of each MPI library.
func (t *Tables) Libraries() *[records.MaxLibraries]records.Library {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var libraries [records.MaxLibraries]records.Library
	copy(libraries[:], t.libraries)
	return &libraries
}

// Library is one entry of Libraries.
func (t *Tables) Library(number uint8) records.Library {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.libraries[number]
}

// Rows describes every function. The numbers that are still free are described as regions, so it never changes.
func (t *Tables) Rows() *[records.MaxFunctions]records.Function {
	var rows [records.MaxFunctions]records.Function
	frequent := map[records.Function]uint8{}
	for i, function := range slices.Backward(catalog.Frequent()) {
		frequent[rowOf(&function)] = uint8(i + 1)
	}
	functions, region := t.Functions(), catalog.Region("")
	for number := range rows {
		function := &region
		if number < len(functions) {
			function = &functions[number]
		}
		rows[number] = rowOf(function)
		rows[number].Frequent = frequent[rows[number]]
	}
	return &rows
}

func rowOf(function *catalog.Function) records.Function {
	// The C struct is generated from catalog.Args, so the two have one layout.
	positions := (*[unsafe.Sizeof(function.Args)]uint8)(unsafe.Pointer(&function.Args))[:]
	return records.Function{
		Flags: uint32(function.Flags), Handles: uint8(function.Handles), Effect: uint8(function.Effect),
		Result: uint8(function.Result), Size: uint8(function.Size),
		LastArg: slices.Max(positions), Args: records.Decode[records.Args](positions),
	}
}

// Syscalls gives the function number of each of this architecture's system calls, or 0.
func (t *Tables) Syscalls() *[records.MaxSyscalls]uint16 {
	var numbers [records.MaxSyscalls]uint16
	for number, function := range t.Functions() {
		if syscall, ok := function.Numbers[runtime.GOARCH]; ok {
			numbers[syscall] = uint16(number)
		}
	}
	return &numbers
}

// TracesQueues is true if the requests of io_uring and Linux AIO, and page faults, have rows.
func (t *Tables) TracesQueues() bool {
	return slices.ContainsFunc(t.Functions(),
		func(f catalog.Function) bool { return f.Family == profile.FamilyRequest })
}

// TracesMessages is true if some function's messages are counted.
func (t *Tables) TracesMessages() bool {
	return slices.ContainsFunc(t.Functions(), func(f catalog.Function) bool { return f.Flags&catalog.FlagMessage != 0 })
}

// RankVariables lets the C pick the variables that tell a rank out of an environment.
func RankVariables() *[records.MaxVariables]records.Variable {
	var variables [records.MaxVariables]records.Variable
	for i, name := range launchers.Variables() {
		variables[i].Text = records.Decode[[3]uint64]([]byte(name + "="))
		variables[i].Mask = records.Decode[[3]uint64](bytes.Repeat([]byte{0xff}, len(name)+1))
	}
	return &variables
}
