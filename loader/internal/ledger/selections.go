package ledger

import (
	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// selections holds what the slowest call of each path, file and variable selected, in any process.
type selections map[records.RowKey]records.SelectionNote

func (all selections) add(note records.SelectionNote) {
	const most = 1 << 14
	note.Key.Process = 0
	if old, known := all[note.Key]; note.Time > old.Time && (known || len(all) < most) {
		all[note.Key] = note
	}
}

type selectionKey struct{ file, object, op string }

type namedSelections map[selectionKey]records.SelectionNote

// nameSelections keeps the slowest for each variable and direction of a final part.
func (l *Ledger) nameSelections(part *profile.Part) namedSelections {
	if !part.Final {
		return nil
	}
	named := namedSelections{}
	for raw, note := range l.selections {
		// A call whose row was lost has names that the part lacks.
		if at := l.rowKey(raw); int(at.file) < len(part.Files) && int(at.object) < len(part.Objects) {
			key := selectionKey{part.Files[at.file].Name, part.Objects[at.object], l.called(at.path).Op}
			if note.Time > named[key].Time {
				named[key] = note
			}
		}
	}
	return named
}

func addSelections(datasets []profile.Dataset, named namedSelections) {
	for i := range datasets {
		d := &datasets[i]
		d.ReadSelection = countsWithin(d.Shape, named[selectionKey{d.File, d.Object, profile.OpRead}])
		d.WriteSelection = countsWithin(d.Shape, named[selectionKey{d.File, d.Object, profile.OpWrite}])
	}
}

// countsWithin returns nil unless the note has a possible count for each dimension.
func countsWithin(shape []int64, note records.SelectionNote) (counts []int64) {
	for i, length := range shape {
		if i >= len(note.Counts) || note.Counts[i] == 0 || note.Counts[i] > uint64(length) {
			return nil
		}
		counts = append(counts, int64(note.Counts[i]))
	}
	return counts
}
