package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A few large transfers take a time that depends on the machine's load, so their bytes count too.
const fallbackByteShare = 0.10

// cures follows the bits of H5D_mpio_no_collective_cause_t.
var cures = map[uint32]string{
	1 << 0: "Pass H5FD_MPIO_COLLECTIVE to H5Pset_dxpl_mpio on every rank.",
	1 << 1: "Give the buffer the datatype that the dataset has in the file: convert the values yourself, " +
		"or create the dataset with the memory type.",
	1 << 2: "Apply the transform to the buffer yourself, and drop H5Pset_data_transform.",
	1 << 3: "Unset HDF5_MPI_OPT_TYPES in the environment.",
	1 << 4: "Use a simple dataspace (H5Screate_simple) in memory and in the file.",
	1 << 5: "Store the dataset as H5D_CONTIGUOUS or H5D_CHUNKED (H5Pset_layout).",
	1 << 6: "Drop the dataset's filters, or use an HDF5 built with parallel compression.",
	1 << 8: "Call H5Pget_no_selection_io_cause on the transfer list afterwards, and remove what it names.",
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
				Advice: cure(cause),
			})
		}
	}
}

func cure(cause uint32) string {
	var steps []string
	for _, bit := range slices.Sorted(maps.Keys(cures)) {
		if cause&bit != 0 {
			steps = append(steps, cures[bit])
		}
	}
	if len(steps) == 0 {
		return "Call H5Pget_mpio_no_collective_cause after the transfer, and remove what it names."
	}
	return strings.Join(steps, " ")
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
