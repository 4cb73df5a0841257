package prober

import (
	"errors"
	"maps"

	"golang.org/x/sys/unix"

	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols/catalog"
)

// A link's probes can only be detached together, so those that come and go are in groups of their own.
const (
	permanent = ""
	// refusals tells why collective I/O was refused. It takes over from transferModes, which tells that it was asked for.
	refusals, transferModes = "(refusals)", "(transfer modes)"
)

// A groupKey names the links of one group in one process, or in everyone.
type groupKey struct {
	pid   int32
	group string
}

func (p *Prober) groupOf(function *catalog.Function) string {
	switch {
	case function.Effect == catalog.EffectRefusal:
		return refusals
	case function.Effect == catalog.EffectTransferMode:
		return transferModes
	case p.Sheds:
		return ShedGroup(function)
	}
	return permanent
}

// ShedGroup names the functions that are shed together with this one, or is
// empty if its calls must all be seen, as they keep track of handles that are used again.
func ShedGroup(function *catalog.Function) string {
	switch effect := function.Effect; {
	case function.Flags&catalog.FlagSyscall != 0:
		return Syscalls
	case effect == catalog.EffectRefusal:
		return refusals
	case effect == catalog.EffectTransferMode:
		return transferModes
	case effect == catalog.EffectNone, effect == catalog.EffectVariable, effect == catalog.EffectRequest, effect == catalog.EffectStart:
	case function.Handles != catalog.HandlesHDF5:
		return permanent
	case function.Flags&catalog.FlagByIDType != 0:
		// These are one probe each, whichever family a call then counts as.
		return function.Name
	}
	return function.Family
}

// Syscalls is the group of all system calls.
const Syscalls = "(system calls)"

func (p *Prober) isWanted(group string) bool {
	unneeded := refusals
	if p.watchesRefusals {
		unneeded = transferModes
	}
	return group != unneeded && !p.resting[group]
}

// reconcile attaches and detaches a file's groups for a process, so that just the wanted ones are set.
func (p *Prober) reconcile(f *file, pid int32) {
	for group, sites := range f.sites {
		key := groupKey{pid, group}
		links, attached := f.links[key]
		switch wanted := p.isWanted(group); {
		case attached && !wanted:
			delete(f.links, key)
			p.detach(links)
		case wanted && !attached:
			var err error
			if f.links[key], err = p.Kernel.Attacher.Attach(f.handle, int(pid), sites); err != nil && !errors.Is(err, unix.ESRCH) {
				p.warn(true, "%s could not be probed (%v), so its calls are missing.", f.name, err)
				return
			}
		}
	}
}

func (p *Prober) reconcileAll() {
	for _, f := range p.files {
		for pid := range f.users {
			p.reconcile(f, pid)
		}
	}
}

// Rest detaches the given groups, and attaches those that rested before.
func (p *Prober) Rest(groups map[string]bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.resting = maps.Clone(groups)
	p.reconcileAll()
}

// WatchRefusals is for processes that may have asked for collective I/O unseen.
func (p *Prober) WatchRefusals() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.watchesRefusals {
		p.watchesRefusals = true
		p.reconcileAll()
		_ = p.Kernel.WatchRefusals() // The variable is mapped into this process.
	}
}

func (f *file) takeLinks() (all attach.Links) {
	for _, links := range f.links {
		all = append(all, links...)
	}
	clear(f.links)
	clear(f.users)
	return all
}

// detach closes links without waiting for the kernel's grace period.
func (p *Prober) detach(links attach.Links) {
	if len(links) > 0 {
		p.detaching.Go(func() { _ = links.Close() })
	}
}
