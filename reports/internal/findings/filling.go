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
	// leastFill will do where the values were written to the very same variables or file.
	leastFill = 32 * mib
)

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
		m := e.focus(byStake)
		r.report(e, Finding{
			ID: "amplification", Title: "Datasets are filled before they are written",
			Text: fmt.Sprintf("%s wrote %s of fill values, beside %s of data.",
				m.lead.Path.Ancestor((*digest.Path).IsLibrary).Name, text.Bytes(m.Bytes), text.Bytes(data)),
			Advice: noFilling(e.lead),
		})
	}
}

// filledOnFirstWrite finds datasets that HDF5 fills when the first part is written, as it does for netCDF-4.
func filledOnFirstWrite(r *run) {
	const tolerance = 0.25
	filled := func(c *digest.Call) int64 { return r.storageOf(c).StoredBytes * r.storageOf(c).creations }
	e := r.weigh(func(c *digest.Call) bool {
		s := r.storageOf(c)
		if s == nil || !s.Filled || len(s.Filters) > 0 || s.isParallel || !isLibraryTransfer(c, profile.OpWrite) {
			return false
		}
		twice := ratio(s.written, filled(c))
		return twice > 2-tolerance && twice < 2+tolerance && c.Bytes > filled(c) && r.writesInParts(c, s)
	}, func(c *digest.Call) int64 { return scale(c.Time, filled(c), c.Bytes) })
	if e.Bytes < 2*leastFill || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "amplification", Title: "Datasets are filled before they are written",
		Text: fmt.Sprintf("%s wrote %s. The dataset has %s, which the library first writes as fill values.",
			m.called(), text.Bytes(m.Bytes), text.Bytes(r.storageOf(m.lead).StoredBytes)),
		Advice: noFilling(m.lead),
	})
}

// writesInParts tells filling from a program that writes twice. HDF5 does not fill what one call writes whole, and
// fills a chunk that it can cache in memory. It fills a contiguous dataset 1 MiB at a time.
func (r *run) writesInParts(c *digest.Call, s *stored) bool {
	if s.Layout == profile.LayoutChunked {
		return s.size(s.Chunk) > defaultCache && c.Calls > 2*s.StoredChunks*s.creations
	}
	return r.within(c, isSystemWrite).Calls > s.StoredBytes*s.creations/mib
}

func noFilling(c *digest.Call) string {
	return "If the program writes every value, turn filling off: " + spelling{
		"H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER)", `fill_time="never" in create_dataset, from h5py 3.12`,
		"nc_set_fill(ncid, NC_NOFILL, NULL) before the variables are defined",
		"dataset.set_fill_off() before createVariable",
	}.at(c) + "."
}

// classicFilling finds variables of a fixed size that leaving define mode fills, and that the program then writes.
func classicFilling(r *run) {
	data := map[string]int64{}
	for _, c := range r.judged {
		if isLibraryTransfer(c, profile.OpWrite) && isNetCDF(c) {
			data[c.File] += c.Written
		}
	}
	e := r.gather(func(c *digest.Call) bool {
		return strings.HasPrefix(c.Path.Name, "nc_") && strings.HasSuffix(c.Path.Name, "enddef") &&
			c.Path.OutermostIO() && r.isClassic(c) && c.Written >= leastFill && c.Bytes-c.Written < wastedBytes &&
			ratio(data[c.File], c.Written) >= overwrittenShare
	})
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "amplification", Title: "Datasets are filled before they are written",
		Text:   fmt.Sprintf("%s wrote %s of fill values, and data followed.", m.called(), text.Bytes(m.Written)),
		Advice: noFilling(m.lead),
	})
}
