package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A few large transfers take a time that depends on the machine's load, so their bytes count too.
const fallbackByteShare = 0.10

// fallbackCures follows the bits of H5D_mpio_no_collective_cause_t. The lowest is no refusal. With the bit for filters
// that cannot be written in parallel, the write fails.
var fallbackCures = map[uint32]string{
	1 << 1: cure("Give the buffer the datatype that the dataset has in the file: convert the values yourself, " +
		"or create the dataset with the memory type."),
	1 << 2: cure("Apply the transform to the buffer yourself, and drop H5Pset_data_transform."),
	1 << 3: cure("Unset HDF5_MPI_OPT_TYPES in the environment."),
	1 << 4: cure("On a rank that has no values, pass a simple dataspace after H5Sselect_none, and not a null one."),
	1 << 5: cure("Keep the values in the HDF5 file, contiguous or in chunks: " +
		"leave out H5Pset_external, H5Pset_virtual and H5D_COMPACT."),
}

// collectiveFallback gives one finding for each of HDF5's reasons.
func collectiveFallback(r *run) {
	causes := map[uint32]bool{}
	for _, c := range r.judged {
		if c.CollectiveRefused > 0 {
			causes[c.RefusalCauses] = true
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		e := r.weigh(
			func(c *digest.Call) bool { return c.CollectiveRefused > 0 && c.RefusalCauses == cause },
			func(c *digest.Call) int64 { return scale(r.busy(c), c.CollectiveRefused, c.Calls) })
		if r.matters(e) || ratio(scale(e.Bytes, e.CollectiveRefused, e.Calls), r.dataBytes()) >= fallbackByteShare {
			m := e.focus(byStake)
			reason := "HDF5 gave no reason."
			if cause != 0 {
				reason = "HDF5's reason: " + strings.Join(digest.Refusals(cause), "; ") + "."
			}
			r.explain(e, Finding{
				ID: "collective-fallback", Title: "Collective I/O was asked for and not done",
				Text: fmt.Sprintf("%s of %s that asked for collective I/O ran independently. %s",
					text.Count(m.CollectiveRefused), text.Plural(m.CollectiveAsked, m.lead.Path.Name+" call"), reason),
				Advice: fallbackCure(cause) + r.selectionIOCure(m.lead, cause),
			})
		}
	}
}

func fallbackCure(cause uint32) string {
	var steps []string
	for _, bit := range slices.Sorted(maps.Keys(fallbackCures)) {
		if cause&bit != 0 {
			steps = append(steps, fallbackCures[bit])
		}
	}
	if len(steps) == 0 {
		return "No cure is known for this reason. HDF5's manual explains it under H5Pget_mpio_no_collective_cause."
	}
	return strings.Join(steps, " ")
}

// selectionIOCure is for HDF5 1.14.1 and later, which can convert and transform in a collective call. They refuse if
// that is turned off, if the values exceed a buffer of 1 MiB, and for chunks that are filtered or cached.
func (r *run) selectionIOCure(c *digest.Call, cause uint32) string {
	const noSelectionIO, widestValue = 1 << 8, 8
	s := r.storageOf(c)
	if cause&noSelectionIO == 0 || r.chunksOf(c) != nil && (len(s.Filters) > 0 || r.canCache(c)) || r.isNetCDF(c) {
		return ""
	}
	// The buffer must hold the largest call's values in the wider of the two types.
	bytes := c.Bytes
	for slot, bound := range profile.SizeBounds {
		if !slices.ContainsFunc(c.Sizes[slot+1:], func(calls int64) bool { return calls > 0 }) {
			bytes = min(bytes, bound)
		}
	}
	if s != nil {
		bytes /= min(s.ElementSize, widestValue)
	}
	size := mebibytes(widestValue * bytes)
	return " Or let HDF5 do that in the collective call, with room for all its values: " + r.dialectOf(c).pick(code{
		c: fmt.Sprintf("H5Pset_selection_io(dxpl, H5D_SELECTION_IO_MODE_ON); "+
			"H5Pset_buffer(dxpl, %dUL << 20, NULL, NULL)", size),
		fortran: fmt.Sprintf("call h5pset_selection_io_f(dxpl, H5D_SELECTION_IO_MODE_ON_F, status); "+
			"call h5pset_buffer_f(dxpl, %d * 2_hsize_t**20, status)", size),
	}) + "."
}

// dataBytes is what the program read and wrote, beneath HDF5 and netCDF.
func (r *run) dataBytes() (bytes int64) {
	for _, c := range r.judged {
		if c.Path.IsTransfer() && c.Path.IsStorage() {
			bytes += c.Bytes
		}
	}
	return bytes
}
