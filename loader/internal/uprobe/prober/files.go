package prober

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/internal/linux"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/container"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

type inode struct{ device, number uint64 }

// A version tells a file from its own earlier contents.
type version struct{ size, modified int64 }

func versionOf(stat *syscall.Stat_t) version { return version{stat.Size, stat.Mtim.Nano()} }

// contents names one version of one file.
type contents struct {
	inode
	version
}

func contentsOf(stat *syscall.Stat_t) contents {
	return contents{inode{stat.Dev, stat.Ino}, versionOf(stat)}
}

// A file is a program or library that has been read.
type file struct {
	name     string
	number   uint32
	identity records.FileIdentity
	version  version
	plan     *symbols.Plan
	library  uint8
	// handle is open only if the file is to be probed.
	handle *os.File
	// users counts the processes that have probes in it.
	users int
}

func (f *file) close() {
	if f.handle != nil {
		_ = f.handle.Close() // It was only read.
		f.handle = nil
	}
}

func (p *Prober) open(path string) (handle *os.File, stat *syscall.Stat_t, err error) {
	p.AsUser(func() { handle, stat, err = linux.OpenRegular(path) })
	return handle, stat, err
}

// kernelIdentity is how the programs see a file on most file systems. Where they differ, its first user is held.
func kernelIdentity(stat *syscall.Stat_t) records.FileIdentity {
	const minorBits = 20
	device := uint64(unix.Major(stat.Dev))<<minorBits | uint64(unix.Minor(stat.Dev))
	return records.FileIdentity{Device: device, Inode: stat.Ino, Size: uint64(stat.Size),
		Modified: uint64(stat.Mtim.Nsec)}
}

// read takes over the handle. It scans the file unless that has been done.
func (p *Prober) read(handle *os.File, stat *syscall.Stat_t, name string) *file {
	key := inode{stat.Dev, stat.Ino}
	if known := p.files[key]; known != nil && known.version == versionOf(stat) {
		_ = handle.Close() // It was not even read.
		return known
	} else if known != nil {
		p.drop(key)
	}
	plan := p.scanned[contentsOf(stat)]
	if plan == nil {
		plan = planFor(handle, p.Tables.Request())
	}
	p.filesRead++
	f := &file{name: name, number: p.filesRead, identity: kernelIdentity(stat), version: versionOf(stat), plan: plan}
	p.files[key] = f
	if f.library = p.Tables.AddPlan(plan); f.library != 0 {
		p.Kernel.Set("libraries", p.Tables.Libraries())
	}
	if len(plan.Probes) == 0 {
		_ = handle.Close() // It was only read.
	} else if err := p.keepOpen(f, handle); err != nil {
		plan.Warnings = append(plan.Warnings, unprobed(err))
	}
	return f
}

// keepOpen takes over the handle of a file that is about to be probed.
func (p *Prober) keepOpen(f *file, handle *os.File) error {
	if err := attach.CheckReserve(int(handle.Fd())); err != nil {
		return errors.Join(err, handle.Close())
	}
	f.handle = handle
	p.watchForWrites(f)
	return nil
}

func planFor(handle *os.File, request symbols.Request) *symbols.Plan {
	readable, err := container.Readable(handle)
	if err != nil {
		return engine.Unreadable(err)
	} else if readable != handle {
		defer readable.Close()
	}
	plan, err := symbols.Scan(readable, request)
	if err != nil {
		return engine.Unreadable(err)
	}
	return plan
}

// scanAll scans the files that are new, side by side.
func (p *Prober) scanAll(paths []string) {
	// This bounds the descriptors and the memory.
	const atOnce = 8
	var scans errgroup.Group
	scans.SetLimit(min(atOnce, runtime.GOMAXPROCS(0)))
	for _, path := range paths {
		handle, stat, err := p.open(path)
		if err != nil {
			continue
		}
		if p.files[inode{stat.Dev, stat.Ino}] != nil || p.scanned[contentsOf(stat)] != nil {
			_ = handle.Close() // It was not even read.
			continue
		}
		plan := new(symbols.Plan)
		p.scanned[contentsOf(stat)] = plan
		scans.Go(func() error {
			*plan = *planFor(handle, p.Tables.Request())
			return handle.Close()
		})
	}
	_ = scans.Wait() // The files were only read.
}

