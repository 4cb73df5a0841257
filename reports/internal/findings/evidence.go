package findings

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A fault matters if it costs a noticeable share of the I/O time. Much of that time can be ranks waiting for each
// other, or a library building objects in memory. There, a large share of the time in system calls counts too.
const (
	noticeableShare = 0.05
	kernelShare     = 0.10
	trivialShare    = 0.01
	// One stalled system call can outweigh all metadata transfers, so their number counts too.
	countShare = 0.5
	// Nobody would change a program for less than leastRunShare of its run, or leastTime nanoseconds. What goes through
	// an I/O library is on its way to a parallel file system, where it costs more, so leastLibraryTime will do for it.
	leastRunShare    = 0.005
	leastTime        = 3e6
	leastLibraryTime = 1e6
	// The library's own work on the calls inside is taken to be at most this many times their time.
	mostLibraryWork = 3
)

// An evidence adds up the calls that show one fault.
type evidence struct {
	digest.Counters
	calls []*digest.Call
	// stakes holds the time that the fault takes in each of the calls, and stake their sum.
	stakes []int64
	stake  int64
	// lead is the call with most at stake.
	lead      *digest.Call
	leadStake int64
	// main is the part of the evidence that the finding's text describes. See focus.
	main *evidence
}

func (e *evidence) add(c *digest.Call, stake int64) {
	if e.lead == nil || stake > e.leadStake {
		e.lead, e.leadStake = c, stake
	}
	e.calls, e.stakes = append(e.calls, c), append(e.stakes, stake)
	e.Add(&c.Counters)
	e.stake += stake
}

// focus returns the calls of one function, made by one function of the program, that weigh most. A sentence names a
// function, so its figures must be that function's alone.
func (e *evidence) focus(weight func(c *digest.Call, stake int64) int64) *evidence {
	parts, weights := map[[2]string]*evidence{}, map[*evidence]int64{}
	for i, c := range e.calls {
		key := [2]string{c.Path.Caller().Label(), c.Path.Label()}
		if parts[key] == nil {
			parts[key] = &evidence{}
		}
		part := parts[key]
		part.add(c, e.stakes[i])
		if weights[part] += weight(c, e.stakes[i]); e.main == nil || weights[part] > weights[e.main] {
			e.main = part
		}
	}
	e.lead = e.main.lead
	return e.main
}

// sum adds up a figure of each call.
func (e *evidence) sum(figure func(*digest.Call) int64) (sum int64) {
	for _, c := range e.calls {
		sum += figure(c)
	}
	return sum
}

func byStake(_ *digest.Call, stake int64) int64 { return stake }

func byCalls(c *digest.Call, _ int64) int64 { return c.Calls }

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
	switch cost := r.cost(e); {
	case cost < leastLibraryTime || e.Time < leastTime && isPlain(e.lead.Path.Caller()):
		return false
	case ratio(cost, r.runTime) < leastRunShare || float64(cost) < trivialShare*float64(r.workTime):
		return false
	case ratio(cost, r.ioTime) >= noticeableShare:
		return true
	case r.sharers(e.lead) == 1 && !e.lead.Path.IsMetadata():
		return false
	case r.sharers(e.lead) > 1 && e.lead.Path.IsMetadata() && e.lead.Path.IsTransfer() &&
		ratio(e.Calls, r.transfers) >= countShare:
		return true
	}
	return ratio(r.withinAll(e, r.isLowest).Time, r.kernelTime)*ratio(e.stake, e.Time) >= kernelShare
}

// takesLong is like matters, with a higher threshold. It is for work that a library is meant to do.
func (r *run) takesLong(e *evidence) bool {
	const workShare, longWork = 0.1, 30e6
	return r.matters(e) && ratio(r.wallTime(e.stake), r.runTime) >= workShare &&
		e.stake/int64(max(e.lead.Spread.Ranks, 1)) >= longWork
}

