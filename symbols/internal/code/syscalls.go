package code

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"iotrace/symbols/internal/elffile"
)

// unknownSyscall is the number of a system call that is chosen at run time.
const unknownSyscall = -1

const loadsSigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00"

func (r *Reader) syscallInstruction() []byte {
	if r.x86 {
		return []byte{0x0f, 0x05}
	}
	return []byte{0x01, 0x00, 0x00, 0xd4}
}

// A syscallSite is a system call instruction, by its index in its function.
type syscallSite struct {
	function *fragment
	index    int
	// targets are the addresses to which the function branches.
	targets []uint64
}

// syscallSites yields the system call instructions of code that starts at `base`. `around` gives a stretch of whole
// instructions around an address.
func (r *Reader) syscallSites(code []byte, base uint64, around func(uint64) elffile.Range) iter.Seq[syscallSite] {
	return func(yield func(syscallSite) bool) {
		for at := 0; at < len(code); {
			found := bytes.Index(code[at:], r.syscallInstruction())
			if found < 0 {
				return
			}
			at += found + 1
			// glibc's unwind data for the return from a signal handler starts in the middle of the instruction before.
			if bytes.HasSuffix(code[:at-1], []byte(loadsSigreturn)) {
				continue
			}
			first := base + uint64(at-1)
			function := around(first)
			own, targets, err := r.branchTargets(function)
			if err != nil {
				continue // The bytes were data.
			}
			at = max(at, int(function.End-base))
			for index, i := range own.instructions {
				if i.address >= first && bytes.Equal(own.bytes(i), r.syscallInstruction()) &&
					!yield(syscallSite{own, index, targets}) {
					return
				}
			}
		}
	}
}

// SyscallHooks finds a hook for each instruction in the text that may make a wanted system call, and counts those for
// which there is none.
func (r *Reader) SyscallHooks(text elffile.Range, around func(uint64) elffile.Range,
	wanted map[int]bool) (hooks []*Hook, missed int) {
	code, _ := r.image.Read(text.Start, text.End-text.Start)
	cancellable := r.findCancellable(code, text.Start)
	if cancellable.Start != 0 {
		hooks = r.callHooks(code, text.Start, cancellable.Start, around)
	}
	var function *fragment
	previous := unknownSyscall
	for site := range r.syscallSites(code, text.Start, around) {
		if cancellable.Contains(site.function.instructions[site.index].address) {
			continue
		}
		number := r.syscallNumber(site.function, site.index, site.targets)
		skips := number != unknownSyscall && !wanted[number] ||
			site.function == function && r.exitsWithoutStack(previous, number)
		if function, previous = site.function, number; skips {
			continue
		}
		if hook := r.syscallHook(site.function, site.index, site.targets); hook != nil {
			hook.Syscall, hooks = number, append(hooks, hook)
		} else {
			missed++
		}
	}
	return hooks, missed
}

// FindSyscalls says whether the text has an instruction for one of the system calls, and whether it has one whose
// number is chosen at run time.
func (r *Reader) FindSyscalls(text elffile.Range, around func(uint64) elffile.Range,
	numbers map[int]bool) (known, unknown bool) {
	code, _ := r.image.Read(text.Start, text.End-text.Start)
	for site := range r.syscallSites(code, text.Start, around) {
		number := r.syscallNumber(site.function, site.index, site.targets)
		if number == unknownSyscall && r.x86 {
			number = heldNumber(site.function, site.index)
		}
		known, unknown = known || numbers[number], unknown || number == unknownSyscall
	}
	return known, unknown
}

// heldNumber finds the number that a loop keeps in another register, as libgomp does with futex's. It goes by the
// order of the code and not by its branches, which is good enough to choose a warning but not to leave out a patch.
func heldNumber(f *fragment, index int) int {
	const rax = Register(0)
	register, isEpilogue := rax, false
	for _, i := range slices.Backward(f.instructions[:index]) {
		decoded, _ := x86asm.Decode(f.bytes(i), 64)
		isEpilogue = decoded.Op == x86asm.RET || isEpilogue && i.flow == onward
		onlyReads := decoded.Op == x86asm.CMP || decoded.Op == x86asm.TEST
		if target, _ := registerOf(decoded.Args[0]); isEpilogue || onlyReads || target != register {
			continue
		}
		if number, ok := decoded.Args[1].(x86asm.Imm); ok && decoded.Op == x86asm.MOV {
			return int(number)
		}
		if register, _ = registerOf(decoded.Args[1]); decoded.Op != x86asm.MOV || register == NoRegister {
			break
		}
	}
	return unknownSyscall
}

// exitsWithoutStack knows how musl ends a detached thread: munmap of its stack, and then exit.
func (r *Reader) exitsWithoutStack(previous, number int) bool {
	if r.x86 {
		return previous == 11 && number == 60
	}
	return previous == 215 && number == 93
}

