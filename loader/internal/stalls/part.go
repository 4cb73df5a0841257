package stalls

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/symbols/catalog"
)

// forgetLeft drops the sightings that the probes show to be over, so that a
// later call from the same place is not taken for the same call.
func (state *watched) forgetLeft(part *profile.Part, record *profile.Process, traces func(*catalog.Function) bool) {
	busy := map[int]int64{}
	for _, thread := range record.Threads {
		busy[thread.TID] = thread.IOTime + thread.MPITime
	}
	for tid, calls := range state.threads {
		gotOn := busy[tid] != state.busy[tid]
		isLeft := func(call sighting) bool {
			if call.isSyscall() || !traces(call.Function) {
				return gotOn
			}
			isCall := func(path int32) bool { return part.Functions[part.Paths[path].Function].Name == call.Function.Name }
			return slices.ContainsFunc(record.InFlight, func(open profile.OpenCall) bool { return open.TID == tid && isCall(open.Path) }) ||
				gotOn && slices.ContainsFunc(record.Rows, func(row profile.Row) bool { return row.Last > call.since && isCall(row.Path) })
		}
		if at := slices.IndexFunc(calls, isLeft); at == 0 {
			delete(state.threads, tid)
		} else if at > 0 {
			state.threads[tid] = calls[:at]
		}
	}
	state.busy = busy
}

// addTo puts the sightings around the calls that the probes know to be in flight, and reports whether there were any.
func (state *watched) addTo(part *profile.Part, record *profile.Process) (added bool) {
	for _, tid := range slices.Sorted(maps.Keys(state.threads)) {
		var known, others []profile.OpenCall
		for _, call := range record.InFlight {
			if call.TID == tid {
				known = append(known, call)
			} else {
				others = append(others, call)
			}
		}
		path := int32(profile.NoPath)
		for _, call := range state.threads[tid] {
			if len(known) > 0 && (call.isSyscall() || call.since > known[0].Start) {
				break
			}
			function := profile.Function{
				Name: call.Function.Name, Family: call.Function.Family, Layer: call.Function.Layer, Op: call.Function.Op,
				Collective: call.Function.Flags&catalog.FlagCollective != 0,
			}
			path, added = intern(&part.Paths, profile.Path{Parent: path, Function: intern(&part.Functions, function)}), true
			open := profile.OpenCall{TID: tid, Path: path, File: fileIndex(part, call.file), Object: intern(&part.Objects, call.object), Start: max(call.since, record.Start)}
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
	}
	return added
}

// below returns the path that continues outer with inner.
func below(part *profile.Part, outer, inner int32) int32 {
	if inner == profile.NoPath {
		return outer
	}
	step := part.Paths[inner]
	step.Parent = below(part, outer, step.Parent)
	return intern(&part.Paths, step)
}

func fileIndex(part *profile.Part, name string) int32 {
	if at := slices.IndexFunc(part.Files, func(file profile.File) bool { return file.Name == name }); at >= 0 {
		return int32(at)
	}
	return intern(&part.Files, profile.File{Name: name})
}

func intern[T comparable](table *[]T, value T) int32 {
	if at := slices.Index(*table, value); at >= 0 {
		return int32(at)
	}
	*table = append(*table, value)
	return int32(len(*table) - 1)
}
