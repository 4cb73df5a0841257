// Package calibrate measures what a traced call costs on this machine, by tracing calls of its own.
package calibrate

import (
	"debug/elf"
	"errors"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/loader/internal/uprobe/attach"
)

// idle does nothing, and begins with an instruction that the kernel emulates where it can.
func idle()

func idleAddress() uintptr

// Costs are the nanoseconds that tracing adds to a library call and to a system call.
type Costs struct{ Call, Syscall int64 }

// A Bench holds what the calls cost before tracing began.
type Bench struct {
	program *os.File
	bare    Costs
}

// Begin must come before the tracepoints are attached.
func Begin() (*Bench, error) {
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	b := &Bench{program: program}
	b.bare = b.time()
	return b, nil
}

// Close frees the bench.
func (b *Bench) Close() error { return b.program.Close() }

func (b *Bench) time() Costs { return Costs{Call: quickest(idle), Syscall: b.timeSyscall()} }

func (b *Bench) timeSyscall() int64 {
	descriptor := int(b.program.Fd())
	return quickest(func() { _, _ = unix.Seek(descriptor, 0, io.SeekStart) })
}

// quickest takes the best of several batches, as a busy machine only ever adds.
func quickest(call func()) int64 {
	const batches, calls = 8, 16
	best := int64(math.MaxInt64)
	for range batches {
		start := time.Now()
		for range calls {
			call()
		}
		best = min(best, time.Since(start).Nanoseconds()/calls)
	}
	return best
}

// Measure probes a function of this program with the given cookie, in the process pid or with 0 in any. whileTraced
// must run its argument with the calling thread traced. The caller closes the links.
func (b *Bench) Measure(attacher *attach.Attacher, pid int, cookie uint64, whileTraced func(func()) error) (Costs, attach.Links, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	offset, err := b.idleOffset()
	if err != nil {
		return Costs{}, nil, err
	}
	links, err := attacher.Attach(b.program, pid, []attach.Site{{Offset: offset, Cookie: cookie, WantsReturn: true}})
	if err != nil {
		return Costs{}, nil, err
	}
	traced, before := b.bare, b.timeSyscall()
	err = whileTraced(func() { traced = b.time() })
	// A processor's speed can have doubled since Begin. Untraced calls of this moment still bound the bare cost.
	bareSyscall := min(b.bare.Syscall, before, b.timeSyscall())
	return Costs{Call: max(traced.Call-b.bare.Call, 0), Syscall: max(traced.Syscall-bareSyscall, 0)}, links, err
}

func (b *Bench) idleOffset() (uint64, error) {
	const entryPoint = 9
	program, err := elf.NewFile(b.program)
	if err != nil {
		return 0, err
	}
	vector, err := unix.Auxv()
	at := slices.IndexFunc(vector, func(pair [2]uintptr) bool { return pair[0] == entryPoint })
	if at < 0 {
		return 0, errors.Join(errors.New("the program's load address is unknown"), err)
	}
	address := uint64(idleAddress()-vector[at][1]) + program.Entry
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_LOAD && address-segment.Vaddr < segment.Filesz {
			return address - segment.Vaddr + segment.Off, nil
		}
	}
	return 0, errors.New("the program's code is in no segment")
}
