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
	advice := "Gather the metadata into pages: H5Pset_file_space_strategy(fcpl, H5F_FSPACE_STRATEGY_PAGE, 0, 1) and " +
		"H5Pset_page_buffer_size(fapl, ...). Or create fewer objects, and flush less often."
	switch {
	case e.lead.Path.Ancestor(isLibrary).Layer == profile.LayerNetCDF:
		advice = "Define all variables and attributes before one enddef, turn filling off with NC_NOFILL, and sync less often."
	case e.lead.Path.Layer == profile.LayerMPIIO:
		advice = "Call H5Pset_coll_metadata_write(fapl, true) on the file access list, so that HDF5 writes its metadata in one collective call."
	}
	r.explain(e, Finding{ID: "metadata-writes", Title: "Metadata is written piecemeal", Text: byCaller(e), Advice: advice})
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
		ID: "metadata-reads", Title: "Metadata is read piecemeal", Text: byCaller(e),
		Advice: "Open fewer objects, or read the metadata in pages: h5repack -S PAGE, then H5Pset_page_buffer_size(fapl, ...). " +
			"A file that fits in memory can be read at once with H5Pset_fapl_core.",
	}
	if ranks := e.lead.Spread.Ranks; ranks > 1 {
		f.Title = "Every rank reads the metadata for itself"
		f.Text += fmt.Sprintf(" Each of %s ranks reads the file's metadata.", text.Count(ranks))
		f.Advice = "Call H5Pset_all_coll_metadata_ops(fapl, true) on an MPI-IO file access list, so that one rank reads and broadcasts. " +
			"All ranks must then open the same objects."
	}
	r.explain(e, f)
}

func isPiecemeal(c *digest.Call, op string) bool {
	return c.Path.Op == op && isStorage(c.Path) && !c.Path.Collective && isMetadata(c.Path) && meanSize(&c.Counters) < metadataSize
}

func isMany(e *evidence) bool {
	return e.Calls >= manySerialMetadata || e.Calls >= manyMetadata && e.lead.Path.Layer == profile.LayerMPIIO
}

// byCaller words the transfers of the call that made most, and makes it the lead.
func byCaller(e *evidence) string {
	callers := map[*digest.Path]*evidence{}
	most := &evidence{}
	for _, c := range e.calls {
		caller := outermost(c.Path)
		if callers[caller] == nil {
			callers[caller] = &evidence{}
		}
		if callers[caller].add(c, c.Time); callers[caller].Calls > most.Calls {
			most = callers[caller]
		}
	}
	e.lead = most.lead
	sentence := fmt.Sprintf("%s made %s", most.caller(), most.transfers("independent "))
	if rest := e.Calls - most.Calls; rest > 0 {
		sentence += fmt.Sprintf(", and other calls made %s more", text.Count(rest))
	}
	return sentence + "."
}
