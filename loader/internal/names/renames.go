package names

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"iotrace/loader/internal/records"
)

// A Span lasts from the first of some calls to the last, in the engine's time. It is zero if there were none.
type Span struct{ First, Last uint64 }

// Add widens the span.
func (s *Span) Add(first, last uint64) {
	s.First, s.Last = min(cmp.Or(s.First, first), first), max(s.Last, last)
}

type renameNote struct {
	source, target uint64
	call           Span
}

// A rename stands for several in a row if they have one source and target.
type rename struct {
	starts Span
	// end is no earlier than that of any rename before it.
	end uint64
	// source is the id under which the file was renamed.
	source uint64
	target string
}

// A taking holds the starts of the calls that gave a name to files from one source, or to new links.
type taking struct {
	Span
	source uint64
}

// FileUse says when the processes used one name. Its times are the engine's.
type FileUse struct {
	Name string
	// Generation tells apart the files that had the name in turn.
	Generation uint32
	First      uint64
	// Opened is that of the system calls that opened the file.
	Opened Span
}

// resolveRenames names the files of the renames and links that have been noted.
func (t *Table) resolveRenames() {
	if len(t.noted) == 0 {
		return
	}
	slices.SortStableFunc(t.noted, func(a, b renameNote) int { return cmp.Compare(a.call.First, b.call.First) })
	clear(t.resolved)
	for _, note := range t.noted {
		target := t.file(note.target, math.MaxUint64)
		list, start := t.taken[target], note.call.First
		if len(list) > 0 && list[len(list)-1].source == note.source {
			list[len(list)-1].Last = start
		} else {
			t.taken[target] = append(list, taking{Span{start, start}, note.source})
		}
	}
	// Only now is it known which links have changed.
	clear(t.resolved)
	for _, note := range t.noted {
		if note.source != records.NameNone {
			t.addRename(note)
		}
	}
	t.noted = nil
}

func (t *Table) addRename(note renameNote) {
	start := note.call.First
	source := t.file(note.source, start)
	next, list := rename{Span{start, start}, note.call.Last, note.source, t.file(note.target, start)}, t.renames[source]
	if last := len(list) - 1; last >= 0 {
		next.end = max(next.end, list[last].end)
		if list[last].source == next.source && list[last].target == next.target {
			next.starts.First, list = list[last].starts.First, list[:last]
		}
	}
	if filepath.IsAbs(source) && filepath.IsAbs(next.target) && source != next.target {
		t.renames[source] = append(list, next)
	}
}

// SetDeletions says when the files with some names were deleted.
func (t *Table) SetDeletions(deletions iter.Seq2[string, Span]) {
	// They matter only to renames.
	if t.resolveRenames(); len(t.renames) > 0 {
		t.deleted = map[string][]Span{}
		for name, span := range deletions {
			t.deleted[name] = append(t.deleted[name], span)
		}
	}
}

// A Fate says where a file has ended up. Renamed is when the last rename that moved it began.
type Fate struct {
	Name    string
	Renamed uint64
	// Lost is when the name last went to another file by a rename or a link, or when a rename may have moved the file.
	Lost uint64
}

// Follow takes a file through the renames of itself and of its folders. A file that stands for several, which were
// renamed differently or not all, keeps the name under which it was used.
func (t *Table) Follow(use FileUse) Fate {
	const mostRenames = 1024
	if t.resolveRenames(); len(t.taken) == 0 {
		return Fate{Name: use.Name}
	}
	fate, since, held := Fate{Name: use.Name}, use.First, Span{cmp.Or(use.Opened.First, use.First), use.Opened.Last}
	for range mostRenames {
		source, later := t.nextRenames(fate.Name, since)
		if len(later) == 0 {
			break
		}
		// Another process can open the next file before a rename has returned, so its start counts.
		at := slices.IndexFunc(later, func(r rename) bool {
			return r.starts.Last >= held.Last || r.target != later[0].target
		})
		if at < 0 || later[at].target != later[0].target || t.wasRemoved(fate.Name, held.First, later[at].starts.Last) {
			fate.Lost = later[len(later)-1].starts.Last
			break
		}
		fate = Fate{Name: later[at].target + strings.TrimPrefix(fate.Name, source), Renamed: later[at].starts.Last}
		since, held = fate.Renamed+1, Span{later[0].starts.First, fate.Renamed}
	}
	for name := fate.Name; len(name) > 1; name = filepath.Dir(name) {
		if taken := t.taken[name]; len(taken) > 0 && taken[len(taken)-1].Last > held.First {
			fate.Lost = max(fate.Lost, taken[len(taken)-1].Last)
		}
	}
	return fate
}

// wasRemoved says whether a file may have been deleted or replaced between two moments.
func (t *Table) wasRemoved(name string, after, before uint64) bool {
	taken := t.taken[name]
	at := sort.Search(len(taken), func(i int) bool { return taken[i].Last > after })
	return at < len(taken) && taken[at].First < before ||
		slices.ContainsFunc(t.deleted[name], func(s Span) bool { return s.Last > after && s.First < before })
}

// EachRename goes in the order of the old names.
func (t *Table) EachRename(visit func(from, to string, time uint64)) {
	t.resolveRenames()
	for _, source := range slices.Sorted(maps.Keys(t.renames)) {
		for _, r := range t.renames[source] {
			visit(source, r.target, r.end)
		}
	}
}

// nextRenames returns which of a name and its folders was renamed first after a moment, and its renames from then on.
func (t *Table) nextRenames(name string, since uint64) (source string, later []rename) {
	for ; len(name) > 1 && filepath.IsAbs(name); name = filepath.Dir(name) {
		list := t.renames[name]
		at := sort.Search(len(list), func(i int) bool { return list[i].end >= since })
		if at < len(list) && (later == nil || list[at].starts.First < later[0].starts.First) {
			source, later = name, list[at:]
		}
	}
	return source, later
}
