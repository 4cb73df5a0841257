package findings

import (
	"fmt"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// A rank must lag by leastLag nanoseconds, and by lagShare of its wall time.
	leastLag = 250e6
	lagShare = 0.1
	// The waiting must be waitShare of the I/O time.
	waitShare = 0.3
)

func straggler(r *run) {
	var late *digest.Rank
	waits := map[*digest.Rank]*evidence{nil: {}}
	for _, wait := range r.Waits {
		if waits[wait.Late] == nil {
			waits[wait.Late] = &evidence{}
		}
		if waits[wait.Late].add(wait.Call, wait.Time); waits[wait.Late].stake > waits[late].stake {
			late = wait.Late
		}
	}
	if late == nil {
		return
	}
	e := waits[late]
	lag := e.stake / int64(max(e.lead.Spread.Ranks-1, 1))
	if lag < leastLag || ratio(lag, late.Wall) < lagShare || ratio(e.stake, r.ioTime+e.stake) < waitShare {
		return
	}
	r.report(e, Finding{
		ID: "straggler", Title: "Ranks wait for a straggler",
		Text: fmt.Sprintf("Rank %s on %s came late to %s, and each other rank waited %s for it.",
			r.RankName(late.RankID), late.Host, e.caller(), text.Duration(lag)),
		Advice: "This time is not the file system's. Even out the work that comes before the call, or check that rank's node and core binding.",
	})
}
