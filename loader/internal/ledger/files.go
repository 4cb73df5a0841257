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
	// created is when I/O libraries began to make the file.
	deleted, created names.Span
	// These are the last calls outside any I/O library, such as those of cp and rm.
	plainOpen, plainWrite, removed uint64
	hasObjects                     bool
}

// isPlain is true for the calls that belong to no I/O library.
func isPlain(f *catalog.Function) bool {
	return f.Layer == profile.LayerPOSIX || f.Layer == profile.LayerStdio
}

// noteHistory takes in a row with calls that succeeded.
func (f *file) noteHistory(called *catalog.Function, hasObject, isOutermost bool, counters *records.Row) {
	if called.Layer == profile.LayerPOSIX && called.Op == profile.OpOpen {
		f.Opened.Add(counters.First, counters.Last)
	}
	switch {
	case hasObject:
		f.hasObjects = true
	case isPlain(called) && called.Op == profile.OpDelete:
		if f.deleted.Add(counters.First, counters.Last); isOutermost {
			f.removed = max(f.removed, counters.Last)
		}
	case called.Op == profile.OpCreate && called.Flags&catalog.FlagFileName != 0:
		// Of several calls only the last one's end is known.
		if f.created.Add(counters.First, counters.First); counters.Calls > 1 {
			f.created.Add(counters.First, counters.Last)
		}
	case !isPlain(called) || !isOutermost:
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

// followFiles says where each file has ended up.
func (l *Ledger) followFiles() []names.Fate {
	l.names.SetDeletions(func(yield func(string, names.Span) bool) {
		for i := range l.files {
			if file := &l.files[i]; file.deleted.Last != 0 && !yield(file.Name, file.deleted) {
				return
			}
		}
	})
	fates := make([]names.Fate, len(l.files))
	for i := range l.files {
		fates[i] = l.names.Follow(l.files[i].FileUse)
	}
	return fates
}

// findChanges is for the files that have datasets or variables.
func (l *Ledger) findChanges(fates []names.Fate) map[int32]change {
	byName, changes := map[string]*succession{}, map[int32]change{}
	for i, fate := range fates {
		if l.files[i].hasObjects {
			byName[fate.Name] = &succession{}
		}
	}
	for i, fate := range fates {
		if s := byName[fate.Name]; s != nil {
			s.add(&l.files[i], fate)
		}
	}
	for i, fate := range fates {
		if l.files[i].hasObjects {
			changes[int32(i)] = byName[fate.Name].changeOf(&l.files[i], fate)
		}
	}
	return changes
}

// A succession holds the times of all the files that have ended up under one name.
type succession struct {
	// made is when files that an I/O library has made got the name, and brought when others last did.
	made             names.Span
	brought, removed uint64
}

func (s *succession) add(f *file, fate names.Fate) {
	s.brought, s.removed = max(s.brought, f.overwritten()), max(s.removed, f.removed)
	if f.created.Last == 0 {
		s.brought = max(s.brought, fate.Renamed)
	} else {
		s.made.Add(max(f.created.First, fate.Renamed), max(f.created.Last, fate.Renamed))
	}
}

func (s *succession) changeOf(f *file, fate names.Fate) change {
	replaced, lost := max(f.overwritten(), f.created.First), max(fate.Lost, s.removed)
	// The file that was the last to take a name has replaced the others.
	if fate.Renamed >= max(s.made.Last, s.brought, lost) {
		return change{replaced, max(replaced, f.created.Last)}
	}
	replaced = max(replaced, s.brought)
	if f.created.Last == 0 {
		replaced = max(replaced, s.made.First)
	}
	if lost > s.made.Last {
		replaced = max(replaced, lost)
	}
	return change{replaced, max(replaced, lost, s.made.Last)}
}

func (l *Ledger) locate(id uint64) names.Location {
	at, known := l.fileByID[id]
	if !known || l.files[at].foldedFiles > 0 {
		return names.Location{Name: l.names.Follow(l.names.Use(id)).Name}
	}
	file := &l.files[at]
	return names.Location{
		Name: l.names.Follow(file.FileUse).Name, Remade: l.changes[at].remade,
		Opened: max(file.Opened.Last, file.created.Last),
	}
}

// describeFiles gives the files their final names. Other nodes do not see a rename, so a file that is shared with
// them keeps the name that they know, and the header has the rename.
func (l *Ledger) describeFiles(fates []names.Fate, spansNodes bool) []profile.File {
	files := make([]profile.File, len(l.files))
	for i := range l.files {
		file := &l.files[i]
		if files[i] = l.names.Describe(file.Name); !spansNodes || !file.isParallel {
			files[i].Name = fates[i].Name
		}
		files[i].FoldedFiles = int64(file.foldedFiles)
	}
	l.addLayouts(files)
	return files
}
