// Package prober keeps every file that traced processes run probed.
package prober

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/loader/internal/uprobe/guardian"
	"iotrace/loader/internal/uprobe/kernel"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// Settings say what to probe.
type Settings struct {
	Kernel               *kernel.Kernel
	Guardian             *guardian.Guardian
	Tables               *engine.Tables
	SafeReturns, Isolate bool
	// Sheds gives each family of functions links of its own, so that it can rest.
	Sheds bool
	// AsUser runs its argument with the traced user's access to files.
	AsUser func(func())
}

// A mode says how the ends of library calls are seen. Each is safer than the one before.
type mode int

const (
	returnProbes mode = iota
	exitProbes
	countsOnly
)

// A Prober is safe for concurrent use.
type Prober struct {
	Settings
	// Functions holds all but the regions.
	Functions []catalog.Function

	// mutex guards the rest.
	mutex     sync.Mutex
	mode      mode
	files     map[inode]*file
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
		Settings: settings, Functions: settings.Tables.Functions(), files: map[inode]*file{}, warnings: map[profile.Warning]bool{},
	}
	if settings.SafeReturns {
		p.mode = exitProbes
	}
	return p
}

// Status says what the probes cannot see.
type Status struct {
	Warnings []profile.Warning
	// Untimed is true if library calls are only counted.
	Untimed bool
}

// Status describes the files that have been used so far.
func (p *Prober) Status() Status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	warnings := slices.SortedFunc(maps.Keys(p.warnings), func(a, b profile.Warning) int { return strings.Compare(a.Text, b.Text) })
	return Status{Warnings: warnings, Untimed: p.mode == countsOnly}
}

func (p *Prober) warn(incomplete bool, format string, args ...any) {
	const most = 100
	if len(p.warnings) >= most {
		format, args, incomplete = "More warnings on probed files are left out.", nil, true
	}
	p.warnings[profile.Warning{Text: fmt.Sprintf(format, args...), Incomplete: incomplete}] = true
}

func (p *Prober) request() symbols.Request {
	request := p.Tables.Request()
	request.FindExits = p.mode == exitProbes
	return request
}

func (p *Prober) hasRegions() bool { return len(p.Tables.Request().Regions) > 0 }

// Stop ends the prober's work, and hands over the links for the caller to close, and after them the leases.
func (p *Prober) Stop() (links, leases attach.Links) {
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
