package symbols

import (
	"cmp"
	"debug/elf"
	"errors"
	"os"
	"slices"
	"strings"

	"iotrace/symbols/internal/code"
	"iotrace/symbols/internal/elffile"
)

// addHook is add for an engine inside the process.
func (s *scan) addHook(probe Probe, function elffile.Range, isGo bool) {
	name := cmp.Or(probe.Region, probe.Symbol)
	if s.plan.LoaderIsLibc && probe.Function >= 0 && familyOf(probe.Symbol) == stdio {
		if !slices.Contains(s.plan.Warnings, muslWarning) {
			s.warn(muslWarning)
		}
		return
	}
	hook, err := s.code.EntryHook(function)
	if isGo {
		err = errors.New("it is Go code, whose stacks move")
	} else if err == nil {
		err = s.patches().add(s.file, patch{Hook: hook, probe: len(s.plan.Probes)})
	}
	if err != nil {
		s.warn("%q cannot be patched (%v), so its calls are not counted; use the bpf engine", name, err)
	} else if probe.Address = hook.Start; probe.Function < 0 && s.code.Loops(function, hook.Start) {
		s.warn("%q loops back to its first instruction, so each turn counts as a call; choose its caller as the region",
			name)
	}
	// It is listed even without a patch, as its pattern did match.
	s.starts[function.Start] = len(s.plan.Probes)
	s.plan.Probes = append(s.plan.Probes, probe)
}

const muslWarning = "musl's stdio calls are not counted, only the system calls beneath them; leave stdio out of " +
	"--layers"

func (s *scan) patches() *Patches {
	if s.plan.Patches == nil {
		s.plan.Patches = newPatches(s.file)
	}
	return s.plan.Patches
}

// syscallLibraries start the sonames of the libraries whose own system call instructions are patched.
var syscallLibraries = []string{"libc.so", "libc.musl", "libpthread.so", "librt.so", "libaio.so", "liburing"}

// addRuntimeHooks patches the C library's system calls, and the function by which the dynamic loader tells a debugger
// of new libraries.
func (s *scan) addRuntimeHooks() {
	if !s.request.Inline {
		return
	}
	if s.plan.IsGo = s.file.HasSection(".go.buildinfo"); s.plan.IsGo {
		s.warn("it is Go code, which makes its system calls and starts programs without the C library, so those are " +
			"missing; use the bpf engine")
	}
	soname := strings.Join(s.file.Strings(elf.DT_SONAME), "")
	isMusl := s.plan.LoaderIsLibc && !s.file.IsProgram() || s.defines("__dls3")
	isLoader := isMusl || strings.HasPrefix(soname, "ld-")
	const uringSetup, uringEnter, uringRegister = 425, 426, 427 // On every architecture.
	switch {
	case isMusl,
		slices.ContainsFunc(syscallLibraries, func(start string) bool { return strings.HasPrefix(soname, start) }):
		s.addSyscallHooks()
	case isLoader:
		// Its reads are not recorded, but they must not be taken for those of a program's own assembly.
		s.plan.PatchesSyscalls = true
		s.addKnownSyscallHooks(s.request.Transfers)
	case s.file.IsProgram() && !s.plan.IsGo && s.request.Syscalls[uringSetup]:
		// The C library has no functions for these calls, so ordinary programs such as fio make them by themselves.
		s.addKnownSyscallHooks(map[int]bool{uringSetup: true, uringEnter: true, uringRegister: true})
	}
	if !isLoader {
		return
	}
	for symbol := range s.file.Symbols() {
		if symbol.IsFunction() && string(unversioned(symbol)) == "_dl_debug_state" {
			hook, err := s.code.EntryHook(symbol.Range())
			if err != nil || s.patches().add(s.file, patch{Hook: hook, probe: loaderHook}) != nil {
				break
			}
			return
		}
	}
	s.warn("this dynamic loader cannot be patched, so calls in libraries from dlopen are missing; use the bpf engine")
}

func (s *scan) addSyscallHooks() {
	missed := 0
	s.plan.PatchesSyscalls = true
	for _, text := range s.file.Initialized(elf.PF_X) {
		hooks, unhooked := s.code.SyscallHooks(text, s.file.Surroundings, s.request.Syscalls)
		missed += unhooked
		for _, hook := range hooks {
			if s.patches().add(s.file, patch{Hook: hook, probe: syscallHook}) != nil {
				missed++
			}
		}
	}
	if missed > 0 {
		s.warn("%d of its system call instructions cannot be patched, so some calls may be missing; use the bpf engine",
			missed)
	}
}

// addKnownSyscallHooks patches only the instructions that are certain to make one of the calls.
func (s *scan) addKnownSyscallHooks(numbers map[int]bool) {
	for _, text := range s.file.Initialized(elf.PF_X) {
		text.End = min(text.End, text.Start+mostSearchedBytes)
		hooks, _ := s.code.SyscallHooks(text, s.file.Surroundings, numbers)
		for _, hook := range hooks {
			if numbers[hook.Syscall] {
				// Without this patch, the library finds out that a call was made unseen.
				_ = s.patches().add(s.file, patch{Hook: hook, probe: syscallHook})
			}
		}
	}
}

// mostSearchedBytes bounds the search of a program's code for system calls.
const mostSearchedBytes = 64 << 20

// OwnSyscallsWarning is for a file that reads or writes without the C library. Its instructions are not patched, as
// code of that kind may run where a hook cannot, such as on a thread that the C library does not know.
const OwnSyscallsWarning = "it can read or write without the C library, and such calls are not counted; " +
	"use the bpf engine"

// warnOfOwnSyscalls does not wait for a program to make such a call, as the program may be killed before it can tell.
func (s *scan) warnOfOwnSyscalls() {
	if len(s.request.Transfers) > 0 && s.file.IsProgram() && !s.plan.IsGo {
		if known, _ := findSyscalls(s.file, s.request.Transfers); known {
			s.warn(OwnSyscallsWarning)
		}
	}
}

// MakesOwnSyscalls is true if a file has an instruction for one of the system calls, or one whose number is chosen at
// run time.
func MakesOwnSyscalls(reader *os.File, numbers map[int]bool) bool {
	info, err := reader.Stat()
	if err != nil {
		return false
	}
	file, err := elffile.Open(reader, info.Size(), hostMachine)
	if err != nil {
		return false
	}
	defer file.Release()
	if file.LoadSymbols() != nil {
		return false
	}
	known, unknown := findSyscalls(file, numbers)
	return known || unknown
}

func findSyscalls(file *elffile.File, numbers map[int]bool) (known, unknown bool) {
	for _, text := range file.Initialized(elf.PF_X) {
		text.End = min(text.End, text.Start+mostSearchedBytes)
		hasKnown, hasUnknown := code.NewReader(file, file.Machine).FindSyscalls(text, file.Surroundings, numbers)
		known, unknown = known || hasKnown, unknown || hasUnknown
	}
	return known, unknown
}

// A patch is a hook and what it is for: the index of a probe, or one of the constants below.
type patch struct {
	*code.Hook
	probe int
}

const loaderHook, syscallHook = -1, -2
