package symbols

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"iotrace/symbols/internal/elffile"
	"iotrace/symbols/internal/region"
)

// maxRegions is how many functions of one file the patterns may select.
const maxRegions = 4096

// unfitPrefixes start functions that no call enters, that return twice or on
// another stack, or that read their own return address.
var unfitPrefixes = []string{
	"_dl_runtime_", "_dl_start_user", "_dl_tlsdesc", "__restore_rt", "__start_context", "__x86_", "__x86.",
	"__morestack",
	"_Unwind_", "__fentry__", "_rt0_", "runtime.",
}

var unfitNames = []string{
	"start", "setjmp", "sigsetjmp", "getcontext", "setcontext", "swapcontext", "vfork", "libc_vfork", "clone", "clone3",
	"mcount", "jump_fcontext", "make_fcontext", "ontop_fcontext",
}

func isUnfit(name *region.Name) bool {
	bare := strings.TrimLeft(name.Origin, "_")
	return name.IsCold || name.Origin != "start" && slices.Contains(unfitNames, bare) ||
		slices.ContainsFunc(unfitPrefixes, func(prefix string) bool { return strings.HasPrefix(name.Origin, prefix) })
}

// A match is a function that some patterns name.
type match struct {
	name     *region.Name
	extent   elffile.Range
	patterns []string
}

func (s *scan) addRegions() {
	if len(s.request.Regions) == 0 {
		return
	}
	patterns := make([]*region.Pattern, len(s.request.Regions))
	for i, text := range s.request.Regions {
		patterns[i] = region.NewPattern(text)
	}
	matches := s.matchRegions(patterns)
	s.suggestRegions(patterns, matches)
	isGo := s.mentions(goMarkers...)
	for _, m := range s.withoutDoubles(matches) {
		probe := Probe{Symbol: m.name.Symbol, Function: -1, Region: m.name.Readable, Patterns: m.patterns}
		s.add(probe, m.extent, isGo && strings.Contains(m.name.Origin, "."))
	}
}

// matchRegions returns one match for each address, in their order.
func (s *scan) matchRegions(patterns []*region.Pattern) []*match {
	var matches []*match
	byAddress := map[uint64]*match{}
	for symbol := range s.file.Symbols() {
		if !symbol.IsFunction() {
			continue
		}
		text, extent := unversioned(symbol), symbol.Range()
		var name *region.Name
		for _, pattern := range patterns {
			if !pattern.MayMatch(text) {
				continue
			}
			if name == nil {
				name = region.Parse(string(text))
			}
			if !pattern.Matches(name) || isUnfit(name) || extent.Start == s.file.Entry {
				continue
			}
			m := byAddress[extent.Start]
			if m == nil {
				if len(matches) == maxRegions {
					s.warn("more than %d of its functions match --region, and the rest are not probed; use "+
						"a narrower pattern", maxRegions)
					return matches
				}
				m = &match{name: name, extent: extent}
				byAddress[extent.Start], matches = m, append(matches, m)
			}
			if !slices.Contains(m.patterns, pattern.Text) {
				m.patterns = append(m.patterns, pattern.Text)
			}
		}
	}
	slices.SortFunc(matches, func(a, b *match) int { return cmp.Compare(a.extent.Start, b.extent.Start) })
	return matches
}

// withoutDoubles keeps a call from counting twice where GCC split a function
// into its first tests, f, and the rest, f.part.0.
func (s *scan) withoutDoubles(matches []*match) []*match {
	heads := map[string]*match{}
	for _, m := range matches {
		if m.name.Symbol == m.name.Origin {
			heads[m.name.Origin] = m
		}
	}
	dropped := map[*match]bool{}
	for _, part := range matches {
		head := heads[part.name.Origin]
		if head == nil || head == part {
			continue
		}
		// A long function that calls another kind of clone of itself is recursive.
		const maxForwarderSize = 32
		if !part.name.IsPart && head.extent.End-head.extent.Start > maxForwarderSize ||
			!s.code.Branches(head.extent, part.extent.Start) {
			continue
		}
		// Callers that inlined the first tests go straight to the rest.
		if s.isCalledFromOutside(part.extent, head.extent) {
			dropped[head] = true
		} else {
			dropped[part] = true
		}
	}
	return slices.DeleteFunc(matches, func(m *match) bool { return dropped[m] })
}

func (s *scan) suggestRegions(patterns []*region.Pattern, matches []*match) {
	for _, pattern := range patterns {
		if slices.ContainsFunc(matches, func(m *match) bool { return slices.Contains(m.patterns, pattern.Text) }) {
			continue
		}
		for symbol := range s.file.Symbols() {
			if symbol.IsFunction() {
				pattern.Consider(unversioned(symbol))
			}
		}
		if near := slices.DeleteFunc(pattern.Near(), func(name string) bool {
			return name == pattern.Text
		}); len(near) > 0 {
			if s.plan.NearRegions == nil {
				s.plan.NearRegions = map[string][]string{}
			}
			s.plan.NearRegions[pattern.Text] = near
		}
	}
}

// RegionMatches gathers, over the plans of many files, which region patterns matched.
type RegionMatches struct {
	matched map[string]bool
	near    map[string][]string
}

// Add takes one file's plan.
func (m *RegionMatches) Add(plan *Plan) {
	if m.matched == nil {
		m.matched, m.near = map[string]bool{}, map[string][]string{}
	}
	for i := range plan.Probes {
		for _, pattern := range plan.Probes[i].Patterns {
			m.matched[pattern] = true
		}
	}
	for pattern, names := range plan.NearRegions {
		for _, name := range names {
			if quoted := strconv.Quote(name); !slices.Contains(m.near[pattern], quoted) {
				m.near[pattern] = append(m.near[pattern], quoted)
			}
		}
	}
}

// Unmatched returns an error, with similar names, for each pattern that matched in no file.
func (m *RegionMatches) Unmatched(patterns []string) (faults []error) {
	const maxSuggestions = 8
	for _, pattern := range patterns {
		if m.matched[pattern] {
			continue
		}
		remedy := "check that the function is neither inlined nor stripped"
		if near := m.near[pattern]; len(near) > 0 {
			remedy = "did you mean " + strings.Join(near[:min(len(near), maxSuggestions)], ", ") +
				"? An inlined function cannot be traced."
		}
		faults = append(faults, fmt.Errorf("--region %q matches no function; %s", pattern, remedy))
	}
	return faults
}
