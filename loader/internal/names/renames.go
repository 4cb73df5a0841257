package names

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"iotrace/loader/internal/records"
)

type rename struct {
	time uint64
	// source is the id under which the file was renamed.
	source uint64
	target string
}

// FileUse says when the processes used one name. Its times are the engine's.
type FileUse struct {
	Name string
	// Generation tells apart the files that had the name in turn.
	Generation      uint32
	First, LastOpen uint64
}

// resolveRenames names the files of the renames that have been noted.
func (t *Table) resolveRenames() {
	slices.SortStableFunc(t.noted, func(a, b records.NameHead) int { return cmp.Compare(a.Time, b.Time) })
	for _, note := range t.noted {
		source, next := t.file(note.Id), rename{note.Time, note.Id, t.file(note.Parent)}
		list := t.renames[source]
		if last := len(list) - 1; last >= 0 && list[last].source == next.source && list[last].target == next.target {
			list[last] = next
		} else if filepath.IsAbs(source) && filepath.IsAbs(next.target) && source != next.target {
			t.renames[source] = append(list, next)
		}
	}
	t.noted = nil
}

// FinalName follows a file through the renames of itself and of its folders. A file that stands for
// several, which were renamed differently or not all, keeps the name under which it was used.
func (t *Table) FinalName(use FileUse) string {
	const mostRenames = 1024
	if t.resolveRenames(); len(t.renames) == 0 {
		return use.Name
	}
	name, since := use.Name, use.First
	for range mostRenames {
		source, later := t.nextRenames(name, since)
		at := slices.IndexFunc(later, func(r rename) bool {
			return r.time >= use.LastOpen || r.target != later[0].target
		})
		if at < 0 || later[at].target != later[0].target {
			break
		}
		name, since = later[at].target+strings.TrimPrefix(name, source), later[at].time+1
	}
	return name
}

// EachRename goes in the order of the old names.
func (t *Table) EachRename(visit func(from, to string, time uint64)) {
	t.resolveRenames()
	for _, source := range slices.Sorted(maps.Keys(t.renames)) {
		for _, r := range t.renames[source] {
			visit(source, r.target, r.time)
		}
	}
}

// nextRenames returns which of a name and its folders was renamed first after a moment, and its renames from then on.
func (t *Table) nextRenames(name string, since uint64) (source string, later []rename) {
	for ; len(name) > 1 && filepath.IsAbs(name); name = filepath.Dir(name) {
		list := t.renames[name]
		at := sort.Search(len(list), func(i int) bool { return list[i].time >= since })
		if at < len(list) && (later == nil || list[at].time < later[0].time) {
			source, later = name, list[at:]
		}
	}
	return source, later
}
