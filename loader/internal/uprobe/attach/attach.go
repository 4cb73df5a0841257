// Package attach sets uprobes by the best method that the kernel has.
package attach

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A Method is one way to attach.
type Method string

// The methods, best first.
const (
	Session       Method = "session"
	Multi         Method = "multi"
	Perf          Method = "perf"
	PerfWithStubs Method = "perf-nocookie"
	sessionType          = ebpf.AttachType(57)
	multiType            = ebpf.AttachTraceUprobeMulti
)

// AnyKernelVersion spares cilium/ebpf a read of /proc/self/mem, which file capabilities forbid.
const AnyKernelVersion = 1

// Methods lists the methods, best first.
func Methods() []Method { return []Method{Session, Multi, Perf, PerfWithStubs} }

// Choose returns the best method that works, or checks the one that is forced.
func Choose(forced string, singleProcesses bool) (Method, error) {
	if forced != "" && forced != "auto" {
		method := Method(forced)
		if !slices.Contains(Methods(), method) {
			return "", fmt.Errorf("unknown attach method %q: choose from auto, %s", forced, strings.Trim(fmt.Sprint(Methods()), "[]"))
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
	if m == Session || m == Multi {
		return checkMultiLink(m.ProgramType(), singleProcesses)
	}
	return checkPerf(m == Perf)
}

// ProgramType is the attach type with which the probe programs must be loaded.
func (m Method) ProgramType() ebpf.AttachType {
	return map[Method]ebpf.AttachType{Session: sessionType, Multi: multiType}[m]
}

// IsSlowToDetach is true where each probe waits for the kernel by itself.
func (m Method) IsSlowToDetach() bool { return m == Perf || m == PerfWithStubs }

// A Site is an instruction to probe.
type Site struct {
	Offset, Cookie uint64
	WantsReturn    bool
}

// An Attacher attaches one tracer's programs.
type Attacher struct {
	Method Method
	// A session has only an Entry program, which serves returns too.
	Entry, Return *ebpf.Program
	// StubCookies is where stubs leave their cookie, by thread.
	StubCookies *ebpf.Map

	jumps *ebpf.Map
}

// Links are the descriptors that keep probes attached.
type Links []int

// Attach probes a file in the process pid or, with 0, in every process.
func (a *Attacher) Attach(file *os.File, pid int, sites []Site) (links Links, err error) {
	path := fmt.Sprintf("/proc/self/fd/%d", file.Fd())
	attach := a.attachPerf
	if a.Method == Session || a.Method == Multi {
		attach = a.attachMulti
	}
	// Returns come first, so that no entry is seen without its return.
	returning := slices.DeleteFunc(slices.Clone(sites), func(site Site) bool { return !site.WantsReturn })
	if a.Method != Session && len(returning) > 0 {
		err = attach(&links, path, pid, returning, true)
	}
	if err == nil {
		err = attach(&links, path, pid, sites, false)
	}
	if err != nil {
		return nil, errors.Join(err, links.Close())
	}
	return links, nil
}

// Close frees what the attacher made for itself.
func (a *Attacher) Close() error { return a.jumps.Close() }

// Close detaches concurrently, as each link waits for a grace period.
func (l Links) Close() error {
	const atOnce = 256
	failures := make([]error, len(l))
	slots := make(chan struct{}, atOnce)
	var group sync.WaitGroup
	for i, link := range l {
		slots <- struct{}{}
		group.Go(func() {
			failures[i] = unix.Close(link)
			<-slots
		})
	}
	group.Wait()
	return errors.Join(failures...)
}
