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

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/loader/internal/uprobe/kernel"
	"iotrace/loader/internal/uprobe/prober"
)

// idle does nothing in three instructions of one size. The kernel emulates the first and last, and steps the second.
func idle()

func idleAddress() uintptr

// Costs are the nanoseconds that tracing adds to a library call and to a system call.
type Costs struct {
	Call, Syscall int64
	// Step is what a probe costs more if it is single-stepped, and Link for each other process that has the same probe.
	Step, Link int64
}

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
	b.bare = Costs{Call: quickest(idle), Syscall: b.timeSyscall()}
	return b, nil
}

// Close frees the bench.
func (b *Bench) Close() error { return b.program.Close() }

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

// Measure probes a function of this program. `other` is a process that runs the same program, and whileTraced must
// run its argument with the calling thread traced. The caller closes the links.
func (b *Bench) Measure(k *kernel.Kernel, other int, whileTraced func(func()) error) (costs Costs, links attach.Links,
	err error) {
	const otherLinks = 64
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start, err := b.idleOffset()
	if err != nil {
		return Costs{}, nil, err
	}
	size := map[string]uint64{"amd64": 1, "arm64": 4}[runtime.GOARCH]
	site := func(instruction uint64, probe records.Probe) attach.Site {
		number, fault := k.ProbeNumber(probe)
		err = errors.Join(err, fault)
		return attach.Site{Offset: start + instruction*size, Cookie: uint64(number)}
	}
	// timeWith adds probes to those that are there.
	timeWith := func(pid int, sites ...attach.Site) int64 {
		added, fault := k.Attach(b.program, pid, sites)
		links, err = append(links, added...), errors.Join(err, fault)
		return quickest(idle)
	}
	entry := site(0, records.Probe{Site: records.Site{Function: engine.CalibrationFunction,
		Kind: records.SiteEntry}})
	exit := site(2, prober.ReturnProbe(0))
	before := b.timeSyscall()
	fault := whileTraced(func() {
		// Older kernels bind a multi link to one thread, which this one need not be.
		pid := os.Getpid()
		if k.Method.Check(true) != nil {
			pid, other = 0, 0
		}
		costs.Syscall = b.timeSyscall()
		plain := timeWith(pid, exit, entry)
		stepped := timeWith(pid, site(1, records.Probe{}))
		costs.Call = max(plain-b.bare.Call, 0)
		costs.Step = max(stepped-plain-costs.Call/2, 0)
		if k.Method == attach.Multi && other != 0 {
			costs.Link = max(timeWith(other, slices.Repeat([]attach.Site{entry}, otherLinks)...)-stepped,
				0) / otherLinks
		}
	})
	// A processor's speed can have doubled since Begin. Untraced calls of this moment still bound the bare cost.
	costs.Syscall = max(costs.Syscall-min(b.bare.Syscall, before, b.timeSyscall()), 0)
	return costs, links, errors.Join(err, fault)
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
