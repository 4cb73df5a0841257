package symbols

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"iotrace/symbols/internal/code"
	"iotrace/symbols/internal/elffile"
)

var hostMachine = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]

// Scan plans the probes for one program or library. Any other file gets an
// empty plan, and only a damaged or unreadable one an error. Both that and the plan's
// Warnings call the file "it", for the caller knows its name.
// Scan leaves the file's position alone and may be called concurrently.
func Scan(file *os.File, request Request) (*Plan, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return &Plan{}, nil
	}
	plan, err := scanELF(file, info.Size(), hostMachine, request)
	if err != nil {
		return nil, fmt.Errorf("its symbols cannot be read: %w; rebuild or reinstall it", err)
	}
	return plan, nil
}

// ScanPath is Scan for a file that is not open.
func ScanPath(path string, request Request) (*Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Scan(file, request)
}

// A scan is the work on one file.
type scan struct {
	*index
	file        *elffile.File
	code        *code.Reader
	request     Request
	plan        *Plan
	implemented map[*family]bool
	// starts maps a function's address to its index in the plan's probes.
	starts map[uint64]int
	// places has the address of each probe.
	places map[uint64]bool
}

func scanELF(reader io.ReaderAt, size int64, machine elf.Machine, request Request) (*Plan, error) {
	file, err := elffile.Open(reader, size, machine)
	switch {
	case errors.Is(err, elffile.ErrNotELF):
		return &Plan{}, nil
	case errors.Is(err, elffile.ErrForeign):
		return foreignPlan(io.NewSectionReader(reader, 0, size), request), nil
	case err != nil:
		return nil, err
	}
	defer file.Release()
	if err := file.LoadSymbols(); err != nil {
		return nil, err
	}
	s := &scan{
		index: newIndex(file, request.Symbols), file: file, code: code.NewReader(file, machine), request: request,
		plan: &Plan{}, implemented: map[*family]bool{}, starts: map[uint64]int{}, places: map[uint64]bool{},
	}
	s.describeMPI()
	s.describeADIOS2()
	s.describeHDF5()
	s.plan.IsStatic = file.IsStatic()
	s.plan.LoaderIsLibc = s.defines(muslMarkers...) || strings.Contains(file.Interpreter(), "ld-musl")
	s.addRuntimeHooks()
	s.addFunctions()
	s.addRegions()
	s.warnOfStrippedLibraries()
	s.warnOfOwnSyscalls()
	return s.plan, nil
}

// addFunctions goes by function number, so the lowest of aliases wins.
func (s *scan) addFunctions() {
	numbers := s.request.Symbols
	names := slices.SortedFunc(maps.Keys(s.requested), func(a, b string) int {
		return cmp.Or(cmp.Compare(numbers[a], numbers[b]), cmp.Compare(a, b))
	})
	for _, name := range names {
		if !s.implements(familyOf(name)) {
			continue
		}
		versions := s.requested[name]
		for _, symbol := range versions {
			// An old version that calls the new one is counted there.
			callsIt := func(other elffile.Symbol) bool {
				return other.Range().Start != symbol.Range().Start &&
					s.code.Branches(symbol.Range(), other.Range().Start)
			}
			if !slices.ContainsFunc(versions, callsIt) {
				s.add(Probe{Symbol: name, Function: numbers[name]}, symbol.Range(), false)
			}
		}
	}
}

func (s *scan) warn(format string, arguments ...any) {
	s.plan.Warnings = append(s.plan.Warnings, fmt.Sprintf(format, arguments...))
}
