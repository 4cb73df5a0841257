package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"iotrace/aggregate/profile"
)

// amounts are what calls add up to. Time includes that of the calls that have not returned.
type amounts struct{ calls, errors, read, written, time int64 }

func (a *amounts) add(b amounts) {
	*a = amounts{a.calls + b.calls, a.errors + b.errors, a.read + b.read, a.written + b.written, a.time + b.time}
}

func (a amounts) since(b amounts) amounts {
	return amounts{max(a.calls-b.calls, 0), max(a.errors-b.errors, 0), max(a.read-b.read, 0), max(a.written-b.written, 0), max(a.time-b.time, 0)}
}

// An entry is one process's calls with one path and file.
type entry struct {
	// names and labels are indexed by table. A label is for people, and may not be unique.
	names, labels [tableCount]string
	call          call
	total, recent amounts
	// waiting is the age of the oldest call that has not returned, and waitsIn the innermost call inside it.
	waiting int64
	waitsIn string
}

// A call says what a path's figures count towards, so that no layer repeats another's.
type call struct {
	path                   string
	op                     string
	isIO, inIO, inTransfer bool
	// isOutermost calls give the count and time, and movesBytes ones the bytes.
	isOutermost, movesBytes bool
}

// A sample is one interval.
type sample struct {
	host     string
	end      time.Time
	length   int64
	entries  []*entry
	warnings []string
}

type image struct {
	pid   int
	start int64
}

type entryKey struct {
	image
	path, file string
}

// A meter turns growing totals into samples.
type meter struct {
	owner  func(pid int) string
	owners map[image]string
	totals map[entryKey]amounts
	moment int64
}

func newMeter(owner func(pid int) string) *meter { return &meter{owner: owner} }

func (m *meter) measure(part *profile.Part) *sample {
	s := &sample{host: part.Host, end: time.Unix(0, part.Start+part.Duration), length: max(part.Duration-m.moment, 1)}
	for _, warning := range part.Warnings {
		if warning.Incomplete {
			s.warnings = append(s.warnings, warning.Text)
		}
	}
	calls, owners, totals := callsOf(part), map[image]string{}, map[entryKey]amounts{}
	for i := range part.Processes {
		process := &part.Processes[i]
		who := image{process.PID, process.Start}
		owner, known := m.owners[who]
		if !known {
			owner = m.owner(process.PID)
		}
		owners[who] = owner
		for _, e := range entriesOf(part, process, calls, owner) {
			key := entryKey{who, e.names[byPath], e.names[byFile]}
			e.recent, totals[key] = e.total.since(m.totals[key]), e.total
			// A call that was first seen late, or has changed its name, brings its earlier time along.
			e.recent.time = min(e.recent.time, s.length*int64(max(len(process.Threads), 1)))
			if process.End > m.moment || e.recent != (amounts{}) {
				s.entries = append(s.entries, e)
			}
		}
	}
	m.owners, m.totals, m.moment = owners, totals, part.Duration
	return s
}

// callsOf takes bytes from the system calls where those are traced, as they keep pace with a long library call.
func callsOf(part *profile.Part) []call {
	hasPOSIX := slices.Contains(part.Layers, profile.LayerPOSIX)
	calls := make([]call, len(part.Paths))
	for i, path := range part.Paths {
		function := part.Functions[path.Function]
		c := call{path: function.Name, op: function.Op, isIO: function.Layer != profile.LayerMPI && function.Layer != profile.LayerRegion}
		if path.Parent != profile.NoPath {
			parent := calls[path.Parent]
			c.path, c.inIO = parent.path+" > "+c.path, parent.inIO || parent.isIO
			c.inTransfer = parent.inTransfer || parent.op == profile.OpRead || parent.op == profile.OpWrite
		}
		c.isOutermost, c.movesBytes = c.isIO && !c.inIO, hasPOSIX && function.Layer == profile.LayerPOSIX || !hasPOSIX && !c.inTransfer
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
	byPlace := map[[2]string]*entry{}
	at := func(path, file int32) *entry {
		place := [2]string{calls[path].path, part.Files[file].Name}
		if byPlace[place] == nil {
			e := blank
			e.call, e.names[byPath], e.labels[byPath], e.names[byFile], e.labels[byFile] = calls[path], place[0], place[0], place[1], place[1]
			byPlace[place], entries = &e, append(entries, &e)
		}
		return byPlace[place]
	}
	for i := range process.Rows {
		row := &process.Rows[i]
		counted := amounts{calls: row.Calls, errors: row.Errors, time: row.Time}
		switch calls[row.Path].op {
		case profile.OpRead:
			counted.read = row.Bytes
		case profile.OpWrite:
			counted.written = row.Bytes
		}
		at(row.Path, row.File).total.add(counted)
	}
	innermost := map[int]string{}
	for _, open := range process.InFlight {
		innermost[open.TID] = strings.TrimSuffix(calls[open.Path].path+" on "+part.Files[open.File].Name, " on ")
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
