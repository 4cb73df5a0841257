package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// frequent is how often one rank syncs or truncates one file.
	frequent = 10
	// stall is the time of a single call, in nanoseconds.
	stall = 1e9
	// A sync is what writes cached data, so it is blamed only if it comes after
	// less than syncBytes, or stalls at less than syncRate bytes a second.
	syncBytes = 16 * mib
	syncRate  = 10 * mib
)

func syncTime(r *run) {
	e := r.weigh(func(c *digest.Call) bool {
		if !isLowLevel(c.Path, profile.OpSync) {
			return false
		}
		var written int64
		if file := r.files[c.File]; file != nil {
			written = file.Written
		}
		return perRank(c.Calls, c) >= frequent && written < c.Calls*syncBytes ||
			r.stalls(c) && float64(written) < syncRate*text.Seconds(c.Spread.Max)
	}, r.busy)
	if r.matters(e) {
		r.report(e, Finding{
			ID: "sync-time", Title: "Time goes to syncing", Text: timesCalled(e),
			Advice: cure("Call %s only where the data must survive a crash, such as once at the end of a checkpoint.",
				r.callerOf(e.lead)),
		})
		// The metadata that a flush writes goes with it.
		for _, c := range e.calls {
			if c.Path.Caller().Op == profile.OpSync {
				r.explained[operationOf(c)] = true
			}
		}
	}
}

var truncateAdvice = byLayer{
	profile.LayerNetCDF: "netCDF resizes the file when it leaves define mode or syncs. " + defineFirst,
	profile.LayerHDF5: "HDF5 resizes the file when it flushes or closes with space allocated and not written. " +
		cure("Create all datasets at their final size before the first H5Fflush."),
	profile.LayerMPIIO: cure("Call MPI_File_set_size once with the final size, or not at all: writes extend the file."),
	profile.LayerPOSIX: cure("Set the final size once, or not at all: writes extend the file."),
}

func truncateTime(r *run) {
	e := r.weigh(func(c *digest.Call) bool {
		return isLowLevel(c.Path, profile.OpTruncate) && (perRank(c.Calls, c) >= frequent || r.stalls(c))
	}, r.busy)
	if r.matters(e) {
		r.report(e, Finding{
			ID: "truncate-time", Title: "Time goes to resizing the file", Text: timesCalled(e),
			Advice: truncateAdvice.at(e.lead.Path),
		})
	}
}

// isLowLevel is true for the outermost MPI-IO or system call of a kind. The
// HDF5 calls around them often do nothing, or write metadata too.
func isLowLevel(p *digest.Path, op string) bool {
	return p.Op == op && p.IsStorage() && p.Layer != profile.LayerStdio
}

func (r *run) stalls(c *digest.Call) bool {
	return c.Slowest >= stall && perRank(r.busy(c), c) >= stall/2
}

func timesCalled(e *evidence) string {
	m := e.focus(byStake)
	return fmt.Sprintf("%s took %s on average, and %s at most.",
		m.called(), text.Duration(m.Time/m.Calls), text.Duration(m.Slowest))
}
