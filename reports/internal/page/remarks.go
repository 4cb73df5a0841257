package page

import (
	"fmt"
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
	return fmt.Sprintf("Of %s per rank in collective I/O, at least %s was waiting for a late rank: most of all for rank %s, in %s.",
		text.Duration(inCalls/ranks), text.Duration(total/ranks), p.RankName(worst.Late.RankID), worst.Call.Path)
}

// Cost states what tracing is estimated to have added.
func (p *Page) Cost() string {
	switch {
	case len(p.Ranks) == 0:
		return ""
	case !p.OverheadKnown():
		return "Tracing overhead: not estimated."
	}
	return fmt.Sprintf("Tracing overhead: about %s per rank (%s of wall time).",
		text.Duration(p.Total.Overhead/int64(len(p.Ranks))), text.Percent(p.Total.Overhead, p.Total.Wall))
}

// Distortion names the paths whose time is in good part that of tracing. One with under 0.1% of the I/O time misleads nobody.
func (p *Page) Distortion() string {
	const most = 3
	var rows []string
	for _, path := range p.Paths {
		if path.Distorted() && path.Time*1000 >= p.Total.IO && path.Ancestor((*digest.Path).Distorted) == nil {
			rows = append(rows, text.Percent(min(path.Overhead, path.Time), path.Time)+" of "+path.String())
		}
	}
	if len(rows) == 0 {
		return ""
	}
	if len(rows) > most {
		rows = append(rows[:most], "and more")
	}
	return "tracing the calls inside takes about " + strings.Join(rows, ", ") + "; fewer --layers give truer times"
}
