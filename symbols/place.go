package symbols

import (
	"cmp"
	"debug/elf"
	"slices"

	"iotrace/symbols/internal/code"
	"iotrace/symbols/internal/elffile"
)

// add places a probe, unless its function has one already.
func (s *scan) add(probe Probe, function elffile.Range, isGo bool) {
	start, ok := s.file.CodeOffset(function.Start)
	if !ok {
		return
	}
	if index, known := s.starts[function.Start]; known {
		// The pattern did match, although the function stays what it is.
		s.plan.Probes[index].Patterns = append(s.plan.Probes[index].Patterns, probe.Patterns...)
		return
	}
	if function.End <= function.Start {
		if extent, ok := s.file.Extent(function.Start); ok {
			function.End = extent.End
		}
	}
	if s.request.Inline {
		s.addHook(probe, function, isGo)
		return
	}
	find := s.code.Entries
	if isGo {
		find = s.code.GoEntries
	}
	name, entries := cmp.Or(probe.Region, probe.Symbol), find(function)
	if len(entries) == 0 {
		s.warn("%q starts with an instruction that the kernel cannot probe, so its calls are not counted", name)
		return
	}
	if probe.Function < 0 && !isGo && s.code.Loops(function, function.Start) {
		s.warn("%q loops back to its first instruction, so each turn counts as a call; choose its caller "+
			"as the region", name)
	}
	if slices.ContainsFunc(entries, func(entry code.Entry) bool { return s.places[entry.Address] }) {
		return // It falls through into another probed function.
	}
	var places []Place
	for _, entry := range entries {
		s.places[entry.Address] = true
		places = append(places, Place{start + entry.Address - function.Start, entry.Address, entry.Depth,
			entry.Emulated})
	}
	probe.Place, probe.Alternatives = places[0], places[1:]
	exits, err := s.code.Exits(function, entries[len(entries)-1].Address)
	probe.Undecodable = err != nil
	for _, exit := range exits.Returns {
		if offset, ok := s.file.CodeOffset(exit.Address); ok {
			probe.Exits = append(probe.Exits, Exit{offset, exit})
		}
	}
	for _, address := range exits.TailJumps {
		if offset, ok := s.file.CodeOffset(address); ok {
			probe.TailJumps = append(probe.TailJumps, offset)
		}
	}
	s.starts[function.Start] = len(s.plan.Probes)
	s.plan.Probes = append(s.plan.Probes, probe)
}

func (s *scan) isCalledFromOutside(function, caller elffile.Range) bool {
	return slices.ContainsFunc(s.file.Initialized(elf.PF_X), func(text elffile.Range) bool {
		return s.code.IsCalled(function.Start, text, function, caller)
	})
}
