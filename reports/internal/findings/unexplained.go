package findings

import (
	"fmt"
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
	var unfinished int64
	for _, open := range d.InFlight {
		if open.Path.OutermostIO() {
			unfinished += open.Age
		}
	}
	if unfinished > d.CallTime() {
		return opening + ", mostly in calls that had not returned."
	}
	blamed := map[place]bool{}
	for _, f := range found {
		for _, c := range f.Calls {
			blamed[operationOf(c)] = true
		}
	}
	e := &evidence{}
	var explained, software int64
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
	if explained >= e.Time+software {
		return ""
	}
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
	sentence := fmt.Sprintf("%s The largest part, %s, went to %s",
		opening, text.Percent(m.Time, explained+software+e.Time), m.caller())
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
	sentence := fmt.Sprintf(" System calls took %s of that.", text.Percent(min(kernel, outer.Time), outer.Time))
	if 2*kernel >= outer.Time {
		return sentence
	}
	rest := "work in the library"
	switch {
	case outer.Layer == profile.LayerStdio:
		rest = "formatting and copying in the C library"
	case len(filtersOf(m.lead)) > 0:
		rest += ", which runs this dataset through " + strings.Join(filtersOf(m.lead), " and ")
	case outer.IsLibrary() && outer.IsDataTransfer() && m.lead.Dataset() != nil && m.lead.Dataset().Storage != nil:
		rest += ", such as conversion or building selections"
	case outer.IsLibrary() && outer.IsDataTransfer():
		rest += ", such as compression, conversion or building selections"
	}
	if m.lead.Spread.Ranks > 1 && outer.Layer != profile.LayerStdio {
		rest = "waiting for other ranks, or " + rest
	}
	return sentence + " The rest is " + rest + "."
}
