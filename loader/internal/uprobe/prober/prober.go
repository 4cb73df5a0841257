// Package prober keeps every file that traced processes run probed.
package prober

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/internal/linux"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// A Kernel sets probes, and is told what the BPF programs must know of them. Package kernel explains the methods.
type Kernel interface {
	Attach(file *os.File, pid int, sites []attach.Site) (attach.Links, error)
	ProbeNumber(records.Probe) (uint32, error)
	Set(variable string, value any)
	MarkSeen(records.FileIdentity)
	MarkProbed(records.FileIdentity)
	ForgetFile(inode uint64)
	MarkLinked(pid int32)
	ForkIsProbed(pid int32)
	EachThread(visit func(*records.Account)) error
}

// Holds says whether the process that sent a note has been stopped ever since.
type Holds interface {
	HasWaited(records.MappingNote) bool
}

// Settings say what to probe.
type Settings struct {
	// Kernel may be set after ScanAhead, which is the only method that needs none.
	Kernel Kernel
	Holds  Holds
	Tables *engine.Tables
	// Isolate binds every probe to one traced process.
	Isolate bool
	// Sheds gives each family of functions links of its own, so that it can be shed.
	Sheds bool
	// SlowToDetach is true if the kernel removes probes one after another.
	SlowToDetach bool
	// AsUser runs its argument with the traced user's access to files.
	AsUser func(func())
}

// A Prober is safe for concurrent use.
type Prober struct {
	Settings
	// functions holds all but the regions.
	functions []catalog.Function
	closer    closer

	// mutex guards the rest.
	mutex     sync.Mutex
	files     map[inode]*file
	filesRead uint32
	// scanned holds the plans of the files that have been scanned ahead, until they are read.
	scanned   map[contents]*symbols.Plan
	processes map[int32]*process
	warnings  engine.Warnings
	writes    writeWatch
	// shed holds the groups that are detached for now.
	shed map[string]bool
	// refusalsSince is when the probes for refused collective I/O were set, or 0.
	refusalsSince uint64
	countsOnly    bool
	// traps describes each function's probes, and mostUsers is the most processes that had one file probed at once.
	traps     map[uint16]Traps
	mostUsers int
}

// New returns a prober that has read no file yet.
func New(settings Settings) *Prober {
	return &Prober{
		Settings: settings, functions: settings.Tables.Functions(), closer: closer{slow: settings.SlowToDetach},
		files: map[inode]*file{}, processes: map[int32]*process{}, warnings: engine.Warnings{},
		traps: map[uint16]Traps{}, scanned: map[contents]*symbols.Plan{},
	}
}

// Traps say what a call costs beyond two probes that the kernel emulates.
type Traps struct {
	// Steps counts the probes that are single-stepped.
	Steps int
	// Entries counts the instructions over which the processes' entry probes are spread.
	Entries int
}

// Status says what the probes cannot see, and what they cost.
type Status struct {
	Warnings []profile.Warning
	// Untimed is true if library calls are only counted.
	Untimed bool
	Traps   map[uint16]Traps
}

// Status describes the files that have been used so far.
func (p *Prober) Status() Status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return Status{p.warnings.Sentences(), p.countsOnly, maps.Clone(p.traps)}
}

// OtherUsers counts the other processes whose probes the kernel has to pass over at each trap, at the most.
func (p *Prober) OtherUsers() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return max(p.mostUsers-1, 0)
}

// ScanAhead does the slow part of Prepare.
func (p *Prober) ScanAhead(command, env []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var paths []string
	p.AsUser(func() { paths, _ = engine.Predict(command, env, false) })
	p.scanAll(paths)
}

// Prepare reads the programs that a command names, and their libraries. Where
// those are all that it can run, a region that none of them holds is an error.
func (p *Prober) Prepare(command, env []string) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var paths []string
	var certain bool
	p.AsUser(func() { paths, certain = engine.Predict(command, env, len(p.Tables.Request().Regions) > 0) })
	p.scanAll(paths)
	var files []*file
	for _, path := range paths {
		// The kernel reports a file that is run after all.
		if handle, stat, err := p.open(path); err == nil {
			files = append(files, p.read(handle, stat, path))
		}
	}
	clear(p.scanned)
	if unmatched := p.Tables.UnmatchedRegions(); certain && len(files) == len(paths) && len(unmatched) > 0 {
		return errors.Join(unmatched...)
	}
	// Only isolation can spare a debugger in the job.
	p.Isolate = p.Isolate || slices.ContainsFunc(paths, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), "valgrind") || strings.HasSuffix(path, "gdb")
	})
	for _, f := range files {
		if p.isPerProcess(f) {
			continue
		}
		p.add(p.process(everyone), f)
		// What else a file has to say matters only if it is run, which the kernel then reports.
		if len(f.plan.Warnings) == 0 && !f.plan.LoaderIsLibc {
			p.Kernel.MarkSeen(f.identity)
		}
	}
	return nil
}

