package prober

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
)

// A User is what is known of a process that maps a file.
type User struct {
	Parent int32
	// IsLauncher is true for a program whose calls count for no rank.
	IsLauncher bool
}

// Mapped probes the file that a process is about to run.
func (p *Prober) Mapped(note records.MappingNote, name string, user User) {
	if note.Descriptor == records.MappingCollective {
		p.WatchRefusals()
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch note.Descriptor {
	case records.MappingFork:
		p.inherit(note, user)
		return
	case records.MappingCollective:
		if !p.hasWaited(note) {
			p.warn(true, "A process that could not be paused asked for collective I/O, so HDF5's first refusals of it may be missing.")
		}
		return
	}
	handle, stat, err := p.openMapped(note, name)
	if err != nil {
		p.Kernel.MarkSeen(note.File)
		p.warn(true, "%s could not be read (%v), so any library calls in it are missing.", name, errors.Unwrap(err))
		return
	}
	f := p.learn(handle, stat, name)
	// Another process may have had the file probed since this one began to run it.
	f.probedLate = p.use(f, note.Pid) || f.probedLate && !p.isPerProcess(f)
	if f.probedLate && !user.IsLauncher && !p.hasWaited(note) {
		p.warnLate(f)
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
		if handle, stat, err = p.open(path); err != nil {
			continue
		}
		// A process that was not held may have closed the descriptor, or ended.
		if found := kernelIdentity(stat); found.Size == note.File.Size && found.Modified == note.File.Modified || path == direct && p.hasWaited(note) {
			return handle, stat, nil
		}
		_ = handle.Close() // It was not even read.
		err = &fs.PathError{Path: path, Err: errors.New("it was replaced")}
	}
	return nil, nil, err
}

func (p *Prober) hasWaited(note records.MappingNote) bool {
	return note.Held != 0 && p.Guardian.Holds(note.Pid)
}

func (p *Prober) warnLate(f *file) {
	p.warn(true, "%s was probed while a process that could not be paused ran it, so its first calls may be missing.", f.name)
}

// use acts on a file that a traced process runs. It reports whether probes had to be set.
func (p *Prober) use(f *file, pid int32) bool {
	for _, warning := range f.plan.Warnings {
		p.warn(true, "%s: %s.", f.name, warning)
	}
	if f.plan.LoaderIsLibc {
		_ = p.Kernel.KeepLoaderCalls() // The variable is mapped into this process.
	}
	p.heed(f)
	return p.attach(f, pid)
}

// heed probes all files anew, in a safer way, if a file could not survive return probes.
func (p *Prober) heed(f *file) {
	switch {
	case f.plan.Coroutines && p.mode < countsOnly:
		p.mode = countsOnly
		p.warn(true, "Library calls are only counted, as %s runs ranks as coroutines. "+
			"Their times, nesting, errors, files and messages are left out, and all ranks count as one.", f.name)
	case f.plan.Hazard != "" && p.mode < exitProbes:
		p.mode = exitProbes
		p.warn(false, "Calls are timed as with --safe-returns because of %s: %s.", f.name, f.plan.Hazard)
	default:
		return
	}
	users, old := map[*file][]int32{}, attach.Links{}
	for _, known := range p.files {
		users[known] = slices.Collect(maps.Keys(known.users))
		old = append(old, known.takeLinks()...)
	}
	if len(old) > 0 && p.librariesAreInUse() {
		p.warn(true, "The probes were changed while the job ran, so some calls may be missing.")
	}
	_ = old.Close() // Closing a link cannot fail.
	for known, pids := range users {
		if known.handle != nil {
			p.setPlan(known, planFor(known.handle, p.request()))
		}
		for _, pid := range pids {
			p.attach(known, pid)
		}
	}
}

func (p *Prober) librariesAreInUse() (inUse bool) {
	err := p.Kernel.EachThread(func(account *records.Account) { inUse = inUse || account.Calls > 0 })
	return inUse || err != nil
}

// inherit gives a forked child the probes that are bound to its parent.
func (p *Prober) inherit(note records.MappingNote, user User) {
	for _, f := range p.files {
		if f.users[user.Parent] && p.attach(f, note.Pid) && !user.IsLauncher && !p.hasWaited(note) {
			p.warnLate(f)
		}
	}
}

// Exited drops the probes that were bound to a process, whose pid may be used again.
func (p *Prober) Exited(pid int32) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, f := range p.files {
		if pid == everyone || !f.users[pid] {
			continue
		}
		delete(f.users, pid)
		for group := range f.sites {
			p.discard(f.links[groupKey{pid, group}])
			delete(f.links, groupKey{pid, group})
		}
	}
}