// probeMapped probes the file that a process is about to run.
func (p *Prober) probeMapped(note records.MappingNote, cause Cause) {
	if p.isOtherEngine(cause.Name) {
		return
	}
	handle, stat, err := p.openMapped(note, cause.Name)
	if err != nil {
		p.Kernel.MarkSeen(note.File)
		p.warnings.AddForFile(cause.Name, engine.Unreadable(err).Warnings...)
		return
	}
	f := p.read(handle, stat, cause.Name)
	if user := p.processes[note.Pid]; user != nil && note.Descriptor == records.MappingExec && f.plan.IsStatic {
		// Links outlast an exec. This program needs none of them, and if it is valgrind it would die of them.
		_ = p.remove(user, nil).Close() // Closing a link cannot fail.
	}
	if note.Held == 0 && p.holdsLayer(f, profile.LayerHDF5) {
		p.watchRefusals() // It could not wait for these probes later either.
	}
	// Another process may have had the file probed since this one began to run it.
	isLate := p.use(f, note.Pid) > note.Time
	if isLate && !cause.IsLauncher && !p.Holds.HasWaited(note) && !p.isLoading(f, note.Pid) {
		p.warnings.Add("The first calls in %s may be missing, "+notPaused, f.name)
	}
	if !p.isPerProcess(f) {
		p.Kernel.MarkSeen(note.File)
	}
}

// openMapped goes through the process, whose view of the file system may be its own.
func (p *Prober) openMapped(note records.MappingNote, name string) (handle *os.File, stat *syscall.Stat_t, err error) {
	process := fmt.Sprint("/proc/", note.Pid)
	direct := fmt.Sprint(process, "/fd/", note.Descriptor)
	if note.Descriptor == records.MappingExec {
		direct = process + "/exe"
	}
	for _, path := range []string{direct, process + "/root" + name, name} {
		if path == name {
			handle, stat, err = p.open(path)
		} else {
			p.AsUser(func() { handle, stat, err = container.Open(process, path) })
		}
		if err != nil {
			continue
		}
		// A process that was not held may have closed the descriptor, or ended.
		found := kernelIdentity(stat)
		isSame := found.Size == note.File.Size && found.Modified == note.File.Modified
		if path == direct {
			isSame = isSame && found.Inode == note.File.Inode || p.Holds.HasWaited(note)
		}
		if isSame {
			return handle, stat, nil
		}
		_ = handle.Close() // It was not even read.
		err = errors.New("it was replaced")
	}
	return nil, nil, err
}

// isLoading is true if a process cannot have run a file yet, as the dynamic loader is not done with it or the program.
func (p *Prober) isLoading(f *file, pid int32) bool {
	process, err := running.OpenPID(int(pid), p.AsUser)
	if err != nil {
		return false
	}
	defer process.Close()
	if program, _, err := process.OpenProgram(); err == nil {
		defer program.Close()
		if process.IsBeingLoaded(program) {
			return true
		}
	}
	return process.IsBeingLoaded(f.handle)
}

// isOtherEngine is true for the in-process engine's own code. That replaces the pages that it patches by anonymous
// ones, in which no uprobe lands.
func (p *Prober) isOtherEngine(name string) bool {
	if name != "/memfd:iotrace" {
		return false
	}
	p.warnings.Add("%s are traced by the in-process engine of another iotrace, which hides their library calls "+
		"from this one. Read that run's profile, or start the job with --engine bpf.", "Some processes")
	return true
}

func (p *Prober) holdsLayer(f *file, layer string) bool {
	return slices.ContainsFunc(f.plan.Probes, func(probe symbols.Probe) bool {
		return p.functionOf(&probe).Layer == layer
	})
}

// holdsCalls is false for the C++ runtime, whose one probe only ends the calls that an exception has left.
func (p *Prober) holdsCalls(f *file) bool {
	return slices.ContainsFunc(f.plan.Probes, func(probe symbols.Probe) bool {
		return p.functionOf(&probe).Effect != catalog.EffectUnwound
	})
}

// isPerProcess is true where probes must not be set in other processes. Every program on a node uses stdio.
func (p *Prober) isPerProcess(f *file) bool {
	return len(f.plan.Probes) > 0 && (p.Isolate || p.holdsLayer(f, profile.LayerStdio))
}
