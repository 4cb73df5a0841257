package prober

import (
	"cmp"
	"maps"
	"runtime"
	"slices"

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// Probes that come and go are in groups of their own.
const (
	permanent = ""
	// refusals tells why collective I/O was refused. It replaces transferModes, which tells that it was asked for.
	refusals, transferModes = "(refusals)", "(transfer modes)"
	// Syscalls is the group of all system calls.
	Syscalls = "(system calls)"
)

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
	case effect == catalog.EffectNone, effect == catalog.EffectVariable, effect == catalog.EffectRequest,
		effect == catalog.EffectStart:
	case function.Handles != catalog.HandlesHDF5:
		return permanent
	case function.Flags&catalog.FlagByIDType != 0:
		// These are one probe each, whichever family a call then counts as.
		return function.Name
	}
	return function.Family
}

func (p *Prober) groupOf(function *catalog.Function) string {
	if group := ShedGroup(function); p.Sheds || group == refusals || group == transferModes {
		return group
	}
	return permanent
}

func (p *Prober) isWanted(group string) bool {
	unneeded := refusals
	if p.refusalsSince != 0 {
		unneeded = transferModes
	}
	return group != unneeded && !p.shed[group]
}

// Shed detaches the given groups, and attaches those that were shed before.
func (p *Prober) Shed(groups map[string]bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.shed = maps.Clone(groups)
	for _, user := range p.processes {
		p.reconcile(user)
	}
}

// WatchRefusals is for processes that may have asked for collective I/O unseen.
func (p *Prober) WatchRefusals() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.watchRefusals()
}

func (p *Prober) watchRefusals() {
	if p.refusalsSince != 0 {
		return
	}
	p.refusalsSince = engine.Now()
	for _, user := range p.processes {
		p.reconcile(user)
	}
	p.refusalsSince = engine.Now()
	p.Kernel.Set("watches_refusals", true)
}

// returnAddressSize is what a call puts on the stack.
var returnAddressSize = map[string]int32{"amd64": 8}[runtime.GOARCH]

// ReturnProbe ends a call whose result is in the usual register. Its frame is at the stack pointer plus depth.
func ReturnProbe(depth int32) records.Probe {
	const stackPointer = 4
	return records.Probe{Site: records.Site{Kind: records.SiteExit}, Condition: records.Always, Frame: stackPointer,
		Depth: depth}
}

// A site is an instruction to probe.
type site struct {
	offset uint64
	probe  records.Probe
	group  string
}

func (p *Prober) functionOf(probe *symbols.Probe) *catalog.Function {
	if probe.Function < 0 {
		return new(catalog.Region(probe.Region))
	}
	return &p.functions[probe.Function]
}

// sites lists the instructions to probe in a file. One can be a function's entry, and a way out of several.
func (p *Prober) sites(f *file, variant int) []site {
	byOffset := map[uint64]*site{}
	mark := func(offset uint64, kind uint8, group string) *records.Probe {
		s := byOffset[offset]
		if s == nil {
			s = &site{offset: offset, group: group}
			byOffset[offset] = s
		} else if s.group != group {
			s.group = permanent
		}
		s.probe.Site.Kind |= kind
		return &s.probe
	}
	for i := range f.plan.Probes {
		probe := &f.plan.Probes[i]
		function, number := p.functionOf(probe), uint16(p.Tables.Number(probe))
		if number == 0 {
			continue
		}
		places := append([]symbols.Place{probe.Place}, probe.Alternatives...)
		place, group, kind := places[variant%len(places)], p.groupOf(function), uint8(records.SiteEntry)
		if function.Flags&catalog.FlagEntryOnly != 0 || p.countsOnly {
			kind = records.SiteCount
		} else if probe.Undecodable {
			kind |= records.SiteTailJump
		}
		entry := mark(place.Offset, kind, group)
		entry.Site.Function, entry.Site.Library, entry.Site.Address = number, f.library, uint32(place.Address)
		if entry.EntryDepth = place.Depth; kind == records.SiteCount {
			continue
		}
		for _, exit := range probe.Exits {
			describeExit(mark(exit.Offset, records.SiteExit, group), exit)
		}
		for _, offset := range probe.TailJumps {
			mark(offset, records.SiteTailJump, group)
		}
		p.noteTraps(number, probe)
	}
	sites := make([]site, 0, len(byOffset))
	for _, s := range byOffset {
		sites = append(sites, *s)
	}
	// Entries are set last, so that a running process enters no call whose end would not be seen.
	slices.SortFunc(sites, func(a, b site) int {
		return cmp.Or(cmp.Compare(min(a.probe.Site.Function, 1), min(b.probe.Site.Function, 1)),
			cmp.Compare(a.offset, b.offset))
	})
	return sites
}

func describeExit(probe *records.Probe, exit symbols.Exit) {
	probe.Condition, probe.Frame, probe.Depth = exit.Condition, uint8(exit.Frame), exit.Depth
	probe.Result, probe.Addend = uint8(exit.Result), exit.Addend
	probe.InMemory, probe.Narrow = exit.InMemory, exit.Narrow
}

// noteTraps takes a call to pass a stepped exit if its function has one. The rows of its variants follow its own.
func (p *Prober) noteTraps(number uint16, probe *symbols.Probe) {
	traps := Traps{Entries: 1 + len(probe.Alternatives)}
	if !probe.Emulated {
		traps.Steps++
	}
	isStepped := func(exit symbols.Exit) bool { return !exit.Emulated }
	if len(probe.Exits) == 0 || slices.ContainsFunc(probe.Exits, isStepped) {
		traps.Steps++
	}
	p.traps[number] = traps
	for n := int(number) + 1; n < len(p.functions) && p.functions[n].Name == p.functions[number].Name; n++ {
		p.traps[uint16(n)] = traps
	}
}
