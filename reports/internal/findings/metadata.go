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
	metadataSize = 32 * kib
	// manyMetadata is for MPI-IO, where one property cures the fault.
	manyMetadata       = 200
	manySerialMetadata = 1000
	// A rank may go through manyEntries attributes or links of one object, if they take under
	// slowEntry nanoseconds each.
	manyEntries = 1000
	slowEntry   = 25e3
	// One pass through a group takes far less than slowLink nanoseconds for each link.
	slowLink = 10e3
)

var fewerDatasets = cure("Store the values in fewer, larger datasets.")

func metadataWrites(r *run) {
	e := r.gather(func(c *digest.Call) bool { return isPiecemeal(c, profile.OpWrite) })
	if !isMany(e) || !r.matters(e) {
		return
	}
	f := Finding{ID: "metadata-writes", Title: "Metadata is written piecemeal", Text: pieces(e)}
	switch d := r.dialectOf(e.lead); {
	case e.lead.Path.Caller().Op == profile.OpSync && (d.isNetCDF || e.lead.Path.Layer != profile.LayerMPIIO):
		f.Advice = r.flushLess(e.lead)
	case d.isNetCDF && r.redefines(e.lead):
		if f.Advice = defineFirst; d.language == inPython {
			f.Advice = "netCDF4 writes the metadata after each definition in a classic format. " +
				cure("Set all the attributes of an object in one call of setncatts.")
		}
	case d.isNetCDF, e.lead.Path.Layer == profile.LayerMPIIO && d.language == inPython:
		// Neither netCDF nor h5py has a call that makes them collective.
		f.Advice = fewerDatasets
	case e.lead.Path.Layer == profile.LayerMPIIO:
		f.Advice = "Let HDF5 write its metadata in one collective call: " + d.pick(code{
			c:       "H5Pset_coll_metadata_write(fapl, true)",
			fortran: "call h5pset_coll_metadata_write_f(fapl, .true., status)",
		}) + "."
	default:
		f.Advice = fewerDatasets + r.inMemory(e.lead, " Or build the file in memory, "+
			"from where it is written only when it is closed: ", code{
			c:       "H5Pset_fapl_core(fapl, 1 << 20, true)",
			fortran: "call h5pset_fapl_core_f(fapl, 2_size_t**20, .true., status)",
			python:  `h5py.File(name, mode, driver="core")`,
		}, code{})
	}
	r.explain(e, f)
}

func (r *run) flushLess(c *digest.Call) string {
	return cure("Call %s less often: each call rewrites the chunks, indexes and headers that changed.", r.callerOf(c))
}

// redefines is true if netCDF wrote metadata before the file was closed, and so each time that it left define mode.
func (r *run) redefines(c *digest.Call) bool {
	flush := r.around(c, func(c *digest.Call) bool { return c.Path.Family == "H5Fflush" })
	return c.Path.Caller().Op != profile.OpClose && (flush == nil || perRank(flush.Calls, flush) > 1)
}

