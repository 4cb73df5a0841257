package findings

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	smallSize = 16 * kib
	manySmall = 500
	// A call is broken up if it makes splitFactor transfers or more.
	splitFactor = 4
	// The first smallSlots of profile.SizeBounds are below smallSize, and the
	// first quickSlots of profile.LatencyBounds reach to 100 µs.
	smallSlots = 3
	quickSlots = 3
)

var smallAdvice = byLayer{
	profile.LayerHDF5: "Buffer the values and pass 1 MiB or more to each H5Dwrite or H5Dread. Make chunks as large (H5Pset_chunk), " +
		"and on a shared file use H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE).",
	profile.LayerNetCDF: "Put or get 1 MiB or more in each call, and make chunks as large (nc_def_var_chunking). " +
		"With PnetCDF, post the pieces with ncmpi_iput_vara and finish them with one ncmpi_wait_all.",
	profile.LayerMPIIO: "Move 1 MiB or more in each call: describe the pieces with MPI_File_set_view, and use one MPI_File_write_all or MPI_File_read_all.",
	profile.LayerStdio: "Give the stream a buffer of 1 MiB or more with setvbuf, and do not fflush after each record.",
	profile.LayerPOSIX: "Buffer the records and move 1 MiB or more in each call. For a C stream use setvbuf, and in Python open(..., buffering=1<<20).",
}

// piecesAdvice is for a large call that a library breaks up.
var piecesAdvice = byLayer{
	profile.LayerHDF5: "HDF5 moves each chunk, and each run of a selection, by itself. Make chunks 1 MiB or more (H5Pset_chunk), " +
		"and select along the last dimension.",
	profile.LayerNetCDF: "In netCDF-4, make chunks 1 MiB or more (nc_def_var_chunking). For a classic file, " +
		"pass a buffer size of 1 MiB or more to nc__create or nc__open.",
	profile.LayerMPIIO: "Lay the file out so that the view has longer runs, or let ROMIO join them with the hints romio_ds_read and romio_ds_write.",
	profile.LayerPOSIX: smallAdvice[profile.LayerStdio],
}

func smallTransfers(r *run) {
	isSmall := func(c *digest.Call) bool { return smallCalls(c) > 0 }
	e := r.weigh(func(c *digest.Call) bool {
		return isSmall(c) && r.around(c, isSmall) == nil && (isOwnTransfer(c.Path) || !r.isSharedPiece(c))
	}, smallTime)
	var small int64
	for _, c := range e.calls {
		small += smallCalls(c)
	}
	if small < manySmall || !r.matters(e) {
		return
	}
	evidence := fmt.Sprintf("%s made %s small transfers of at most %s, among %s.",
		e.caller(), text.Count(small), text.Bytes(profile.SizeBounds[smallSlots-1]), text.Count(e.Calls))
	if small == e.Calls {
		evidence = e.byCaller("small ")
	}
	// The sizes of calls that ended in a library's cache are not known.
	if lead := e.lead; lead.Path.IsLibrary() && 2*r.within(lead, (*digest.Path).IsStorage).Calls < lead.Calls {
		evidence = fmt.Sprintf("%s was called %s times, mostly for pieces that went no further than the library's cache.", e.caller(), text.Count(e.Calls))
	}
	advice := smallAdvice
	if own := r.around(e.lead, func(c *digest.Call) bool { return isOwnTransfer(c.Path) }); own != nil && meanSize(&own.Counters) >= smallSize &&
		e.lead.Calls >= splitFactor*own.Calls {
		advice = piecesAdvice
	}
	r.explain(e, Finding{ID: "small-transfers", Title: "Data moves in small pieces", Text: evidence, Advice: advice.at(e.lead.Path)})
}

// isSharedPiece is true for part of a larger call that went through MPI-IO. Of a
// collective call the pieces are MPI's choice, and of another the fault is independent-io.
func (r *run) isSharedPiece(c *digest.Call) bool {
	if c.Path.Layer != profile.LayerMPIIO && c.Path.InCollective() {
		return true
	}
	own := r.around(c, func(c *digest.Call) bool { return isOwnTransfer(c.Path) })
	return own != nil && c.Calls >= splitFactor*own.Calls && own.Spread.Ranks > 1 &&
		r.within(own, func(p *digest.Path) bool { return p.Layer == profile.LayerMPIIO && p.IsIndependent() }).Calls > 0
}

// smallCalls counts the small transfers among calls that are not meant to be small.
func smallCalls(c *digest.Call) int64 {
	p, size := c.Path, meanSize(&c.Counters)
	if p.Collective || c.CollectiveAsked > 0 {
		size *= int64(c.Spread.Ranks)
	}
	switch {
	case !p.IsDataTransfer() || !c.BytesKnown() || p.Layer == profile.LayerStdio || isPosted(p):
		return 0
	// A library call has the bytes that left its cache and filters. A slow one may have been large.
	case p.IsLibrary() && (size >= smallSize || 2*sum(c.Latencies[:quickSlots]) < c.Calls):
		return 0
	case size < smallSize:
		return c.Calls
	case p.Collective:
		return 0
	}
	return sum(c.Sizes[:smallSlots])
}

// isPosted is true for PnetCDF's nonblocking calls, which a wait later joins.
func isPosted(p *digest.Path) bool {
	return strings.HasPrefix(p.Name, "ncmpi_i") || strings.HasPrefix(p.Name, "ncmpi_bput")
}

// smallTime splits the time of mixed sizes as if a call cost as much as smallSize bytes.
func smallTime(c *digest.Call) int64 {
	if small := smallCalls(c); small < c.Calls {
		return scale(c.Time, small, c.Calls+c.Bytes/smallSize)
	}
	return c.Time
}

func sum(counts []int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}
