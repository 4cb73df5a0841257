package prober

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// everyone is the pid of the links that serve all processes.
const everyone = 0

type inode struct{ device, number uint64 }

// A version tells a file from its own earlier contents.
type version struct{ size, modified int64 }

// A file is a program or library that has been scanned.
type file struct {
	name    string
	version version
	plan    *symbols.Plan
	// handle stays open only if the plan has probes.
	handle  *os.File
	library uint8
	// sites holds the instructions to probe by group, and users the processes for which they are set.
	sites map[string][]attach.Site
	users map[int32]bool
	links map[groupKey]attach.Links
	// probedLate is true if the file was probed only when a process ran it.
	probedLate bool
}

func (f *file) close() {
	if f.handle != nil {
		_ = f.handle.Close() // It was only read.
		f.handle = nil
	}
}

// open never blocks on a pipe that has taken a file's name.
func (p *Prober) open(path string) (handle *os.File, stat *syscall.Stat_t, err error) {
	p.AsUser(func() { handle, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0) })
	if err != nil {
		return nil, nil, err
	}
	info, err := handle.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is no regular file")
	}
	if err != nil {
		return nil, nil, errors.Join(err, handle.Close())
	}
	return handle, info.Sys().(*syscall.Stat_t), nil
}

// kernelIdentity is how the programs see a file on most file systems. Where they differ, its first user is held.
func kernelIdentity(stat *syscall.Stat_t) records.FileIdentity {
	const minorBits = 20
	device := uint64(unix.Major(stat.Dev))<<minorBits | uint64(unix.Minor(stat.Dev))
	return records.FileIdentity{Device: device, Inode: stat.Ino, Size: uint64(stat.Size), Modified: uint64(stat.Mtim.Nsec)}
}

// learn scans a file unless it is known, and takes over the handle.
func (p *Prober) learn(handle *os.File, stat *syscall.Stat_t, name string) *file {
	return p.learnBy(func() *symbols.Plan { return planFor(handle, p.request()) }, handle, stat, name)
}

func (p *Prober) learnBy(plan func() *symbols.Plan, handle *os.File, stat *syscall.Stat_t, name string) *file {
	key := inode{stat.Dev, stat.Ino}
	f := &file{name: name, version: version{stat.Size, stat.Mtim.Nano()}, handle: handle, users: map[int32]bool{}, links: map[groupKey]attach.Links{}}
	if known := p.files[key]; known != nil {
		if known.version == f.version {
			f.close()
			return known
		}
		p.drop(key)
	}
	p.files[key] = f
	p.setPlan(f, plan())
	if len(f.plan.Probes) == 0 {
		f.close()
	} else if err := attach.CheckReserve(int(handle.Fd())); err != nil {
		f.plan.Warnings = append(f.plan.Warnings, "it could not be probed ("+err.Error()+"), so its calls are missing")
		f.close()
	} else {
		p.guard(f)
	}
	return f
}

func planFor(handle *os.File, request symbols.Request) *symbols.Plan {
	plan, err := symbols.Scan(handle, request)
	if err != nil {
		return &symbols.Plan{Warnings: []string{"it could not be read (" + err.Error() + "), so its calls are missing"}}
	}
	return plan
}

func (p *Prober) setPlan(f *file, plan *symbols.Plan) {
	f.plan, f.sites = plan, nil
	if f.library = p.Tables.AddPlan(plan); f.library != 0 {
		_ = p.Kernel.SetLibraries(p.Tables.Libraries()) // The variable is mapped into this process.
	}
}

// isPerProcess is true where probes must not be set in other processes. Every program on a node uses stdio.
func (p *Prober) isPerProcess(f *file) bool {
	isStdio := func(probe symbols.Probe) bool {
		return probe.Function >= 0 && p.Functions[probe.Function].Layer == profile.LayerStdio
	}
	return len(f.plan.Probes) > 0 && (p.Isolate || slices.ContainsFunc(f.plan.Probes, isStdio))
}

// attach probes a file for a process, and reports whether calls in it went unseen until now.
func (p *Prober) attach(f *file, pid int32) bool {
	if !p.isPerProcess(f) {
		pid = everyone
	}
	if f.users[pid] || f.handle == nil {
		return false
	}
	f.users[pid] = true
	if f.sites == nil {
		f.sites = p.sites(f)
	}
	p.reconcile(f, pid)
	if pid != everyone {
		_ = p.Kernel.HoldForks() // The variable is mapped into this process.
	}
	return slices.ContainsFunc(f.plan.Probes, func(probe symbols.Probe) bool {
		return probe.Function < 0 || p.Functions[probe.Function].Effect != catalog.EffectUnwound
	})
}
