package ledger

import (
	"hash/maphash"
	"iter"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/symbols/catalog"
)

// This file finds the bytes that a call by itself cannot vouch for, because another thread, rank or call moved them.

// A direction is the reads or the writes of one file.
type direction struct {
	file int32
	op   string
}

type moved struct {
	bytes    int64
	cutShort bool
}

// doubts holds the collective transfers that some rank could not complete for the others.
type doubts struct {
	calls map[rowKey]bool
	files map[direction]bool
}

func isTransfer(called *catalog.Function) bool {
	return called.Flags&(catalog.FlagReads|catalog.FlagWrites) != 0
}

func (l *Ledger) directionOf(row *profile.Row) direction {
	return direction{l.files[row.File].first, l.called(row.Path).Op}
}

// forgetBytes makes a row's bytes unknown, and keeps what it asked for.
func forgetBytes(row *profile.Row) {
	row.Bytes, row.Written, row.UnknownSizes = 0, 0, max(row.Calls-row.Errors, row.UnknownSizes)
	clear(row.Sizes[:])
}

// writtenBy gives the written part of a call's bytes. For ADIOS2's puts and gets the engines count what was written
// inside the call, which the timeline needs, and not the variable's values.
func writtenBy(called *catalog.Function, bytes, counted int64) int64 {
	switch {
	case called.Size != catalog.SizeVariable:
		return counted
	case called.Op == profile.OpWrite:
		return bytes
	}
	return 0
}

// lacksBytes is true for a call whose bytes would have come from a layer that was not traced.
func (l *Ledger) lacksBytes(called *catalog.Function, bytes int64) bool {
	switch {
	case slices.Contains(l.options.Layers, profile.LayerPOSIX):
		return false
	case called.Flags&catalog.FlagNonblocking != 0:
		return bytes != 0
	default:
		return called.Size == catalog.SizeBelow && bytes == 0 &&
			(isTransfer(called) || !slices.Contains(l.options.Layers, profile.LayerMPIIO))
	}
}

// noteCutShort keeps what a row says about the transfers of other rows.
func (l *Ledger) noteCutShort(d *draft, row *profile.Row, cutShort, byHelper bool) {
	called := l.called(row.Path)
	switch {
	case !isTransfer(called):
	case called.Layer == profile.LayerMPIIO && cutShort:
		for path := row.Path; path != profile.NoPath; path = l.paths[path].Parent {
			l.doubts.calls[rowKey{path, l.files[row.File].first, row.Object}] = true
		}
	case called.Layer == profile.LayerPOSIX && byHelper && called.Args.Offset != 0 && !l.pathFacts[row.Path].inIO:
		if d.helperMoved == nil {
			d.helperMoved = map[direction]moved{}
		}
		sum := d.helperMoved[l.directionOf(row)]
		d.helperMoved[l.directionOf(row)] = moved{sum.bytes + row.Bytes, sum.cutShort || cutShort}
	}
}

// settleNonblocking corrects the MPI-IO calls whose helper threads met the end of the file or of the disk.
func (l *Ledger) settleNonblocking(d *draft) {
	if len(d.helperMoved) == 0 {
		return
	}
	affected := map[direction][]*profile.Row{}
	for row := range d.AllRows() {
		called, at := l.called(row.Path), l.directionOf(row)
		switch {
		case called.Layer != profile.LayerMPIIO || !d.helperMoved[at].cutShort:
		case called.Flags&catalog.FlagCollective != 0:
			l.doubts.files[at] = true
		case called.Flags&catalog.FlagNonblocking != 0:
			affected[at] = append(affected[at], row)
		}
	}
	for at, rows := range affected {
		bytes := d.helperMoved[at].bytes
		if len(rows) > 1 || l.doubts.files[at] || bytes > rows[0].Bytes {
			for _, row := range rows {
				forgetBytes(row)
			}
			continue
		}
		row := rows[0]
		row.Bytes, row.Written = bytes, min(row.Written, bytes)
		// Only the sum is known, so each call stands in the slot of the mean.
		slot, _ := slices.BinarySearch(profile.SizeBounds[:], bytes/row.Calls)
		clear(row.Sizes[:])
		row.Sizes[slot] = row.Calls - row.Errors
	}
}

// isInDoubt is true for a row that holds requested bytes, of which a rank that transferred for it moved only some.
func (l *Ledger) isInDoubt(row *profile.Row) bool {
	called := l.called(row.Path)
	return row.Bytes > 0 && (l.doubts.calls[rowKey{row.Path, l.files[row.File].first, row.Object}] ||
		called.Flags&catalog.FlagCollective != 0 && l.doubts.files[l.directionOf(row)])
}

// markUnknownBytes makes unknown the bytes of the rows in doubt, and those of the datasets that seem to have
// moved nothing: their values lay in a cache or in the file's metadata, and moved together with other things.
func (l *Ledger) markUnknownBytes(part *profile.Part) {
	datasetOf := func(row *profile.Row, op string) uint64 {
		return maphash.Comparable(seed, [...]string{part.Files[row.File].Name, part.Objects[row.Object], op})
	}
	hasMoved := map[uint64]bool{}
	for row := range rowsOf(part) {
		if l.paths[row.Path].Data && row.Object != 0 && row.Written > 0 {
			hasMoved[datasetOf(row, profile.OpWrite)] = true
		}
		if l.paths[row.Path].Data && row.Object != 0 && row.Bytes > row.Written {
			hasMoved[datasetOf(row, profile.OpRead)] = true
		}
	}
	isUnknown := func(row *profile.Row) bool {
		called := l.called(row.Path)
		return l.isInDoubt(row) || part.Final && l.paths[row.Path].Data && row.Object != 0 && isTransfer(called) &&
			row.Bytes == 0 && row.UnknownSizes == 0 && !hasMoved[datasetOf(row, called.Op)]
	}
	for i := range part.Processes {
		for row := range part.Processes[i].AllRows() {
			if isUnknown(row) {
				forgetBytesWhere(&part.Processes[i], isUnknown)
				break
			}
		}
	}
}

// forgetBytesWhere copies the rows, as those of a settled process also belong to earlier parts.
func forgetBytesWhere(process *profile.Process, isUnknown func(*profile.Row) bool) {
	var packed profile.PackedRows
	process.Rows = slices.Clone(process.Rows)
	n := 0
	for row := range process.AllRows() {
		if isUnknown(row) {
			forgetBytes(row)
		}
		if n++; n > len(process.Rows) {
			packed.Add(row)
		}
	}
	process.Packed = packed
}

func rowsOf(part *profile.Part) iter.Seq[*profile.Row] {
	return func(yield func(*profile.Row) bool) {
		for i := range part.Processes {
			for row := range part.Processes[i].AllRows() {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// filesInDoubt names the files whose collective transfers were cut short.
func (l *Ledger) filesInDoubt() (names []string) {
	for key := range l.doubts.calls {
		names = append(names, l.files[key.file].Name)
	}
	for at := range l.doubts.files {
		names = append(names, l.files[at.file].Name)
	}
	return names
}
