package findings

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// A rank may wait for a file's locks for longLockWait nanoseconds.
	longLockWait = 250e6
	// A rank may fail on one name repeatedFailures times, and on all manyFailures times.
	repeatedFailures = 100
	manyFailures     = 1000
)

// failedWrites has no threshold, since what is at stake is data.
func failedWrites(r *run) {
	lost := func(c *digest.Call) bool { return c.Path.Op == profile.OpWrite && (r.fails(c) || isCutShort(c)) }
	e := r.weigh(func(c *digest.Call) bool { return lost(c) && r.around(c, lost) == nil }, func(c *digest.Call) int64 {
		return max(failedTime(c), c.Time/c.Calls)
	})
	if e.lead == nil {
		return
	}
	m := e.focus(byStake)
	f := Finding{
		ID: "failed-writes", Title: "Writes failed", Text: failures(m),
		Advice: "Data may be missing. " + cure("Check the file system's free space, your quota, ulimit -f and the "+
			"file's permissions, and make the program test what each write returns."),
	}
	if m.Errors == 0 {
		f.Title = "Writes were cut short"
		f.Text = fmt.Sprintf("%s wrote only %s of %s, and returned no error.",
			m.called(), text.Bytes(m.Bytes), text.Bytes(m.Asked))
	}
	r.report(e, f)
}

// isCopy is true for the system calls that copy between files. Programs ask them for more than there is, and fall
// back on plain writes where they are refused.
func isCopy(p *digest.Path) bool { return isSystemCall(p) && !strings.Contains(p.Name, "write") }

func (r *run) fails(c *digest.Call) bool {
	file := r.files[c.File]
	fellBack := isCopy(c.Path) && c.Bytes == 0 && file != nil && file.Writes > c.Calls
	return c.Errors > 0 && !fellBack
}

func isCutShort(c *digest.Call) bool {
	// Linux writes at most 2 GiB at once, and callers go on with the rest.
	huge := isSystemCall(c.Path) && c.Sizes[len(c.Sizes)-1] > 0
	return c.Asked > c.Bytes && c.UnknownSizes == 0 && c.Errors == 0 && !c.Estimated &&
		!c.Path.IsLibrary() && !isCopy(c.Path) && !huge
}

func failingCalls(r *run) {
	failed := func(c *digest.Call) bool {
		// Making a folder that exists is the usual way to make sure of it.
		// And netCDF asks HDF5 for optional attributes.
		return c.Errors > 0 && c.Path.OutermostIO() && c.Path.Op != profile.OpWrite &&
			!strings.HasPrefix(c.Path.Name, "mkdir") && (c.Path.Layer != profile.LayerHDF5 || !r.isNetCDF(c))
	}
	e := r.weigh(failed, failedTime)
	if e.Errors < manyFailures*int64(len(r.Ranks)) {
		e = r.weigh(func(c *digest.Call) bool {
			return failed(c) && perRank(c.Errors, c) >= repeatedFailures
		}, failedTime)
	}
	if !r.matters(e) {
		return
	}
	r.explain(e, Finding{
		ID: "failing-calls", Title: "Calls keep failing", Text: failures(e.focus(byStake)),
		Advice: cure("Correct the name, or try once and remember the answer.") +
			" If the program waits for a file to appear, look less often.",
	})
}

func failedTime(c *digest.Call) int64 { return scale(c.Time, c.Errors, c.Calls) }

func failures(m *evidence) string {
	inside := ""
	if m.lead.Path.Caller() != m.lead.Path {
		inside = " inside " + m.caller()
	}
	return fmt.Sprintf("%s of %s%s failed.", text.Count(m.Errors), m.called(), inside)
}

// isLock also knows flock by its name, as old profiles have no operation for it.
func isLock(p *digest.Path) bool { return p.Op == profile.OpLock || p.Name == "flock" }

// failedLocks finds a library that gave up because it could not lock a file. It has no threshold.
func failedLocks(r *run) {
	e := r.weigh(func(c *digest.Call) bool {
		return isLock(c.Path) && c.Errors > 0 && c.Path.Caller() != c.Path && c.Path.Caller().Errors > 0
	}, failedTime)
	if e.lead == nil {
		return
	}
	m := e.focus(byCalls)
	advice, file := cure("If another process has the file open, close it there first."), r.files[m.lead.File]
	wasLocked := func(c *digest.Call) bool { return isLock(c.Path) && c.Errors < c.Calls }
	if file == nil || !slices.ContainsFunc(file.Calls, wasLocked) {
		advice = "The file system may have no locks. " + advice
	}
	if m.Errors < m.Calls && file != nil && file.Written > 0 {
		advice += " Do not turn locking off, as the program writes to this file."
	} else if m.lead.Path.Caller().IsLibrary() {
		advice += " If nothing writes to the file meanwhile, set " + cure("HDF5_USE_FILE_LOCKING=FALSE") + "."
	}
	r.report(e, Finding{
		ID: "lock-failure", Title: "A file could not be locked", Advice: advice,
		Text: fmt.Sprintf("%s failed at the file's lock: %s of %s failed.",
			m.caller(), text.Count(m.Errors), m.called()),
	})
}

func lockWaits(r *run) {
	e := r.gather(func(c *digest.Call) bool { return isLock(c.Path) && perRank(c.Time, c) >= longLockWait })
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "lock-wait", Title: "Time goes to waiting for a lock", Time: e.stake,
		Text: fmt.Sprintf("%s took %s to lock and unlock the file, and the longest %s.",
			m.called(), text.Duration(m.Time), text.Duration(m.Slowest)),
		Advice: byLayer{
			profile.LayerMPIIO: "MPI-IO locks the bytes that it writes. " +
				"Where no two processes write the same bytes and the file is not on NFS, turn that off: " +
				r.mpiioSwitch(m.lead, cure("OMPI_MCA_fs_ufs_lock_algorithm=1"), "romio_ds_write") + ".",
			profile.LayerPOSIX: cure("Hold the lock only while the file is written.") + " " +
				cure("Or give each process a file of its own."),
		}.at(m.lead.Path),
	})
}
