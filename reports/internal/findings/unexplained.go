package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// Unexplained says where the time went if I/O takes over a fifth of the run and the findings account for less than
// half of it. Otherwise it is empty.
func Unexplained(d *digest.Digest, found []Finding) string {
	const runShare = 0.2
	var run, explained int64
	blamed := map[place]bool{}
	for _, rank := range d.Ranks {
		run += runTime(rank)
	}
	for _, f := range found {
		explained += f.WallTime
		for _, c := range f.Calls {
			blamed[operationOf(c)] = true
		}
	}
	if ratio(d.Total.IO, run) <= runShare || 2*explained >= d.Total.IO {
		return ""
	}
	e, software := &evidence{}, int64(0)
	for _, c := range d.Calls {
		switch {
		case !c.Path.OutermostIO() || blamed[operationOf(c)]:
		case c.IsSoftware():
			software += c.Time
		default:
			e.add(c, c.Time)
		}
	}
	opening := fmt.Sprintf("I/O takes %s of the wall time", text.Percent(d.Total.IO, d.Total.Wall))
	switch {
	case software > e.Time:
		return opening + ", mostly for loading the program's own modules, libraries and settings."
	case e.Time == 0:
		return ""
	case len(found) > 0:
		opening += ", and the findings explain less than half of that. The cause of the rest is unknown."
	default:
		opening += ". No rule found a fault in it, so if that is too much, the cause is unknown."
	}
	m := e.focus(byStake)
	sentence := fmt.Sprintf("%s Most went to %s: %s", opening, m.caller(), text.Duration(m.Time))
	if m.lead.File != "" {
		sentence += ", above all on " + m.lead.File
	}
	return sentence + "." + whereInside(d, m)
}

// whereInside divides a library call's time between the kernel and the libraries.
func whereInside(d *digest.Digest, m *evidence) string {
	outer := m.lead.Path
	if isSystemCall(outer) || !d.Traced(profile.LayerPOSIX) {
		return ""
	}
	var kernel int64
	for _, path := range d.Paths {
		if isSystemCall(path) && path.Caller() == outer {
			kernel += path.Time
		}
	}
	kernel = min(kernel, outer.Time)
	if 2*kernel >= outer.Time {
		return fmt.Sprintf(" Of that, %s was in system calls.", text.Percent(kernel, outer.Time))
	}
	work := "compression, conversion or building selections"
	if m.lead.Spread.Ranks > 1 {
		work = "waiting for other ranks, or " + work
	}
	if outer.Layer == profile.LayerStdio {
		work = "formatting"
	}
	return fmt.Sprintf(" Only %s of that was in system calls. The rest is work in the library, such as %s.",
		text.Percent(kernel, outer.Time), work)
}
