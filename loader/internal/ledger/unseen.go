package ledger

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
)

// progressOf sums up a living rank for a source that looks for its unseen calls.
func progressOf(part *profile.Part, record *profile.Process, usesLibraries bool) engine.Progress {
	progress := engine.Progress{
		PID: record.PID, Start: record.Start, UsesLibraries: usesLibraries,
		Busy: map[int]int64{}, InFlight: map[int][]string{}, LastEnd: map[string]int64{},
	}
	name := func(path int32) string { return part.Functions[part.Paths[path].Function].Name }
	for _, thread := range record.Threads {
		progress.Busy[thread.TID] = thread.IOTime + thread.MPITime
	}
	for _, call := range record.InFlight {
		progress.InFlight[call.TID] = append(progress.InFlight[call.TID], name(call.Path))
	}
	for row := range record.AllRows() {
		progress.LastEnd[name(row.Path)] = max(progress.LastEnd[name(row.Path)], row.Last)
	}
	return progress
}

// addUnseen asks the source for the unfinished calls whose start it did not record.
// ranks holds the living ones by their place in the part, and whether they use libraries.
func (l *Ledger) addUnseen(part *profile.Part, ranks map[int32]bool) {
	var progress []engine.Progress
	places := slices.Sorted(maps.Keys(ranks))
	for _, at := range places {
		progress = append(progress, progressOf(part, &part.Processes[at], ranks[at]))
	}
	unseen, added := l.source.Unseen(progress, part.Duration, part.Final), false
	for _, at := range places {
		record, byThread := &part.Processes[at], map[int][]engine.UnseenCall{}
		for _, call := range unseen[record.PID] {
			byThread[call.TID] = append(byThread[call.TID], call)
		}
		for _, tid := range slices.Sorted(maps.Keys(byThread)) {
			added = putAround(part, record, tid, byThread[tid]) || added
		}
	}
	if added {
		part.Warnings = append(
			part.Warnings,
			profile.Warning{Text: "Some unfinished calls began before the attach or are " +
				"not traced. They were found by looking at the threads, and are timed from the first look."},
		)
	}
}

// putAround puts a thread's unseen calls around its recorded calls in flight, and reports whether it added any.
func putAround(part *profile.Part, record *profile.Process, tid int, unseen []engine.UnseenCall) bool {
	var known, others []profile.OpenCall
	for _, call := range record.InFlight {
		if call.TID == tid {
			known = append(known, call)
		} else {
			others = append(others, call)
		}
	}
	path := int32(profile.NoPath)
	for _, call := range unseen {
		if len(known) > 0 && (call.Function.Layer == profile.LayerPOSIX || call.Since > known[0].Start) {
			break
		}
		path = indexIn(
			&part.Paths,
			profile.Path{Parent: path, Function: indexIn(&part.Functions, describe(call.Function))},
		)
		open := profile.OpenCall{
			TID: tid, Path: path, File: fileIndex(part, call.File), Object: indexIn(&part.Objects, call.Object),
			Start: max(call.Since, record.Start),
		}
		if len(known) > 0 {
			open.File = cmp.Or(open.File, known[0].File)
		}
		others = append(others, open)
	}
	for _, call := range known {
		call.Path = below(part, path, call.Path)
		others = append(others, call)
	}
	record.InFlight = others
	return path != profile.NoPath
}

// below returns the path that continues outer with inner.
func below(part *profile.Part, outer, inner int32) int32 {
	if inner == profile.NoPath {
		return outer
	}
	step := part.Paths[inner]
	step.Parent = below(part, outer, step.Parent)
	return indexIn(&part.Paths, step)
}

func fileIndex(part *profile.Part, name string) int32 {
	if at := slices.IndexFunc(part.Files, func(file profile.File) bool { return file.Name == name }); at >= 0 {
		return int32(at)
	}
	return indexIn(&part.Files, profile.File{Name: name})
}

func indexIn[T comparable](table *[]T, value T) int32 {
	if at := slices.Index(*table, value); at >= 0 {
		return int32(at)
	}
	*table = append(*table, value)
	return int32(len(*table) - 1)
}
