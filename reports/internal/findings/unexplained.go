package findings

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// Unexplained says where the time went if I/O takes over a fifth of the run and the findings account for less than
// half of it. Otherwise it is empty.
func Unexplained(d *digest.Digest, found []Finding) string {
	if ratio(d.Total.IO, d.Total.Wall) <= 0.2 {
		return ""
	}
	opening := fmt.Sprintf("I/O takes %s of the wall time", text.Percent(d.Total.IO, d.Total.Wall))
	blamed := map[place]bool{}
	for _, f := range found {
		for _, c := range f.Calls {
			blamed[operationOf(c)] = true
		}
	}
	e := &evidence{}
	var explained, software int64
	unfinished, longest := inFlight(d)
	for _, c := range d.Calls {
		switch {
		case !c.Path.OutermostIO():
		case blamed[operationOf(c)]:
			explained += c.Time
		case c.IsSoftware():
			software += c.Time
		default:
			e.add(c, c.Time)
		}
	}
	if explained >= e.Time+software+unfinished {
		return ""
	}
	switch {
	case unfinished > max(e.Time, software):
		return opening + ", mostly in calls that had not returned. " + describeInFlight(d, longest)
	case software > e.Time:
		return opening + ", mostly for loading the program's own modules, libraries and settings."
	case e.Time == 0:
		return ""
	case len(found) > 0:
		opening += ", and the findings explain less than half of that. The cause of the rest is unknown."
	default:
		opening += ". No rule found a fault in it, so if that is too much, the cause is unknown."
	}
	m, largest := e.focus(byStake), "The largest part"
	if explained > 0 {
		largest = "The largest unexplained part"
	}
	sentence := fmt.Sprintf("%s %s, %s, went to %s",
		opening, largest, text.Percent(m.Time, explained+software+unfinished+e.Time), m.caller())
	if m.lead.File != "" {
		sentence += ", above all on " + m.lead.File
	}
	return sentence + "." + whereInside(d, m)
}

// inFlight adds up the ages of the program's own I/O calls that had not returned, and finds the oldest.
func inFlight(d *digest.Digest) (total int64, oldest digest.InFlight) {
	for open := range d.OutermostInFlight() {
		if total += open.Age; open.Age > oldest.Age {
			oldest = open
		}
	}
	return total, oldest
}

func describeInFlight(d *digest.Digest, outer digest.InFlight) string {
	sentence := "The longest was " + outer.Path.Label()
	if outer.File != "" {
		sentence += " on " + outer.File
	}
	if outer.Site.Known() {
		sentence += ", from " + outer.Site.String()
	}
	sentence += ", for " + text.Duration(outer.Age) + "."
	inner := outer
	for _, open := range d.InFlight {
		if open.Innermost && open.Rank == outer.Rank && open.PID == outer.PID && open.TID == outer.TID {
			inner = open
		}
	}
	if isLock(inner.Path) && 2*inner.Age >= outer.Age {
		return sentence + " It was waiting for a lock on the file, which another process held."
	}
	if inner.Path != outer.Path {
		sentence += fmt.Sprintf(" It had been in %s for %s.", inner.Path.Label(), text.Duration(inner.Age))
	}
	if late := absentPeers(d, inner); len(late) > 0 && 2*inner.Age >= outer.Age {
		return sentence + " It was probably waiting for " + d.Who(late) + " (in no traced call)."
	}
	return sentence + " The cause is unknown."
}

// absentPeers lists the ranks that were in no traced call while a call of their job was open that may need them all.
func absentPeers(d *digest.Digest, open digest.InFlight) []*digest.Rank {
	throughMPI := func(c *digest.Call) bool { return c.Path.Layer == profile.LayerMPIIO && c.Spread.Ranks > 1 }
	isShared := func(f *digest.File) bool { return f.Name == open.File && slices.ContainsFunc(f.Calls, throughMPI) }
	if !open.Path.Collective && open.Path.Layer != profile.LayerMPI &&
		(!open.Path.IsLibrary() || !slices.ContainsFunc(d.Files, isShared)) {
		return nil
	}
	outside, _ := d.Absent()
	return slices.DeleteFunc(outside, func(rank *digest.Rank) bool { return rank.Job != open.Rank.Job })
}

// whereInside divides a library call's time between the kernel, other ranks and the libraries.
func whereInside(d *digest.Digest, m *evidence) string {
	outer := m.lead.Path
	if isSystemCall(outer) || !d.Traced(profile.LayerPOSIX) {
		return ""
	}
	var parts digest.Breakdown
	for _, c := range d.Calls {
		if c.Path.Caller() == outer && !c.Outside {
			parts.Add(c.Breakdown())
		}
	}
	// Open MPI can leave the system calls of a collective transfer to a thread, and wait for that.
	for _, c := range d.Calls {
		isAlone := c.Path.Parent == nil && isSystemCall(c.Path) && !c.Outside
		if isAlone && c.Path.Op == outer.Op && c.File == m.lead.File {
			moved := min(c.Time, parts.Ranks)
			parts.Kernel, parts.Ranks = parts.Kernel+moved, parts.Ranks-moved
		}
	}
	whole := parts.Total()
	sentence := fmt.Sprintf(" System calls took %s of that", text.Percent(parts.Kernel, whole))
	for _, part := range []struct {
		name string
		time int64
	}{
		{"locks", parts.Locks}, {"waiting for other ranks", parts.Ranks}, {"filters", parts.Filters},
		{"conversion", parts.Conversion}, {"selections", parts.Selections}, {"formatting", parts.Formatting},
	} {
		if part.time > 0 && part.time >= whole/10 {
			sentence += ", " + part.name + " " + text.Percent(part.time, whole)
		}
	}
	if sentence += "."; 2*parts.Other < whole {
		return sentence
	}
	sentence += " The rest is work in the library"
	if m.lead.Spread.Ranks > 1 && outer.Layer != profile.LayerStdio {
		sentence += ", or waiting in it for other ranks"
	}
	switch filters := filtersOf(m.lead); {
	case d.MeasuresLibraryWork || !outer.IsLibrary() || !outer.IsDataTransfer():
		return sentence + "."
	case len(filters) > 0:
		sentence += ". It runs this dataset through " + strings.Join(filters, " and ")
	}
	return sentence + ". With --engine inprocess, iotrace times filters, conversion and selections."
}