// cost is the time of the program's own calls that the fault takes. For calls inside a library, that includes the
// library's work on them.
func (r *run) cost(e *evidence) (cost int64) {
	for i, c := range e.calls {
		stake, own := e.stakes[i], r.call(c.Path.Caller(), c)
		if own != nil && own != c {
			alike := r.within(own, func(p *digest.Path) bool { return p.Layer == c.Path.Layer }).Time
			stake = min(max(scale(r.busy(own), stake, alike), stake), (1+mostLibraryWork)*stake)
		}
		cost += stake
	}
	return cost
}

// report adds a finding at the evidence's lead.
func (r *run) report(e *evidence, f Finding) {
	f.File, f.Object, f.Path, f.Call, f.Calls = e.lead.File, e.lead.Object, e.lead.Path.Names(), e.lead, e.calls
	if f.Time == 0 {
		f.Time = r.cost(e)
	}
	f.WallTime = r.wallTime(f.Time)
	f.WallShare = ratio(f.WallTime, r.Total.Wall)
	if e.main != nil {
		f.Text += e.main.extent() + e.others()
	}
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

// extent says how many files or datasets the figures cover, if the lead's is not the only one.
func (e *evidence) extent() string {
	seen, objects := map[string]bool{}, map[string]bool{}
	var files int64
	for _, c := range e.calls {
		if !seen[c.File] {
			seen[c.File], files = true, files+c.Files()
		}
		if c.Object != "" {
			objects[c.Object] = true
		}
	}
	switch {
	case digest.IsFolded(e.lead.File) || objects[profile.Folded]:
		return " The figures add up more files or objects than the report lists."
	case files > 1:
		return fmt.Sprintf(" The figures add up %s files, and this one took longest.", text.Count(files))
	case len(objects) > 1 && e.lead.Object != "":
		return fmt.Sprintf(" The figures add up %s objects, and this one took longest.", text.Count(len(objects)))
	}
	return ""
}

// others names the program's other functions that show the fault, if they have a tenth of it.
func (e *evidence) others() string {
	const most = 3
	var names []string
	var stake int64
	for i, c := range e.calls {
		if name := c.Path.Caller().Label(); name != e.main.caller() {
			if stake += e.stakes[i]; len(names) < most && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 || stake < e.stake/10 {
		return ""
	}
	return " The cost also covers the same fault in " + strings.Join(names, ", ") + "."
}

// caller is the call that the program itself made, at the lead.
func (e *evidence) caller() string { return e.lead.Path.Caller().Label() }

// called is as in "160 MPI_File_set_size calls". It is for evidence of one function.
func (e *evidence) called() string { return text.Plural(e.Calls, e.lead.Path.Label()+" call") }

// transfers is as in "2,126 writes of 96 B on average". It is for evidence of one function.
func (e *evidence) transfers(adjective string) string {
	count := text.Plural(e.Calls, adjective+e.lead.Path.Op)
	if !e.BytesKnown() && e.Asked == 0 && !e.SelectedKnown() {
		return count
	}
	return fmt.Sprintf("%s of %s on average", count, text.Bytes(meanSize(&e.Counters)))
}

// meanSize is what a library's calls selected. If that is unknown it is what the calls moved, or else asked for.
func meanSize(c *digest.Counters) int64 {
	if c.SelectedKnown() {
		return c.Selected / c.Selections
	}
	if c.UnknownSizes > 0 && c.Asked > c.Bytes {
		return c.Asked / max(c.Calls, 1)
	}
	return c.Bytes / max(c.Calls-c.UnknownSizes, 1)
}

// perRank divides a count among the ranks that made a call, or among the files that a folded name stands for.
func perRank(count int64, c *digest.Call) int64 {
	return count / max(int64(c.Spread.Ranks), c.Files(), 1)
}

func ratio(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// scale is total times part/whole, without overflow.
func scale(total, part, whole int64) int64 { return int64(float64(total) * ratio(part, whole)) }