// syscallNumber looks back for the constant that is put into the number's register.
func (r *Reader) syscallNumber(f *fragment, index int, targets []uint64) int {
	for ; index > 0 && !slices.Contains(targets, f.instructions[index].address); index-- {
		i := f.instructions[index-1]
		if i.flow != onward && i.flow != conditionalJump || bytes.Equal(f.bytes(i), r.syscallInstruction()) {
			break
		}
		if !r.x86 {
			const moveToX8, mask, x8 = 0x52800008, 0x7fe0001f, 8
			if word := binary.LittleEndian.Uint32(f.bytes(i)); word&mask == moveToX8 {
				return int(word >> 5 & 0xffff)
			} else if word&31 == x8 || word>>10&31 == x8 {
				break
			}
			continue
		}
		decoded, _ := x86asm.Decode(f.bytes(i), 64)
		if target := decoded.Args[0]; target != x86asm.EAX && target != x86asm.RAX && target != x86asm.AX &&
			target != x86asm.AL {
			continue
		}
		if number, ok := decoded.Args[1].(x86asm.Imm); ok && decoded.Op == x86asm.MOV {
			return int(number)
		} else if decoded.Op == x86asm.XOR && decoded.Args[0] == decoded.Args[1] {
			return 0
		}
		break
	}
	return unknownSyscall
}

// syscallHook takes in as few neighbours as will do. It prefers those that follow, as Open MPI and UCX put jumps of
// their own at the start of mmap and its kin. Where a switch's table may lead to one of those, it prefers the others.
func (r *Reader) syscallHook(f *fragment, index int, targets []uint64) *Hook {
	spans := [][2]int{{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {2, 0}, {0, 3}, {2, 1}}
	if slices.ContainsFunc(f.instructions, func(i instruction) bool { return i.flow == indirectJump }) {
		slices.SortStableFunc(spans, func(a, b [2]int) int { return a[1] - b[1] })
	}
	for _, span := range spans {
		first, last := index-span[0], index+span[1]
		if first < 0 || last >= len(f.instructions) {
			continue
		}
		moved := f.instructions[first : last+1]
		isUnfit := func(i instruction) bool {
			endsFlow := i.flow == call || i.flow != onward && i.flow != conditionalJump && i != moved[len(moved)-1]
			return i != f.instructions[index] && (endsFlow || movesStackOrTraps(f.bytes(i)))
		}
		if moved[len(moved)-1].end()-moved[0].address < r.jumpLength() || isEnteredInside(moved, targets) ||
			slices.ContainsFunc(moved, isUnfit) {
			continue
		}
		if hook, err := r.newHook(moved); err == nil {
			return hook
		}
	}
	return nil
}

// movesStackOrTraps is true for what a system call's stub may not hold, as one unwind rule describes all of them.
func movesStackOrTraps(code []byte) bool {
	decoded, err := x86asm.Decode(code, 64)
	return err != nil || decoded.Args[0] == x86asm.RSP ||
		slices.Contains([]x86asm.Op{x86asm.PUSH, x86asm.POP, x86asm.LEAVE, x86asm.CALL, x86asm.SYSCALL}, decoded.Op)
}

// findCancellable finds the function through which musl, and glibc from 2.41, make the system calls at which a thread
// can be cancelled. It takes a flag's address, the number and the arguments. It must stay where it is, as the signal
// that cancels a thread compares the program counter with its bounds.
func (r *Reader) findCancellable(code []byte, base uint64) elffile.Range {
	// The function loads the flag, and a little later moves its second argument into the number's register.
	loadsFlag, movesNumber, reach := "\x8b\x07", "\x48\x89\xf0", 24
	if !r.x86 {
		loadsFlag, movesNumber = "\x00\x00\x40\xb9", "\xe8\x03\x01\xaa"
	}
	for at := 0; ; at++ {
		found := bytes.Index(code[at:], []byte(movesNumber))
		if found < 0 {
			return elffile.Range{}
		}
		at += found
		length := bytes.Index(code[at:min(at+2*reach, len(code))], r.syscallInstruction())
		from := max(at-reach, 0)
		start := bytes.LastIndex(code[from:at], []byte(loadsFlag))
		if length < 0 || start < 0 {
			continue
		}
		entry := elffile.Range{Start: base + uint64(from+start),
			End: base + uint64(at+length+len(r.syscallInstruction()))}
		if extent, ok := r.image.Extent(entry.Start); ok {
			if entry.Start-extent.Start > 4 {
				continue
			}
			entry.Start = extent.Start
		}
		return entry
	}
}

// callHooks finds the direct calls and jumps to a function.
func (r *Reader) callHooks(code []byte, base, callee uint64, around func(uint64) elffile.Range) (hooks []*Hook) {
	for at := 0; at+int(r.jumpLength()) <= len(code); at++ {
		if r.x86 && code[at]&^1 != 0xe8 {
			continue
		}
		i, ok := r.decode(code[at:], base+uint64(at))
		if !ok || i.target != callee || i.flow != call && i.flow != jump {
			continue
		}
		if f, err := r.sweep(around(i.address)); err == nil && f.hasBoundary(i.address) {
			hooks = append(hooks, &Hook{
				Range: elffile.Range{Start: i.address, End: i.end()}, Syscall: unknownSyscall,
				x86: r.x86, code: f.bytes(i), moved: []instruction{i}, callee: callee,
			})
		}
	}
	return hooks
}
