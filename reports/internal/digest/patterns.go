package digest

import (
	"cmp"
	"slices"

	"iotrace/aggregate/profile"
)

// Pattern returns that of the reads or writes in a layer, or nil if it is unknown.
func (u *Usage) Pattern(layer, op string) *profile.Pattern {
	for i := range u.Patterns {
		if pattern := &u.Patterns[i]; pattern.Layer == layer && pattern.Op == op {
			return pattern
		}
	}
	return nil
}

func (n *names) addPatterns(process *profile.Process, t *tables) {
	for i := range process.Patterns {
		pattern := &process.Patterns[i]
		file := t.files[pattern.File]
		usage := &file.Usage
		if pattern.Object != 0 {
			dataset := n.datasetOf(file, t.objects[pattern.Object])
			if dataset == nil {
				continue
			}
			usage = &dataset.Usage
		}
		if usage.Pattern(pattern.Layer, pattern.Op) == nil {
			usage.Patterns = append(usage.Patterns, profile.Pattern{Layer: pattern.Layer, Op: pattern.Op})
		}
		usage.Pattern(pattern.Layer, pattern.Op).Add(pattern)
	}
}

// finishPatterns marks those that lack some of the transfers on the paths that they cover, as a tracer keeps only
// so many.
func (u *Usage) finishPatterns(covers func(*Path) bool) {
	for i := range u.Patterns {
		pattern, transfers := &u.Patterns[i], int64(0)
		for _, call := range u.Calls {
			if call.Path.Layer == pattern.Layer && call.Path.Op == pattern.Op && covers(call.Path) {
				for _, count := range call.Sizes {
					transfers += count
				}
			}
		}
		pattern.Partial = pattern.Partial || transfers != pattern.Transfers
		pattern.Transfers = max(pattern.Transfers, transfers)
	}
	slices.SortFunc(u.Patterns, func(a, b profile.Pattern) int {
		return cmp.Or(cmp.Compare(a.Layer, b.Layer), cmp.Compare(a.Op, b.Op))
	})
}
