package simgrid

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/export"
	"iotrace/reports/internal/text"
)

// The reasons why a call became a sleep.
const (
	becauseIO          = "I/O, which the replayer lacks"
	becauseNoAction    = "calls that the replayer has no action for, or that lack the sizes for one"
	becauseFailed      = "calls that failed"
	becausePartial     = "collectives that are not on all ranks"
	becauseAlone       = "collectives that not all ranks' traces have"
	becauseUnknownPeer = "calls whose peer's world rank is unknown"
	becauseSize        = "calls whose size is unknown or too large"
	becauseUnmatched   = "messages whose other end is not in the trace"
	becauseNoRequest   = "waits for requests that are not in the trace"
	becauseDeadlock    = "waits that would deadlock the replay; their messages are still sent"
)

// sleeps adds up, by reason and function, the calls that became sleeps.
type sleeps map[cause]cost

type cause struct{ reason, function string }

type cost struct{ calls, time int64 }

func (l sleeps) add(function, reason string, time int64) {
	sum := l[cause{reason, function}]
	l[cause{reason, function}] = cost{sum.calls + 1, sum.time + time}
}

// notes says what the replay lacks.
func (j *job) notes() string {
	var out strings.Builder
	caveats := export.Caveats(j.digest)
	if !j.digest.Traced(profile.LayerMPI) {
		caveats = append(caveats,
			"Incomplete: communication was not traced, and counts as compute: add mpi to --layers")
	}
	if others := len(j.digest.Jobs) - 1; others > 0 {
		caveats = append(caveats,
			"Incomplete: this is the largest job, without the profile's "+text.Plural(others, "other"))
	}
	for _, caveat := range caveats {
		out.WriteString(text.Wrap("", caveat))
	}
	causes := slices.SortedFunc(maps.Keys(j.slept), func(a, b cause) int {
		return cmp.Or(cmp.Compare(a.reason, b.reason), cmp.Compare(a.function, b.function))
	})
	for i, c := range causes {
		if i == 0 || c.reason != causes[i-1].reason {
			out.WriteString(text.Wrap("Written as sleep: ", c.reason))
		}
		fmt.Fprintf(&out, "  %-32s %18s %10s\n",
			text.Head(c.function, 32), text.Plural(j.slept[c].calls, "call"), text.Duration(j.slept[c].time))
	}
	return out.String()
}
