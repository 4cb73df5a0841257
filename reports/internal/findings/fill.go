package findings

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// Filling is the libraries' default, so it is a fault only from fillBytes, and
// where data of overwrittenShare of that size followed.
const (
	fillBytes        = 128 * mib
	overwrittenShare = 0.5
)

var fillAdvice = byLayer{
	profile.LayerHDF5:   "If the program writes every value, call H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER).",
	profile.LayerNetCDF: "If the program writes every value, call nc_set_fill(ncid, NC_NOFILL, NULL) before it defines the variables.",
}

// filling finds datasets that are written twice: with fill values, and then with data.
func filling(r *run) {
	e := r.gather(func(c *digest.Call) bool {
		if c.Path.Op != profile.OpWrite || !c.Path.IsStorage() || meanSize(&c.Counters) < metadataSize {
			return false
		}
		library := c.Path.Ancestor((*digest.Path).IsLibrary)
		return library != nil && (library.Family == "H5Dset_extent" || strings.HasPrefix(library.Name, "H5Dcreate"))
	})
	var data int64
	for _, c := range r.judged {
		if c.Path.Op == profile.OpWrite && c.Path.IsStorage() && c.Path.IsDataTransfer() {
			data += c.Bytes
		}
	}
	if e.Bytes >= fillBytes && ratio(data, e.Bytes) >= overwrittenShare && r.matters(e) {
		r.report(e, Finding{
			ID: "amplification", Title: "Datasets are filled before they are written",
			Text: fmt.Sprintf("%s wrote %s of fill values, beside %s of data.",
				e.lead.Path.Ancestor((*digest.Path).IsLibrary).Name, text.Bytes(e.Bytes), text.Bytes(data)),
			Advice: fillAdvice.at(e.lead.Path),
		})
	}
}
