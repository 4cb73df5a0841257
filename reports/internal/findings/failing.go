package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A rank may fail on one name repeatedFailures times, and on all manyFailures times.
const (
	repeatedFailures = 100
	manyFailures     = 1000
)

// failedWrites has no threshold, since what is at stake is data.
func failedWrites(r *run) {
	e := r.weigh(func(c *digest.Call) bool {
		return c.Errors > 0 && c.Path.OutermostIO() && c.Path.Op == profile.OpWrite
	}, failedTime)
	if e.Errors > 0 {
		r.report(e, Finding{
			ID: "failed-writes", Title: "Writes failed", Text: failures(e),
			Advice: "Data may be missing. Check what the call returns, and the file system's free space, quota and permissions.",
		})
	}
}

func failingCalls(r *run) {
	failed := func(c *digest.Call) bool { return c.Errors > 0 && c.Path.OutermostIO() && c.Path.Op != profile.OpWrite }
	e := r.weigh(failed, failedTime)
	if e.Errors < manyFailures*int64(len(r.Ranks)) {
		e = r.weigh(func(c *digest.Call) bool { return failed(c) && perRank(c.Errors, c) >= repeatedFailures }, failedTime)
	}
	if r.matters(e) {
		r.explain(e, Finding{
			ID: "failing-calls", Title: "Calls keep failing", Text: failures(e),
			Advice: "Correct the name, or try once and remember the answer. If all ranks look for the same file, let one look and MPI_Bcast the result.",
		})
	}
}

func failedTime(c *digest.Call) int64 { return scale(c.Time, c.Errors, c.Calls) }

func failures(e *evidence) string {
	return fmt.Sprintf("%s of %s failed, above all %s.", text.Count(e.Errors), text.Plural(e.Calls, "call"), e.caller())
}
