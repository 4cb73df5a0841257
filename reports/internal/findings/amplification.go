package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// Fewer than wastedBytes in all are no finding.
	wastedBytes = 4 * mib
	// readBackShare is of the bytes that the same calls wrote.
	readBackShare = 0.25
	sievingFactor = 2
	rereadFactor  = 4
)

const chunkAdvice = "Shape the chunks like the selections (H5Pset_chunk), or make the chunk cache hold all that one call touches (H5Pset_chunk_cache)."

func readModifyWrite(r *run) {
	var read, written digest.Counters
	e := r.weigh(func(c *digest.Call) bool {
		return c.Path.Op == profile.OpWrite && isOwnTransfer(c.Path) &&
			ratio(r.within(c, isRawRead).Bytes, r.within(c, isRawWrite).Bytes) >= readBackShare
	}, func(c *digest.Call) int64 {
		// What was read is written again.
		reads, writes := r.within(c, isRawRead), r.within(c, isRawWrite)
		return reads.Time + scale(writes.Time, min(reads.Bytes, writes.Bytes), writes.Bytes)
	})
	for _, c := range e.calls {
		reads, writes := r.within(c, isRawRead), r.within(c, isRawWrite)
		read.Add(&reads)
		written.Add(&writes)
	}
	if read.Bytes < wastedBytes || !r.matters(e) {
		return
	}
	advice := "Write whole chunks. " + chunkAdvice + " For a contiguous dataset, write longer runs or call H5Pset_sieve_buf_size(fapl, 0)."
	switch {
	case r.within(e.lead, func(p *digest.Path) bool { return isSystemRead(p) && p.Ancestor(isMPIWrite) != nil }).Bytes > 0:
		advice = "MPI-IO reads the gaps between the pieces that it writes. Write collectively so that the ranks leave no gaps, " +
			"or set the hint romio_ds_write=disable."
	case e.lead.Path.Layer == profile.LayerNetCDF:
		advice = "In netCDF-4, write whole chunks (nc_def_var_chunking) or enlarge the cache (nc_set_var_chunk_cache). " +
			"A classic file reads back its fill values: call nc_set_fill(ncid, NC_NOFILL, NULL) if the program writes every value."
	case !e.lead.Path.IsLibrary():
		advice = "Write whole blocks, or buffer the records and write them in file order."
	}
	r.explain(e, Finding{
		ID: "read-modify-write", Title: "Writes first read the file",
		Text: fmt.Sprintf("%s read %s in %s, and wrote %s.", text.Plural(e.Calls, e.caller()+" call"),
			text.Bytes(read.Bytes), text.Plural(read.Calls, "piece"), text.Bytes(written.Bytes)),
		Advice: advice,
	})
}

func isRawRead(p *digest.Path) bool {
	return p.Op == profile.OpRead && !p.IsLibrary() && !p.IsMetadata()
}

func isRawWrite(p *digest.Path) bool { return p.Op == profile.OpWrite && !p.IsLibrary() }

func isMPIWrite(p *digest.Path) bool { return p.Layer == profile.LayerMPIIO && p.Op == profile.OpWrite }

// sieving finds MPI-IO and stdio calls for which the kernel moved much more than was asked.
func sieving(r *run) {
	moved := func(c *digest.Call) int64 {
		return r.within(c, func(p *digest.Path) bool { return isSystemCall(p) && p.Op == c.Path.Op }).Bytes
	}
	e := r.weigh(func(c *digest.Call) bool {
		return c.Path.IsStorage() && c.Path.IsDataTransfer() && c.UnknownSizes == 0 && ratio(moved(c), c.Bytes) >= sievingFactor
	}, func(c *digest.Call) int64 { return c.Time - scale(c.Time, c.Bytes, moved(c)) })
	var total int64
	for _, c := range e.calls {
		total += moved(c)
	}
	if total-e.Bytes < wastedBytes || !r.matters(e) {
		return
	}
	advice := fmt.Sprintf("MPI-IO moves the gaps between the pieces too. Set the hint romio_ds_%s=disable, "+
		"or use collective calls in which the ranks together leave no gaps.", e.lead.Path.Op)
	if e.lead.Path.Layer == profile.LayerStdio {
		advice = "The stream fills its buffer after every seek. Use pread, or shrink the buffer with setvbuf."
	}
	r.explain(e, Finding{
		ID: "amplification", Title: "Far more is moved than was asked for",
		Text: fmt.Sprintf("%s asked for %s, and the system calls beneath it moved %s, %.1f times as much.",
			e.lead.Path.Name, text.Bytes(e.Bytes), text.Bytes(total), ratio(total, e.Bytes)),
		Advice: advice,
	})
}

// rereading finds library reads that fetch the same chunks again and again.
// What such a call was asked for is not recorded, so the file's extent stands in.
func rereading(r *run) {
	passes := func(c *digest.Call) float64 {
		reads := r.within(c, isSystemRead)
		if reads.Calls < rereadFactor*c.Calls {
			return 0
		}
		return ratio(perRank(reads.Bytes, c), reads.EndOffset)
	}
	e := r.weigh(func(c *digest.Call) bool {
		return c.Path.IsLibrary() && c.Path.Op == profile.OpRead && isOwnTransfer(c.Path) && passes(c) >= rereadFactor
	}, func(c *digest.Call) int64 { return c.Time - int64(float64(c.Time)/passes(c)) })
	if e.Bytes >= wastedBytes && r.matters(e) {
		r.explain(e, Finding{
			ID: "amplification", Title: "The same bytes are read again and again",
			Text: fmt.Sprintf("%s read %s: each rank fetched the same bytes at least %d times.",
				text.Plural(e.Calls, e.caller()+" call"), text.Bytes(e.Bytes), int(passes(e.lead))),
			Advice: "Read whole rows or chunks and pick in memory. " + byLayer{
				profile.LayerHDF5:   chunkAdvice,
				profile.LayerNetCDF: "In netCDF-4, shape the chunks like the reads (nc_def_var_chunking) or enlarge the cache (nc_set_var_chunk_cache).",
			}.at(e.lead.Path),
		})
	}
}
