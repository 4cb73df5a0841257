package diff

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// match pairs the items that have a key to themselves in both runs. It tries the
// keys in turn on what is left, and returns what none of them paired.
func match[T any](before, after []T, keys ...func(T) string) (pairs [][2]T, gone, added []T) {
	gone, added = before, after
	for _, key := range keys {
		earlier, later := groupBy(gone, key), groupBy(added, key)
		paired := func(item T) bool { k := key(item); return len(earlier[k]) == 1 && len(later[k]) == 1 }
		for _, item := range added {
			if paired(item) {
				pairs = append(pairs, [2]T{earlier[key(item)][0], item})
			}
		}
		gone, added = slices.DeleteFunc(slices.Clone(gone), paired), slices.DeleteFunc(slices.Clone(added), paired)
	}
	return pairs, gone, added
}

func groupBy[T any](items []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// lastElements matches files that two runs put into different folders.
func lastElements(n int) func(side) string {
	return func(file side) string {
		elements := strings.Split(file.name[0], "/")
		return strings.Join(elements[max(len(elements)-n, 0):], "/")
	}
}

var number = regexp.MustCompile(`[0-9]+`)

// withoutNumbers matches names that hold a date or a job's number.
func withoutNumbers(file side) string { return number.ReplaceAllString(path.Base(file.name[0]), "0") }

func extension(file side) string { return path.Ext(file.name[0]) }
