package findings

import (
	"fmt"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A fault matters if it costs a noticeable share of the I/O time. Much of that
// time can be ranks waiting for each other, or a library building objects in
// memory. There, a large share of the time in system calls counts too.
const (
	noticeableShare = 0.05
	kernelShare     = 0.10
	trivialShare    = 0.01
	// One stalled system call can outweigh all metadata transfers, so their number counts too.
	countShare = 0.5
	// Nobody would change a program for less than leastTime nanoseconds, or leastWallShare of the run.
	leastTime      = 1e6
	leastWallShare = 0.0001
)

// An evidence adds up the calls that show one fault.
type evidence struct {
	digest.Counters
	calls []*digest.Call
	// lead is the call with most at stake.
	lead             *digest.Call
	stake, leadStake int64
}

func (e *evidence) add(c *digest.Call, stake int64) {
	if e.lead == nil || stake > e.leadStake {
		e.lead, e.leadStake = c, stake
	}
	e.calls = append(e.calls, c)
	e.Add(&c.Counters)
	e.stake += stake
}

// gather collects the unexplained calls that match, with all their time at stake.
func (r *run) gather(matches func(*digest.Call) bool) *evidence {
	return r.weigh(matches, func(c *digest.Call) int64 { return c.Time })
}

// weigh is gather for a fault that costs only part of its calls' time.
func (r *run) weigh(matches func(*digest.Call) bool, stake func(*digest.Call) int64) *evidence {
	e := &evidence{}
	for _, c := range r.judged {
		if matches(c) && !r.isExplained(c) {
			e.add(c, stake(c))
		}
	}
	return e
}

// isExplained is also true inside an explained call on the whole file, such as nc_open.
func (r *run) isExplained(c *digest.Call) bool {
	operation := operationOf(c)
	return r.explained[operation] || r.explained[place{operation.path, c.File, ""}]
}

func (r *run) matters(e *evidence) bool {
	switch {
	case e.stake < leastTime || ratio(e.stake, r.Total.Wall) < leastWallShare || float64(e.stake) < trivialShare*float64(r.workTime):
		return false
	case ratio(e.stake, r.ioTime) >= noticeableShare:
		return true
	case r.sharers(e.lead) == 1 && !e.lead.Path.IsMetadata():
		return false
	case r.sharers(e.lead) > 1 && e.lead.Path.IsMetadata() && e.lead.Path.IsTransfer() && ratio(e.Calls, r.transfers) >= countShare:
		return true
	}
	var kernel int64
	for _, c := range e.calls {
		kernel += r.within(c, r.isLowest).Time
	}
	return ratio(kernel, r.kernelTime)*ratio(e.stake, e.Time) >= kernelShare
}

// report adds a finding at the evidence's lead.
func (r *run) report(e *evidence, f Finding) {
	f.File, f.Object, f.Path, f.Time = e.lead.File, e.lead.Object, e.lead.Path.Names(), e.stake
	f.Text += e.extent()
	if f.Estimated = e.Estimated; e.Estimated {
		f.Text += " The figures are estimated from samples."
	}
	r.findings = append(r.findings, f)
}

// explain reports a finding, and keeps later rules from its operations.
func (r *run) explain(e *evidence, f Finding) {
	r.report(e, f)
	for _, c := range e.calls {
		r.explained[operationOf(c)] = true
	}
}

// extent says how far the fault reaches beyond the lead's file and object.
func (e *evidence) extent() string {
	files, objects := map[string]bool{}, map[string]bool{}
	for _, c := range e.calls {
		if c.File != e.lead.File {
			files[c.File] = true
		} else if c.Object != e.lead.Object && c.Object != "" && e.lead.Object != "" {
			objects[c.Object] = true
		}
	}
	switch {
	case len(files) > 0:
		return fmt.Sprintf(" The figures include %s.", text.Plural(len(files), "other file"))
	case len(objects) > 0:
		return fmt.Sprintf(" The figures include %s in the file.", text.Plural(len(objects), "other object"))
	}
	return ""
}

// caller is the call that the program itself made, at the lead.
func (e *evidence) caller() string { return e.lead.Path.Caller().Label() }

// transfers is as in "2,126 writes of 96 B on average".
func (e *evidence) transfers(adjective string) string {
	noun := e.lead.Path.Op
	for _, c := range e.calls {
		if c.Path.Op != e.lead.Path.Op {
			noun = "transfer"
		}
	}
	count := text.Plural(e.Calls, adjective+noun)
	if !e.BytesKnown() {
		return count
	}
	return fmt.Sprintf("%s of %s on average", count, text.Bytes(meanSize(&e.Counters)))
}

func meanSize(c *digest.Counters) int64 { return c.Bytes / max(c.Calls-c.UnknownSizes, 1) }

// perRank divides a count among the ranks that made a call.
func perRank(count int64, c *digest.Call) int64 { return count / int64(max(c.Spread.Ranks, 1)) }

func ratio(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// scale is total times part/whole, without overflow.
func scale(total, part, whole int64) int64 { return int64(float64(total) * ratio(part, whole)) }

// byCaller words the transfers of the call that made most, and makes it the lead.
func (e *evidence) byCaller(adjective string) string {
	callers := map[*digest.Path]*evidence{}
	most := &evidence{}
	for _, c := range e.calls {
		caller := c.Path.Caller()
		if callers[caller] == nil {
			callers[caller] = &evidence{}
		}
		if callers[caller].add(c, c.Time); callers[caller].Calls > most.Calls {
			most = callers[caller]
		}
	}
	e.lead = most.lead
	sentence := fmt.Sprintf("%s made %s", most.caller(), most.transfers(adjective))
	if rest := e.Calls - most.Calls; rest > 0 {
		sentence += fmt.Sprintf(", and other calls made %s more", text.Count(rest))
	}
	return sentence + "."
}
