package prober

import (
	"maps"
	"slices"

	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// entryKind says how a function is probed, or is 0 if it need not be.
func (p *Prober) entryKind(probe *symbols.Probe, function *catalog.Function) uint8 {
	switch {
	case function.Effect == catalog.EffectUnwound && p.mode != exitProbes && !p.hasRegions():
		return 0
	case function.Flags&catalog.FlagEntryOnly != 0, p.mode == countsOnly:
		return records.SiteCount
	case p.mode == exitProbes, probe.NoReturnProbe:
		return records.SiteSafeEntry
	}
	return records.SiteEntry
}

// sites lists the instructions to probe in a file, by group. Several functions can share a way out.
func (p *Prober) sites(f *file) map[string][]attach.Site {
	byOffset, groups := map[uint64]records.Site{}, map[uint64]string{}
	mark := func(offsets []uint64, kind uint8, group string) {
		for _, offset := range offsets {
			site, shared := byOffset[offset]
			site.Kind |= kind
			if byOffset[offset] = site; !shared {
				groups[offset] = group
			} else if groups[offset] != group {
				groups[offset] = permanent
			}
		}
	}
	for i := range f.plan.Probes {
		probe := &f.plan.Probes[i]
		function := catalog.Region(probe.Region)
		if probe.Function >= 0 {
			function = p.Functions[probe.Function]
		}
		number, kind, group := p.Tables.Number(probe), p.entryKind(probe, &function), p.groupOf(&function)
		if number == 0 || kind == 0 {
			continue
		}
		mark([]uint64{probe.Offset}, kind, group)
		byOffset[probe.Offset] = records.Site{
			Function: uint16(number), Library: f.library, Kind: byOffset[probe.Offset].Kind, Address: uint32(probe.Address),
		}
		if kind == records.SiteSafeEntry {
			mark(probe.Exits, records.SiteExit, group)
			mark(probe.TailJumps, records.SiteTailJump, group)
		}
	}
	byGroup := map[string][]attach.Site{}
	for _, offset := range slices.Sorted(maps.Keys(byOffset)) {
		site, group := byOffset[offset], groups[offset]
		byGroup[group] = append(byGroup[group], attach.Site{Offset: offset, Cookie: site.Cookie(), WantsReturn: site.Kind&records.SiteEntry != 0})
	}
	return byGroup
}