// A Cause is what the engine knows about a request from the kernel.
type Cause struct {
	// Name is the file that is mapped, or else the process's program.
	Name   string
	Parent int32
	// IsLauncher is true for a program whose calls count for no rank.
	IsLauncher bool
}

const notPaused = "because the process could not be paused. On a node of your own, --isolate=false avoids most pauses."

// Serve does what a process waits for, or would wait for if it could be held.
func (p *Prober) Serve(note records.MappingNote, cause Cause) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch note.Descriptor {
	case records.MappingFork:
		p.inherit(note.Pid, cause.Parent)
	case records.MappingLateFork:
		if !cause.IsLauncher {
			p.warnings.Add("The first library calls of a forked child of %s may be missing, "+notPaused, cause.Name)
		}
	case records.MappingCollective:
		if p.watchRefusals(); !p.Holds.HasWaited(note) && p.refusalsSince > note.Time {
			p.warnings.Add("HDF5's first refusals of collective I/O in %s may be missing, because the process could "+
				"not be paused.", cause.Name)
		}
	case records.MappingCannotHold:
		// It could not wait for these probes when it asks for collective I/O.
		if !cause.IsLauncher && (p.processes[note.Pid] != nil || !p.Isolate) {
			p.watchRefusals()
		}
	case records.MappingReturnSite:
		p.probeReturnSite(note)
	case records.MappingOverwritten:
		p.dropOverwritten()
	case records.MappingDebugger:
		// The note comes before the debugger has attached, and long before it sets a breakpoint.
		for _, delay := range []time.Duration{5 * time.Millisecond, 100 * time.Millisecond} {
			time.AfterFunc(delay, func() { p.checkDebugger(note.Pid) })
		}
	case records.MappingMainThreadEnded:
		p.warnings.Add("The main thread of %s ended before its other threads, so their later library calls "+
			"may be missing. Use --engine inprocess.", cause.Name)
	default:
		p.probeMapped(note, cause)
	}
}

// Libraries says whether a process has MPI loaded, and whether it has that, HDF5 or netCDF.
type Libraries struct{ MPI, Any bool }

// Adopt probes the code that a running process has mapped, and says what is among it.
func (p *Prober) Adopt(process *running.Process, code []running.Mapping) (found Libraries) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, mapping := range code {
		if p.isOtherEngine(mapping.Name) {
			continue
		}
		handle, stat, err := process.OpenMapped(mapping)
		if err != nil {
			if process.StillMaps(mapping) && !errors.Is(err, linux.ErrNotRegular) {
				p.warnings.AddForFile(mapping.Name, engine.Unreadable(err).Warnings...)
			}
			continue
		}
		f := p.read(handle, stat, mapping.Name)
		found.MPI = found.MPI || f.plan.ABI != symbols.UnknownABI
		found.Any = found.Any || found.MPI || p.holdsLayer(f, profile.LayerHDF5) ||
			p.holdsLayer(f, profile.LayerNetCDF) || p.holdsLayer(f, profile.LayerADIOS2)
		if p.use(f, int32(process.PID)); !p.isPerProcess(f) {
			p.Kernel.MarkSeen(f.identity)
		}
	}
	return found
}

// Stop ends the prober's work, and hands over the links for the caller to close, and after them the leases.
func (p *Prober) Stop() (links, leases attach.Links) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	links, leases = p.closer.takeAll(), p.writes.stop()
	for _, user := range p.processes {
		links = append(links, p.remove(user, nil)...)
	}
	for _, f := range p.files {
		f.close()
	}
	clear(p.files)
	clear(p.processes)
	return links, leases
}

// Preview lists, by file, the sites that a command's processes would start with. It needs no kernel.
func Preview(tables *engine.Tables, command, env []string) (map[string][]attach.Site, error) {
	p := New(Settings{Tables: tables})
	paths, _ := engine.Predict(command, env, false)
	byFile := map[string][]attach.Site{}
	for _, path := range paths {
		plan, err := symbols.ScanPath(path, tables.Request())
		if err != nil {
			return nil, err
		}
		for _, site := range p.sites(&file{plan: plan}, 0) {
			if site.group != refusals {
				byFile[path] = append(byFile[path], attach.Site{Offset: site.offset})
			}
		}
	}
	return byFile, nil
}
