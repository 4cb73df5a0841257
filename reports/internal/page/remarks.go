package page

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// The sentences in this file stand in the terminal and in the HTML page. Each is empty if there is nothing to say.

// Waiting names the rank for which others waited longest, unless all waiting is trivial.
func (p *Page) Waiting() string {
	var total, inCalls int64
	byRank := map[*digest.Rank]int64{}
	var worst *digest.Wait
	for i := range p.Waits {
		wait := &p.Waits[i]
		total += wait.Time
		inCalls += wait.Call.Time
		byRank[wait.Late] += wait.Time
	}
	for i := range p.Waits {
		if wait := &p.Waits[i]; worst == nil || byRank[wait.Late] > byRank[worst.Late] {
			worst = wait
		}
	}
	if worst == nil || total*10 < p.Total.IO {
		return ""
	}
	ranks := int64(len(p.Ranks))
	return fmt.Sprintf("The average rank spent %s in collective I/O, and for at least %s of that it waited for a "+
		"late rank. The others waited longest for rank %s, in %s.",
		text.Duration(inCalls/ranks), text.Duration(total/ranks), p.RankName(worst.Late.RankID), worst.Call.Path)
}

// Cost names the engine, and states what it is estimated to have added.
func (p *Page) Cost() string {
	// Above this share of the run, the cheaper engine is worth a word.
	const noticeable = 0.02
	if len(p.Ranks) == 0 {
		return ""
	}
	overhead := "Tracing overhead (" + strings.Join(p.Engines, " and ") + " engine): "
	if !p.OverheadKnown() {
		return overhead + "not estimated."
	}
	// The estimate adds up threads, and takes every call for one of average cost.
	added := min(p.Total.Overhead, p.Total.Wall)
	overhead += fmt.Sprintf("about %s per rank, %s of the run.",
		text.Duration(added/int64(len(p.Ranks))), text.Percent(added, p.Total.Wall))
	if slices.Contains(p.Engines, digest.EngineBPF) && float64(p.Total.Overhead) > noticeable*float64(p.Total.Wall) {
		overhead += " Trace with --engine inprocess to lower it."
	}
	return overhead
}

// Distortion names the paths whose time is in good part that of tracing, if they have 0.1% of the I/O time.
func (p *Page) Distortion() string {
	const most = 3
	var rows []string
	for _, path := range p.Paths {
		if path.Distorted() && path.Time*1000 >= p.Total.IO && path.Ancestor((*digest.Path).Distorted) == nil {
			rows = append(rows, text.Percent(min(path.InnerOverhead, path.Time), path.Time)+" of "+path.String())
		}
	}
	if len(rows) == 0 {
		return ""
	}
	if len(rows) > most {
		rows = append(rows[:most], "and of others")
	}
	return "Tracing itself makes up about " + strings.Join(rows, ", ") +
		". For truer times, leave the inner calls out with --layers."
}

// OutsideIO says what launchers and scripts did to files other than their own code and settings, unless it is trivial.
func (p *Page) OutsideIO() string {
	const mostPrograms, leastBytes, leastTime = 3, 64 << 10, 10e6
	var time int64
	var moved digest.Traffic
	for _, call := range p.Outside.Calls {
		if !call.IsSoftware() {
			t, m := call.OnFile(&call.Counters)
			time += t
			moved.Add(m)
		}
	}
	if moved.Read+moved.Written < leastBytes && time < leastTime {
		return ""
	}
	programs := p.Outside.Programs[:min(len(p.Outside.Programs), mostPrograms)]
	return fmt.Sprintf("Programs that are not ranks (%s) spent %s in I/O, read %s and wrote %s. "+
		"This is included in the files, but not in the ranks' calls and times.",
		strings.Join(programs, ", "), text.Duration(time), Read(moved), Written(moved))
}
