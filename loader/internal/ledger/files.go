package ledger

import (
	"iotrace/aggregate/profile"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// This file works out what became of each file. Objects are named and described by reading their file when a part is
// made, which tells nothing of the calls on an earlier file of that name.

// history holds what was done to a file as a whole. Its times are the engine's.
type history struct {
	deleted names.Span
	// created is when an I/O library last began to make the file.
	created uint64
	// These are the last calls outside any I/O library, such as those of cp.
	plainOpen, plainWrite uint64
	hasObjects            bool
}

// noteHistory takes in a row with calls that succeeded.
func (f *file) noteHistory(called *catalog.Function, hasObject, isOutermost bool, counters *records.Row) {
	isPlain := called.Layer == profile.LayerPOSIX || called.Layer == profile.LayerStdio
	if called.Layer == profile.LayerPOSIX && called.Op == profile.OpOpen {
		f.Opened.Add(counters.First, counters.Last)
	}
	switch {
	case hasObject:
		f.hasObjects = true
	case isPlain && called.Op == profile.OpDelete:
		f.deleted.Add(counters.First, counters.Last)
	case called.Op == profile.OpCreate && called.Flags&catalog.FlagFileName != 0:
		// Of several calls only the last one's end is known.
		if f.created = max(f.created, counters.First); counters.Calls > 1 {
			f.created = max(f.created, counters.Last)
		}
	case !isPlain || !isOutermost:
	case called.Op == profile.OpOpen:
		f.plainOpen = max(f.plainOpen, counters.Last)
	// A file system that shares blocks copies with ioctl.
	case called.Op == profile.OpWrite || called.Effect == catalog.EffectControl:
		f.plainWrite = max(f.plainWrite, counters.Last)
	}
}

// overwritten needs an open too, as the threads that write for a library are outside its calls as well.
func (h *history) overwritten() uint64 { return min(h.plainOpen, h.plainWrite) }

// A change says when the name of a file last came to hold other content. replaced counts only content that no I/O
// library of the job has made, and remade counts any.
type change struct{ replaced, remade uint64 }

// followFiles takes in the deletions, and finds the changes.
func (l *Ledger) followFiles() {
	l.names.SetDeletions(func(yield func(string, names.Span) bool) {
		for i := range l.files {
			if file := &l.files[i]; file.deleted.Last != 0 && !yield(file.Name, file.deleted) {
				return
			}
		}
	})
	l.changes = map[int32]change{}
	if len(l.objects) == 1 {
		return
	}
	byName := map[string]change{}
	for i := range l.files {
		file := &l.files[i]
		name, renamed := l.names.FinalName(file.FileUse)
		last := byName[name]
		last.remade = max(last.remade, file.overwritten(), file.created, renamed)
		if last.replaced = max(last.replaced, file.overwritten()); file.created == 0 {
			last.replaced = max(last.replaced, renamed)
		}
		if last.remade > 0 {
			byName[name] = last
		}
	}
	for i := range l.files {
		if file := &l.files[i]; file.hasObjects {
			name, renamed := l.names.FinalName(file.FileUse)
			// The file that was the last to take a name has replaced the others.
			if l.changes[int32(i)] = byName[name]; renamed >= byName[name].remade {
				l.changes[int32(i)] = change{file.overwritten(), max(file.overwritten(), file.created)}
			}
		}
	}
}

// describeFiles gives the files their final names. Other nodes do not see a rename, so a file that is shared with
// them keeps the name that they know, and the header has the rename.
func (l *Ledger) describeFiles(spansNodes bool) []profile.File {
	files := make([]profile.File, len(l.files))
	for i := range l.files {
		file := &l.files[i]
		if files[i] = l.names.Describe(file.Name); !spansNodes || !file.isParallel {
			files[i].Name, _ = l.names.FinalName(file.FileUse)
		}
		files[i].FoldedFiles = int64(file.foldedFiles)
	}
	l.addLayouts(files)
	return files
}
