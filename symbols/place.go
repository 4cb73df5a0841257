package symbols

import (
	"cmp"
	"debug/elf"
	"slices"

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
	place := s.code.Entry
	if isGo {
		place = s.code.GoEntry
	}
	name := cmp.Or(probe.Region, probe.Symbol)
	entry, ok := place(function)
	if !ok {
		s.warn("%q starts with an instruction that the kernel cannot probe, so its calls are not counted", name)
		return
	}
	if probe.Function < 0 && s.code.Loops(function, entry.Address) {
		s.warn("%q loops back to its first instruction, so each turn counts as a call; choose its caller as the region", name)
	}
	if s.places[entry.Address] {
		return // It falls through into another probed function.
	}
	probe.Address, probe.Offset, probe.Emulated = entry.Address, start+entry.Address-function.Start, entry.Emulated
	if s.request.FindExits || probe.NoReturnProbe {
		exits, err := s.code.Exits(function)
		if err != nil {
			s.warn("the returns of %q cannot be found, so its calls have no times: %v", name, err)
		}
		probe.Exits, probe.TailJumps = s.codeOffsets(exits.Returns), s.codeOffsets(exits.TailJumps)
	}
	s.starts[function.Start], s.places[entry.Address] = len(s.plan.Probes), true
	s.plan.Probes = append(s.plan.Probes, probe)
}

func (s *scan) codeOffsets(addresses []uint64) []uint64 {
	var offsets []uint64
	for _, address := range addresses {
		if offset, ok := s.file.CodeOffset(address); ok {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

func (s *scan) isCalledFromOutside(function, caller elffile.Range) bool {
	return slices.ContainsFunc(s.file.Initialized(elf.PF_X), func(text elffile.Range) bool {
		return s.code.IsCalled(function.Start, text, function, caller)
	})
}
