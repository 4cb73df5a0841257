// Package attach sets uprobes by the best method that the kernel has.
package attach

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

// A Method is one way to attach.
type Method string

// The methods, best first.
const (
	Multi         Method = "multi"
	Perf          Method = "perf"
	PerfWithStubs Method = "perf-nocookie"
)

// AnyKernelVersion spares cilium/ebpf a read of /proc/self/mem, which file capabilities forbid.
const AnyKernelVersion = 1

// Methods lists the methods, best first.
func Methods() []Method { return []Method{Multi, Perf, PerfWithStubs} }

// Choose returns the best method that works, or checks the one that is forced.
func Choose(forced string, singleProcesses bool) (Method, error) {
	if forced != "" && forced != "auto" {
		method := Method(forced)
		// A session is a multi link that also probes returns, which is never done.
		if method == "session" {
			method = Multi
		}
		if !slices.Contains(Methods(), method) {
			return "", fmt.Errorf("unknown attach method %q: choose from auto, %s", forced,
				strings.Trim(fmt.Sprint(Methods()), "[]"))
		}
		if err := method.Check(singleProcesses); err != nil {
			return "", fmt.Errorf("attach method %s: %w; leave the choice to iotrace", method, err)
		}
		return method, nil
	}
	var err error
	for _, method := range Methods() {
		if err = method.Check(singleProcesses); err == nil {
			return method, nil
		}
	}
	return "", fmt.Errorf("no way to set uprobes: %w", err)
}

// Check tries the method on the running kernel.
func (m Method) Check(singleProcesses bool) error {
	if m == Multi {
		return checkMultiLink(singleProcesses)
	}
	return checkPerf(m == Perf)
}

// ProgramType is the attach type with which the probe programs must be loaded.
func (m Method) ProgramType() ebpf.AttachType {
	if m == Multi {
		return ebpf.AttachTraceUprobeMulti
	}
	return ebpf.AttachNone
}

// IsSlowToDetach is true where each probe waits for the kernel by itself.
func (m Method) IsSlowToDetach() bool { return m != Multi }

// A Site is an instruction to probe.
type Site struct{ Offset, Cookie uint64 }

// An Attacher attaches one tracer's programs.
type Attacher struct {
	Method  Method
	Program *ebpf.Program
	// StubCookies is where stubs leave their cookie, by thread.
	StubCookies *ebpf.Map

	jumps *ebpf.Map
}

// Links are the descriptors that keep probes attached.
type Links []int

// Attach probes a file in the process pid or, with 0, in every process.
func (a *Attacher) Attach(file *os.File, pid int, sites []Site) (links Links, err error) {
	attach := a.attachPerf
	if a.Method == Multi {
		attach = a.attachMulti
	}
	const attempts = 3
	for attempt := 1; ; attempt++ {
		cachePages(file, sites)
		if err = attach(&links, linux.PathOf(file), pid, sites); err == nil {
			return links, nil
		}
		if err = errors.Join(err, links.Close()); !errors.Is(err, unix.ENODATA) || attempt == attempts {
			return nil, err
		}
		links = nil
	}
}

// cachePages reads the instructions to probe. The kernel takes them from the page cache, and Lustre refuses it a page
// that is not there, with ENODATA.
func cachePages(file *os.File, sites []Site) {
	const longestInstruction, smallestPage = 16, 4096
	isRead := map[uint64]bool{}
	for _, site := range sites {
		for _, page := range []uint64{site.Offset / smallestPage, (site.Offset + longestInstruction) / smallestPage} {
			if !isRead[page] {
				isRead[page] = true
				_, _ = file.ReadAt(make([]byte, 1), int64(page*smallestPage)) // Attaching reports what is wrong.
			}
		}
	}
}

// Close frees what the attacher made for itself.
func (a *Attacher) Close() error { return a.jumps.Close() }

// Close detaches concurrently, as each link waits for a grace period.
func (l Links) Close() error {
	const atOnce = 256
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, link := range l {
		group.Go(func() error { return unix.Close(link) })
	}
	return group.Wait()
}

// CheckReserve refuses to keep one of the last descriptors, which ending a trace and saving its profile need.
// The kernel gives out the lowest free number, so the number tells how many are taken.
func CheckReserve(descriptor int) error {
	const reserved = 24
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err == nil && uint64(descriptor+reserved) >= limit.Cur {
		return fmt.Errorf("iotrace may open only %d files; raise ulimit -n", limit.Cur)
	}
	return nil
}
