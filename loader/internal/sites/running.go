package sites

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"iotrace/bpf/native"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/records"
)

// inProcessLibrary is the name under which a process has that engine's code.
const inProcessLibrary = "/memfd:iotrace"

// MappedCode describes a running process's mapping. If the file is gone it has no status, and so is never read.
func MappedCode(pid int, m running.Mapping) Code {
	code := Code{Start: m.Start, End: m.End, Offset: m.Offset, Name: m.Name}
	if unix.Stat(fmt.Sprintf("/proc/%d/root%s", pid, m.Name), &code.Stat) != nil &&
		unix.Stat(m.Name, &code.Stat) != nil || code.Stat.Ino != m.Inode {
		code.Stat = unix.Stat_t{}
	}
	return code
}

// hooks holds the places in the in-process engine's library that stand for others on a stack. See origins.h.
type hooks struct {
	process *running.Process
	// bias is 0 if the process does not have the library.
	bias uint64
}

func hooksOf(process *running.Process, code []running.Mapping) hooks {
	for _, m := range code {
		if m.Name != inProcessLibrary {
			continue
		}
		library, _ := native.Parsed()
		isCode := func(segment *elf.Prog) bool { return segment.Flags&elf.PF_X != 0 }
		segment := library.Progs[slices.IndexFunc(library.Progs, isCode)]
		return hooks{process, m.Start - m.Offset + segment.Off - segment.Vaddr}
	}
	return hooks{}
}

// standsFor gives the program's address for that of a hook, and any other as it is.
func (h hooks) standsFor(address uint64) uint64 {
	const slotBytes, stubBytes = 16, 64
	if h.bias == 0 {
		return address
	}
	_, symbols := native.Parsed()
	slots, returns, stubs := symbols["call_sites"], symbols["return_addresses"], symbols["syscall_stubs"]
	if slot := (address - h.bias - slots.Value) / slotBytes; slot < returns.Size/wordSize {
		return h.process.Word(h.bias + returns.Value + slot*wordSize)
	}
	if runtime.GOARCH == "amd64" && address-h.bias-stubs.Value < stubs.Size {
		return h.process.Word(address&^(stubBytes-1) + stubBytes - wordSize)
	}
	return address
}

// withPatches lists the mappings of code. The in-process engine replaces the pages that it patches with ones that have
// no name, so each mapping takes in such neighbours.
func withPatches(all []running.Mapping) (code []running.Mapping) {
	isPatch := func(i int) bool { return i >= 0 && i < len(all) && all[i].Executable && all[i].Name == "" }
	for i, m := range all {
		if !m.IsCode() {
			continue
		}
		if isPatch(i-1) && all[i-1].End == m.Start && m.Start-all[i-1].Start <= m.Offset {
			m.Start, m.Offset = all[i-1].Start, m.Offset-(m.Start-all[i-1].Start)
		}
		if isPatch(i+1) && all[i+1].Start == m.End {
			m.End = all[i+1].End
		}
		// The pieces of one file now overlap.
		if last := len(code) - 1; last >= 0 && code[last].Inode == m.Inode && code[last].End >= m.Start {
			code[last].End = m.End
		} else {
			code = append(code, m)
		}
	}
	return code
}

// AddOpenCall returns the number of the site of a call that a process is in. The stack above a call stays as it is, so
// the result is right if the call is seen afterwards not to have returned.
func (t *Table) AddOpenCall(process *running.Process, at records.Origin, frame *records.Frame,
	asUser func(func()),
) (number int32) {
	const stackBytes = 64 << 10
	mappings := withPatches(process.Mappings())
	hooks := hooksOf(process, mappings)
	switch returnsTo := hooks.standsFor(process.Word(at.Sp - wordSize)); {
	case frame.State&records.FrameSyscall != 0:
		// With BPF the link is an address in the kernel.
		at.Link = 0
	case runtime.GOARCH != "amd64":
	case returnsTo != 0 && (returnsTo == frame.ReturnAddress || returnsTo == hooks.standsFor(at.Pc)):
		at.Pc = returnsTo
	default:
		// The program has jumped out of the call, or a return probe hides where it came from.
		return 0
	}
	at.Pc = hooks.standsFor(at.Pc)
	stack := make([]byte, stackBytes)
	stack = stack[:process.Read(at.Sp, stack)/wordSize*wordSize]
	for word := range slices.Chunk(stack, wordSize) {
		binary.NativeEndian.PutUint64(word, hooks.standsFor(binary.NativeEndian.Uint64(word)))
	}
	asUser(func() {
		var space Space
		for _, m := range mappings {
			if m.Name != inProcessLibrary {
				code := MappedCode(process.PID, m)
				space = t.AddCode(space, code.Note(0, process.PID, 0))
			}
		}
		number = t.AddStack(space, append(records.Encode(&records.StackHead{Origin: at}), stack...))
	})
	return number
}
