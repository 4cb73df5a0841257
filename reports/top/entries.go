package top

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

// An entry is one process's calls with one path and file.
type entry struct {
	// names and labels are indexed by table. A label is for people, and may not be unique.
	names, labels [tableCount]string
	call          call
	total, recent amounts
	// moved is what the total adds to the traffic of its rank and file, and lately the same for the recent calls.
	moved, lately traffic.Traffic
	// waiting is the age of the oldest call that has not returned, and waitsIn the innermost call inside it.
	waiting int64
	waitsIn place
}

type place struct{ path, file string }

func (p place) String() string { return strings.TrimSuffix(p.path+" on "+p.file, " on ") }

// brief keeps the outermost call and the file's last name.
func (p place) brief() string {
	outermost, _, _ := strings.Cut(p.path, " > ")
	return place{outermost, p.file[strings.LastIndex(p.file, "/")+1:]}.String()
}

// A call says what a path's figures count towards, so that no layer repeats another's.
type call struct {
	path       string
	op         string
	isIO, inIO bool
	kind       traffic.Kind
}

func (c call) isOutermost() bool { return c.isIO && !c.inIO }

func callsOf(part *profile.Part, kinds []traffic.Kind) []call {
	calls := make([]call, len(part.Paths))
	for i, path := range part.Paths {
		function := part.Functions[path.Function]
		c := call{path: function.Name, op: function.Op, kind: kinds[i]}
		c.isIO = slices.Contains(profile.IOLayers[:], function.Layer)
		if path.Parent != profile.NoPath {
			parent := calls[path.Parent]
			c.path, c.inIO = parent.path+" > "+c.path, parent.inIO || parent.isIO
		}
		calls[i] = c
	}
	return calls
}

func entriesOf(part *profile.Part, process *profile.Process, calls []call, owner string) (entries []*entry) {
	blank, isRank := identify(part, process, owner)
	if isRank && !process.Helper {
		// A rank is listed even while it makes no call.
		entries = append(entries, new(blank))
	}
	byPlace := map[place]*entry{}
	at := func(path, file int32) *entry {
		where := place{calls[path].path, part.Files[file].Name}
		if byPlace[where] == nil {
			e := blank
			e.call, e.names[byPath], e.names[byFile] = calls[path], where.path, where.file
			e.labels[byPath], e.labels[byFile] = where.path, where.file
			byPlace[where], entries = &e, append(entries, &e)
		}
		return byPlace[where]
	}
	for row := range process.AllRows() {
		at(row.Path, row.File).total.add(amounts{traffic.AmountOf(row), row.Errors, row.Time})
	}
	innermost := map[int]place{}
	for _, open := range process.InFlight {
		innermost[open.TID] = place{calls[open.Path].path, part.Files[open.File].Name}
	}
	for _, open := range process.InFlight {
		e, age := at(open.Path, open.File), process.End-open.Start
		if e.total.time += age; age > e.waiting && process.End >= part.Duration {
			e.waiting, e.waitsIn = age, innermost[open.TID]
		}
	}
	return entries
}

// identify names a process's job and rank. Programs that no launcher started are grouped by their name and owner.
func identify(part *profile.Part, process *profile.Process, owner string) (e entry, isRank bool) {
	isRank = process.Rank != profile.NoRank && !strings.Contains(process.Job, "-"+part.Host+"-")
	if !isRank {
		e.names[byJob] = strings.TrimSuffix(process.Program+" of "+owner, " of ")
		e.names[byRank] = fmt.Sprintf("%s, pid %d", process.Program, process.PID)
		e.labels = e.names
		return e, false
	}
	e.names[byJob], e.names[byRank] = process.Job, fmt.Sprintf("%s %09d", process.Job, process.Rank)
	if !process.Helper {
		e.labels[byJob] = fmt.Sprintf("%s (%s)", strings.TrimSuffix(process.Program+" of "+owner, " of "), process.Job)
		e.labels[byRank] = fmt.Sprintf("%s rank %d, pid %d", process.Program, process.Rank, process.PID)
	}
	return e, true
}

// own is the traffic of the calls as they saw it themselves.
func (c call) own(a traffic.Amount) traffic.Traffic {
	switch c.op {
	case profile.OpRead:
		return traffic.Traffic{Read: a.Bytes, UnknownReads: a.UnknownSizes}
	case profile.OpWrite:
		return traffic.Traffic{Written: a.Bytes, UnknownWrites: a.UnknownSizes}
	}
	return traffic.Traffic{}
}
