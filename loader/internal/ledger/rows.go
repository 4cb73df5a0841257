package ledger

import (
	"cmp"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// lacksBytes is true for a call whose bytes would have come from a layer that was not traced.
func (l *Ledger) lacksBytes(called *catalog.Function, bytes int64) bool {
	if called.Size != catalog.SizeBelow || bytes != 0 || slices.Contains(l.options.Layers, profile.LayerPOSIX) {
		return false
	}
	return called.Flags&(catalog.FlagReads|catalog.FlagWrites) != 0 || !slices.Contains(l.options.Layers, profile.LayerMPIIO)
}

func (l *Ledger) row(key records.RowKey, counters *records.Row) profile.Row {
	row := profile.Row{
		Path: l.path(key.Path), File: l.file(key.File), Object: l.object(key.Object),
		Calls: int64(counters.Calls), Errors: int64(counters.Errors),
		Time: int64(counters.Time), SelfTime: int64(counters.SelfTime), Slowest: int64(counters.Slowest),
		First: max(l.since(counters.First), 0), Last: max(l.since(counters.Last), 0), StartSum: int64(counters.StartSum),
		Bytes: int64(counters.Bytes), UnknownSizes: int64(counters.UnknownSizes),
		Sequential: int64(counters.Sequential), Consecutive: int64(counters.Consecutive), Aligned: int64(counters.Aligned),
		EndOffset:       int64(counters.EndOffset),
		CollectiveAsked: int64(counters.CollectiveAsked), CollectiveRefused: int64(counters.CollectiveRefused),
		RefusalCauses: uint32(counters.RefusalCauses),
	}
	for slot := range records.SlotCount {
		row.Sizes[slot], row.Latencies[slot] = int64(counters.Sizes[slot]), int64(counters.Latencies[slot])
	}
	called := l.called(row.Path)
	if l.lacksBytes(called, row.Bytes) {
		row.UnknownSizes = row.Calls - row.Errors
		clear(row.Sizes[:])
	}
	if row.Untimed = l.untimed && called.Layer != profile.LayerPOSIX; row.Untimed {
		clear(row.Latencies[:])
	}
	return row
}

// shownRows drops the hidden rows, whose time goes back to the calls around them, and sorts the rest.
func (l *Ledger) shownRows(rows []profile.Row) []profile.Row {
	hiddenTime := map[int32]int64{}
	rows = slices.DeleteFunc(rows, func(row profile.Row) bool {
		hidden := l.hides(row.Path, row.File)
		if hidden {
			hiddenTime[l.paths[row.Path].Parent] += row.Time
		}
		return hidden || row.Calls == 0
	})
	slices.SortFunc(rows, func(a, b profile.Row) int { return cmp.Compare(a.First, b.First) })
	for i := range rows {
		row := &rows[i]
		if returned := min(hiddenTime[row.Path], row.Time-row.SelfTime); returned > 0 {
			row.SelfTime += returned
			hiddenTime[row.Path] -= returned
		}
	}
	return rows
}

// event translates an event, unless it is hidden.
func (l *Ledger) event(raw *records.Event) (profile.Event, bool) {
	event := profile.Event{
		TID: raw.Tid, Path: l.path(raw.Key.Path), File: l.file(raw.Key.File), Object: l.object(raw.Key.Object),
		Start: l.since(raw.Start), Duration: int64(raw.Duration), SelfTime: int64(raw.SelfTime),
		Bytes: raw.Bytes, Offset: max(raw.Offset, -1), Failed: raw.Failed != 0,
		Group: raw.Group, Peer: raw.Peer, Tag: raw.Tag, Source: raw.Source, Request: raw.Request,
	}
	if l.hides(event.Path, event.File) {
		return event, false
	}
	if l.lacksBytes(l.called(event.Path), event.Bytes) && !event.Failed {
		event.Bytes = -1
	}
	event.Process = l.list(l.process(raw.Key.Process))
	return event, true
}
