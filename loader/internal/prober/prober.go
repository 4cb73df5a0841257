// Package prober keeps every file that traced processes run probed.
package prober

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/attach"
	"iotrace/loader/internal/kernel"
	"iotrace/loader/internal/records"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// Settings say what to probe.
type Settings struct {
	Kernel *kernel.Kernel
	// Functions is indexed by the numbers in the probes' cookies.
	Functions            []catalog.Function
	Regions              []string
	SafeReturns, Isolate bool
	// Sheds gives each family of functions links of its own, so that it can rest.
	Sheds bool
	// AsUser runs its argument with the traced user's access to files.
	AsUser func(func())
	// AddRegion returns a new function number.
	AddRegion func(name string) int
	// BeforeExec, if set, is called while a process that has begun a new program is held.
	BeforeExec func()
	// Holds says whether a process has stayed stopped.
	Holds func(pid int32) bool
	// Release lets a process go on once its file is probed.
	Release func(pid int32, stopped bool)
	// Discard closes links without waiting for the kernel.
	Discard func(attach.Links)
}

// A mode says how the ends of library calls are seen. Each is safer than the one before.
type mode int

const (
	returnProbes mode = iota
	exitProbes
	countsOnly
)

// A Prober works on a goroutine of its own, so that the rings are read while it scans a file.
type Prober struct {
	Settings
	queue queue

	// mutex guards the rest.
	mutex     sync.Mutex
	mode      mode
	symbols   map[string]int
	files     map[inode]*file
	libraries [records.MaxLibraries]records.Library
	mpiCount  int
	regions   regions
	warnings  map[profile.Warning]bool
	detaching sync.WaitGroup
	spent     spentLinks

	resting         map[string]bool
	watchesRefusals bool
	writes          writeWatch
}

// New starts a prober.
func New(settings Settings) *Prober {
	p := &Prober{
		Settings: settings, symbols: map[string]int{}, files: map[inode]*file{}, warnings: map[profile.Warning]bool{},
		regions: regions{numbers: map[string]int{}},
	}
	if settings.SafeReturns {
		p.mode = exitProbes
	}
	for number, function := range slices.Backward(settings.Functions) {
		for _, symbol := range function.Symbols {
			p.symbols[symbol] = number
		}
	}
	return p
}

// Status says what the probes cannot see.
type Status struct {
	Warnings []profile.Warning
	// Untimed is true if library calls are only counted, and ChangesReturns if return probes are in use.
	Untimed, ChangesReturns bool
}

// Status describes the files that have been used so far.
func (p *Prober) Status() Status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	warnings := slices.SortedFunc(maps.Keys(p.warnings), func(a, b profile.Warning) int { return strings.Compare(a.Text, b.Text) })
	for _, fault := range p.regions.matches.Unmatched(p.Regions) {
		warnings = append(warnings, profile.Warning{Text: fault.Error(), Incomplete: true})
	}
	return Status{Warnings: warnings, Untimed: p.mode == countsOnly, ChangesReturns: p.mode == returnProbes}
}

func (p *Prober) warn(incomplete bool, format string, args ...any) {
	const most = 100
	if len(p.warnings) >= most {
		format, args, incomplete = "More warnings on probed files are left out.", nil, true
	}
	p.warnings[profile.Warning{Text: fmt.Sprintf(format, args...), Incomplete: incomplete}] = true
}

func (p *Prober) request() symbols.Request {
	return symbols.Request{Symbols: p.symbols, Regions: p.Regions, FindExits: p.mode == exitProbes}
}

// Settle waits until all that has been reported is dealt with.
func (p *Prober) Settle() { p.queue.wait() }

// Stop ends the prober's work, and hands over the links for the caller to close, and after them the leases.
func (p *Prober) Stop() (links, leases attach.Links) {
	p.queue.wait()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	links, leases = p.spent.takeAll(), p.writes.stop()
	for _, f := range p.files {
		links = append(links, f.takeLinks()...)
		f.close()
	}
	clear(p.files)
	return links, leases
}

// AwaitDetached waits for the links that are being closed.
func (p *Prober) AwaitDetached() { p.detaching.Wait() }
