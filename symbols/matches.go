package symbols

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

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
			remedy = "did you mean " + strings.Join(near[:min(len(near), maxSuggestions)], ", ") + "?"
		}
		faults = append(faults, fmt.Errorf("--region %q matches no function; %s", pattern, remedy))
	}
	return faults
}
