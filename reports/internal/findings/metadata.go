package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	metadataSize = 32 * kib
	// manyMetadata is for MPI-IO, where one property cures the fault.
	manyMetadata       = 200
	manySerialMetadata = 1000
)

func metadataWrites(r *run) {
	e := r.gather(func(c *digest.Call) bool { return isPiecemeal(c, profile.OpWrite) })
	if !isMany(e) || !r.matters(e) {
		return
	}
	evidence := pieces(e)
	advice := "Gather the metadata into pages: H5Pset_file_space_strategy(fcpl, H5F_FSPACE_STRATEGY_PAGE, 0, 1) and " +
		"H5Pset_page_buffer_size(fapl, ...). Or create fewer objects, and flush less often."
	switch {
	case e.lead.Path.Caller().Layer == profile.LayerNetCDF:
		advice = "Define all variables and attributes before one enddef, turn filling off with NC_NOFILL, and sync less often."
	case e.lead.Path.Layer == profile.LayerMPIIO:
		advice = "Call H5Pset_coll_metadata_write(fapl, true) on the file access list, so that HDF5 writes its metadata in one collective call."
	case e.lead.Path.Caller().Op == profile.OpSync:
		advice = "Call H5Fflush less often: each call rewrites the indexes and headers that changed."
	}
	r.explain(e, Finding{ID: "metadata-writes", Title: "Metadata is written piecemeal", Text: evidence, Advice: advice})
}

func metadataReads(r *run) {
	e := r.gather(func(c *digest.Call) bool {
		// One rank that reads a shared file's metadata for all is the cure.
		return isPiecemeal(c, profile.OpRead) && (c.Spread.Ranks > 1 || r.sharers(c) == 1)
	})
	if !isMany(e) || !r.matters(e) {
		return
	}
	f := Finding{
		ID: "metadata-reads", Title: "Metadata is read piecemeal", Text: pieces(e),
		Advice: "Open fewer objects, or read the metadata in pages: h5repack -S PAGE, then H5Pset_page_buffer_size(fapl, ...). " +
			"A file that fits in memory can be read at once with H5Pset_fapl_core.",
	}
	if ranks := e.lead.Spread.Ranks; ranks > 1 {
		f.Title = "Every rank reads the metadata for itself"
		f.Text += fmt.Sprintf(" Each of %s ranks reads the file's metadata.", text.Count(ranks))
		f.Advice = "Call H5Pset_all_coll_metadata_ops(fapl, true) on an MPI-IO file access list, so that one rank reads and broadcasts. " +
			"With HDF5 1.10, set it also on the access list that each open is given. All ranks must then open the same objects."
	}
	r.explain(e, f)
}

func isPiecemeal(c *digest.Call, op string) bool {
	return c.Path.Op == op && c.Path.IsStorage() && !c.Path.Collective && c.Path.IsMetadata() && meanSize(&c.Counters) < metadataSize
}

func isMany(e *evidence) bool {
	return e.Calls >= manySerialMetadata || e.Calls >= manyMetadata && e.lead.Path.Layer == profile.LayerMPIIO
}

func pieces(e *evidence) string {
	if e.lead.Path.Layer == profile.LayerMPIIO {
		return e.byCaller("independent ")
	}
	return e.byCaller("small ")
}
