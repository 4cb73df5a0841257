package prober

import (
	"maps"
	"slices"

	"iotrace/loader/internal/attach"
	"iotrace/loader/internal/records"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

type regions struct {
	numbers map[string]int
	matches symbols.RegionMatches
}

// number returns a probe's function number, or 0 if none is left for a region.
func (p *Prober) number(probe *symbols.Probe) int {
	if probe.Function >= 0 {
		return probe.Function
	}
	number, known := p.regions.numbers[probe.Region]
	if room := records.MaxFunctions - len(p.Functions); !known && len(p.regions.numbers) >= room {
		p.warn(true, "The regions match more than %d functions, and the rest are not traced; use a narrower pattern.", room)
	} else if !known {
		number = p.AddRegion(probe.Region)
		p.regions.numbers[probe.Region] = number
	}
	return number
}

// entryKind says how a function is probed, or is 0 if it need not be.
func (p *Prober) entryKind(probe *symbols.Probe) uint8 {
	var function catalog.Function
	if probe.Function >= 0 {
		function = p.Functions[probe.Function]
	}
	switch {
	case function.Effect == catalog.EffectUnwound && p.mode != exitProbes && len(p.Regions) == 0:
		return 0
	case function.Flags&catalog.FlagEntryOnly != 0, p.mode == countsOnly:
		return records.SiteCount
	case p.mode == exitProbes, probe.NoReturnProbe:
		return records.SiteSafeEntry
	}
	return records.SiteEntry
}

// sites lists the instructions to probe in a file. Several functions can share a way out.
func (p *Prober) sites(f *file) (list []attach.Site) {
	byOffset := map[uint64]records.Site{}
	mark := func(offsets []uint64, kind uint8) {
		for _, offset := range offsets {
			site := byOffset[offset]
			site.Kind |= kind
			byOffset[offset] = site
		}
	}
	for i := range f.plan.Probes {
		probe := &f.plan.Probes[i]
		number, kind := p.number(probe), p.entryKind(probe)
		if number == 0 || kind == 0 {
			continue
		}
		byOffset[probe.Offset] = records.Site{
			Function: uint16(number), Library: f.library, Kind: byOffset[probe.Offset].Kind | kind, Address: uint32(probe.Address),
		}
		if kind == records.SiteSafeEntry {
			mark(probe.Exits, records.SiteExit)
			mark(probe.TailJumps, records.SiteTailJump)
		}
	}
	for _, offset := range slices.Sorted(maps.Keys(byOffset)) {
		site := byOffset[offset]
		list = append(list, attach.Site{Offset: offset, Cookie: site.Cookie(), WantsReturn: site.Kind&records.SiteEntry != 0})
	}
	return list
}