// inMemory is a sentence with a cure that holds a whole file in memory, or empty if the file is too large for that.
func (r *run) inMemory(c *digest.Call, opening string, hdf5, netcdf code) string {
	isFar := func(c *digest.Call) bool { return c.EndOffset > wholeCache }
	if file := r.files[c.File]; file == nil || slices.ContainsFunc(file.Calls, isFar) {
		return ""
	}
	return opening + r.dialectOf(c).either(hdf5, netcdf) + "."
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
		Advice: fewerDatasets,
	}
	// These settings drop all changes to the file.
	if file := r.files[e.lead.File]; file != nil && file.Writes == 0 {
		f.Advice += r.inMemory(e.lead, " Or, if the file is small and is never changed, read it whole at once: ", code{
			c:       "H5Pset_fapl_core(fapl, 1 << 20, false)",
			fortran: "call h5pset_fapl_core_f(fapl, 2_size_t**20, .false., status)",
			python:  `h5py.File(name, mode, driver="core")`,
		}, code{
			c: "NC_DISKLESS in nc_open", fortran: "NF90_DISKLESS in nf90_open",
			python: "diskless=True in netCDF4.Dataset",
		})
	}
	if ranks := e.lead.Spread.Ranks; ranks > 1 {
		f.Title = "Every rank reads the metadata for itself"
		f.Text += fmt.Sprintf(" Each of %s ranks reads the file's metadata.", text.Count(ranks))
		if d := r.dialectOf(e.lead); e.lead.Path.Layer != profile.LayerMPIIO || d.isNetCDF || d.language == inPython {
			f.Advice = cure("Let one rank read the file, and broadcast what the others need.") + " " + f.Advice
		} else {
			f.Advice = "If all ranks open the same objects, let one read and HDF5 broadcast: " + d.pick(code{
				c:       "H5Pset_all_coll_metadata_ops(fapl, true)",
				fortran: "call h5pset_all_coll_metadata_ops_f(fapl, .true., status)",
			}) + ". With HDF5 1.10, set it also on the access list that each open is given."
		}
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

// isSearch is true for many calls on one object that each take too long for a single step.
func isSearch(c *digest.Call, step int64) bool {
	return c.Path.OutermostIO() && !digest.IsFolded(c.Object) && perRank(c.Calls, c) >= manyEntries &&
		c.SelfTime/c.Calls >= step && !mostlyWithin(c, step)
}

// listingByIndex finds a group whose members are asked for by their numbers.
func listingByIndex(r *run) {
	e := r.gather(func(c *digest.Call) bool {
		return strings.Contains(c.Path.Name, "_by_idx") && c.Path.Op == profile.OpStat && isSearch(c, slowLink)
	})
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "slow-listing", Title: "A group is searched from its start for each member",
		Text: fmt.Sprintf("%s took %s each. HDF5 counts through the group to find a member by its number.",
			m.called(), text.Duration(m.Time/m.Calls)),
		Advice: "List the members in one pass: " + r.dialectOf(m.lead).pick(code{
			c: "one call of H5Literate", fortran: "one call of h5literate_f",
			python: "names = []; group.id.links.iterate(names.append)",
		}) + ".",
	})
}

// manyAttributes finds objects whose attributes HDF5 searches one by one, as it does in its oldest file format.
func manyAttributes(r *run) {
	crowded := map[[2]string]bool{}
	searches := r.gather(func(c *digest.Call) bool {
		looksUp := c.Path.Family == "H5Awrite" || strings.HasPrefix(c.Path.Name, "H5Acreate") ||
			strings.HasPrefix(c.Path.Name, "H5Aopen") && !r.isNetCDF(c)
		return looksUp && isSearch(c, slowEntry)
	})
	for _, c := range searches.calls {
		crowded[[2]string{c.File, c.Object}] = true
	}
	e := r.gather(func(c *digest.Call) bool {
		return strings.HasPrefix(c.Path.Name, "H5A") && c.Path.OutermostIO() && crowded[[2]string{c.File, c.Object}]
	})
	if !r.matters(e) {
		return
	}
	e.lead = searches.lead
	format := r.dialectOf(e.lead).pick(code{
		c:       "H5Pset_libver_bounds(fapl, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST)",
		fortran: "call h5pset_libver_bounds_f(fapl, H5F_LIBVER_LATEST_F, H5F_LIBVER_LATEST_F, status)",
		python:  `h5py.File(name, mode, libver="latest")`,
	})
	r.explain(e, Finding{
		ID: "many-attributes", Title: "An object has thousands of attributes",
		Text: fmt.Sprintf("%s on this object took %s each. HDF5 probably searches all its attributes for each.",
			text.Plural(e.lead.Calls, e.lead.Path.Name+" call"), text.Duration(e.lead.Time/e.lead.Calls)),
		Advice: "Create the file and the object anew in HDF5's newer format, which indexes attributes: " + format +
			". " + cure("Or store the values in a dataset."),
	})
}
