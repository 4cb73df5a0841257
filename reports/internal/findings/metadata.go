package findings

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	metadataSize = 32 * kib
	// manyMetadata is for MPI-IO, where one property cures the fault.
	manyMetadata       = 200
	manySerialMetadata = 1000
	// A rank may write attributeCount attributes of one object, if they take under slowAttribute nanoseconds each.
	attributeCount = 1000
	slowAttribute  = 25e3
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
		advice = "Define all variables and attributes before one enddef, turn filling off with NC_NOFILL, " +
			"and sync less often."
	case e.lead.Path.Layer == profile.LayerMPIIO:
		advice = "Call H5Pset_coll_metadata_write(fapl, true) on the file access list, so that HDF5 " +
			"writes its metadata in one collective call."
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
		Advice: "Open fewer objects, or read the metadata in pages: h5repack -S PAGE, then " +
			"H5Pset_page_buffer_size(fapl, ...). A file that fits in memory can be read at once with H5Pset_fapl_core.",
	}
	if ranks := e.lead.Spread.Ranks; ranks > 1 {
		f.Title = "Every rank reads the metadata for itself"
		f.Text += fmt.Sprintf(" Each of %s ranks reads the file's metadata.", text.Count(ranks))
		f.Advice = "Call H5Pset_all_coll_metadata_ops(fapl, true) on an MPI-IO file access list, so that one " +
			"rank reads and broadcasts. With HDF5 1.10, set it also on the access list that each open is given. " +
			"All ranks must then open the same objects."
	}
	r.explain(e, f)
}

func isPiecemeal(c *digest.Call, op string) bool {
	return c.Path.Op == op && c.Path.IsStorage() && !c.Path.Collective && c.Path.IsMetadata() &&
		meanSize(&c.Counters) < metadataSize
}

func isMany(e *evidence) bool {
	return e.Calls >= manySerialMetadata || e.Calls >= manyMetadata && e.lead.Path.Layer == profile.LayerMPIIO
}

func pieces(e *evidence) string {
	m, adjective := e.focus(byCalls), "small "
	if m.lead.Path.Layer == profile.LayerMPIIO {
		adjective = "independent "
	}
	return fmt.Sprintf("%s made %s.", m.caller(), m.transfers(adjective))
}

// manyAttributes finds objects whose attributes HDF5 searches one by one, as it does in its oldest file format.
func manyAttributes(r *run) {
	crowded := map[[2]string]bool{}
	writes := r.gather(func(c *digest.Call) bool {
		return c.Path.Family == "H5Awrite" && c.Path.OutermostIO() && !digest.IsFolded(c.Object) &&
			perRank(c.Calls, c) >= attributeCount &&
			c.SelfTime/c.Calls >= slowAttribute && !mostlyWithin(c, slowAttribute)
	})
	for _, c := range writes.calls {
		crowded[[2]string{c.File, c.Object}] = true
	}
	e := r.gather(func(c *digest.Call) bool {
		return strings.HasPrefix(c.Path.Name, "H5A") && c.Path.OutermostIO() && crowded[[2]string{c.File, c.Object}]
	})
	if !r.matters(e) {
		return
	}
	format := "H5Pset_libver_bounds(fapl, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST)"
	if e.lead = writes.lead; isPython(e.lead) {
		format = `h5py.File(name, "w", libver="latest")`
	}
	r.explain(e, Finding{
		ID: "many-attributes", Title: "An object has thousands of attributes",
		Text: fmt.Sprintf("%s on this object took %s each. HDF5 probably searches all its attributes for each.",
			text.Plural(e.lead.Calls, e.lead.Path.Name+" call"), text.Duration(e.lead.Time/e.lead.Calls)),
		Advice: "Create the file in HDF5's newer format, which indexes attributes: " + format +
			". Or store the values in a dataset.",
	})
}
