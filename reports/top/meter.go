package top

import (
	"time"

	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

// amounts are what calls add up to. Time includes that of the calls that have not returned.
type amounts struct {
	traffic.Amount
	errors, time int64
}

func (a *amounts) add(b amounts) {
	a.Add(b.Amount)
	a.errors, a.time = a.errors+b.errors, a.time+b.time
}

func (a amounts) since(b amounts) amounts {
	return amounts{
		traffic.Amount{
			Calls: max(a.Calls-b.Calls, 0), Bytes: max(a.Bytes-b.Bytes, 0), Asked: max(a.Asked-b.Asked, 0),
			UnknownSizes: max(a.UnknownSizes-b.UnknownSizes, 0),
		},
		max(a.errors-b.errors, 0), max(a.time-b.time, 0),
	}
}

// A sample is one interval.
type sample struct {
	host     string
	end      time.Time
	length   int64
	entries  []*entry
	warnings []string
}

func (s *sample) warn(warnings []profile.Warning) {
	for _, warning := range warnings {
		if warning.Incomplete {
			s.warnings = append(s.warnings, warning.Text)
		}
	}
}

type image struct {
	pid   int
	start int64
}

type entryKey struct {
	image
	place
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
	s.warn(part.Warnings)
	calls, owners, totals := callsOf(part, traffic.Kinds(part)), map[image]string{}, map[entryKey]amounts{}
	for i := range part.Processes {
		process := &part.Processes[i]
		who := image{process.PID, process.Start}
		owner, known := m.owners[who]
		if !known {
			owner = m.owner(process.PID)
		}
		owners[who] = owner
		for _, e := range entriesOf(part, process, calls, owner) {
			key := entryKey{who, place{e.names[byPath], e.names[byFile]}}
			e.recent, totals[key] = e.total.since(m.totals[key]), e.total
			// A call that was first seen late, or has changed its name, brings its earlier time along.
			e.recent.time = min(e.recent.time, s.length*int64(max(len(process.Threads), 1)))
			if process.End > m.moment || e.recent != (amounts{}) {
				s.entries = append(s.entries, e)
			}
		}
	}
	m.owners, m.totals, m.moment = owners, totals, part.Duration
	s.countBytes()
	return s
}

// countBytes applies the rule for bytes to the totals, and to the interval by itself.
func (s *sample) countBytes() {
	type rules struct{ total, recent traffic.File }
	files := map[string]*rules{}
	for _, e := range s.entries {
		if files[e.names[byFile]] == nil {
			files[e.names[byFile]] = &rules{}
		}
		files[e.names[byFile]].total.See(e.call.kind, e.total.Amount)
		files[e.names[byFile]].recent.See(e.call.kind, e.recent.Amount)
	}
	for _, e := range s.entries {
		file := files[e.names[byFile]]
		file.recent.CountAs(&file.total)
		e.moved, e.lately = file.total.Share(e.call.kind, e.total.Amount),
			file.recent.Share(e.call.kind, e.recent.Amount)
	}
}
