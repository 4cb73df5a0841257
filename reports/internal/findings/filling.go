package findings

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// Filling is the libraries' default, so it is a fault only from leastFill bytes, and where data of overwrittenShare of
// that size followed.
const (
	leastFill        = 16 * mib
	overwrittenShare = 0.5
	fillingTitle     = "Datasets are filled before they are written"
)

// isTwice allows for the index and the header.
func isTwice(written, values int64) bool { return math.Abs(ratio(written, values)-2) < 0.25 }

// needsFilling is true if the program has left out values of a dataset that it made, which would then read as data.
// netCDF turns filling off for a whole file.
func (r *run) needsFilling(c *digest.Call) bool {
	file := r.files[c.File]
	return file != nil && slices.ContainsFunc(file.Calls, func(write *digest.Call) bool {
		if !isLibraryTransfer(write, profile.OpWrite) || !write.SelectedKnown() ||
			write.Object != c.Object && !r.isNetCDF(c) {
			return false
		}
		s := r.storageOf(write)
		return s != nil && s.given < s.size(s.Shape) && (s.creations > 0 || r.createsFile(c))
	})
}

// filling finds datasets that are filled when they are made or extended, as parallel HDF5 does with chunks.
func filling(r *run) {
	data, dataTime := map[string]int64{}, map[string]int64{}
	for _, c := range r.judged {
		if c.Path.Op == profile.OpWrite && c.Path.IsStorage() && c.Path.IsDataTransfer() {
			data[c.File], dataTime[c.File] = data[c.File]+c.Bytes, dataTime[c.File]+c.Time
		}
	}
	e := r.weigh(func(c *digest.Call) bool {
		if c.Path.Op != profile.OpWrite || !c.Path.IsStorage() || meanSize(&c.Counters) < metadataSize {
			return false
		}
		library := c.Path.Ancestor((*digest.Path).IsLibrary)
		return library != nil && (library.Family == "H5Dset_extent" || strings.HasPrefix(library.Name, "H5Dcreate")) &&
			ratio(data[c.File], c.Bytes) >= overwrittenShare
	}, func(c *digest.Call) int64 {
		// Whichever write comes first pays for the file's new space, so the cure saves only the cheaper of the two.
		return min(c.Time, scale(dataTime[c.File], c.Bytes, data[c.File]))
	})
	if e.Bytes < leastFill || !r.matters(e) || r.needsFilling(e.lead) {
		return
	}
	m := e.focus(byStake)
	r.report(e, Finding{
		ID: "amplification", Title: fillingTitle, Advice: r.noFilling(e.lead),
		Text: fmt.Sprintf("%s wrote %s of fill values, and data followed.",
			m.lead.Path.Ancestor((*digest.Path).IsLibrary).Name, text.Bytes(m.Bytes)),
	})
}

// filledOnFirstWrite finds datasets that HDF5 fills when the first part is written, as it does for netCDF-4.
func filledOnFirstWrite(r *run) {
	filled := func(c *digest.Call) int64 { return r.storageOf(c).StoredBytes * r.storageOf(c).creations }
	e := r.weigh(func(c *digest.Call) bool {
		s := r.storageOf(c)
		if s == nil || !s.Filled || len(s.Filters) > 0 || s.isParallel || !isLibraryTransfer(c, profile.OpWrite) {
			return false
		}
		return isTwice(s.written, filled(c)) && c.Bytes > filled(c) && r.writesInParts(c, s) &&
			!isTwice(c.Selected, filled(c))
	}, func(c *digest.Call) int64 { return scale(c.Time, filled(c), c.Bytes) })
	if e.Bytes < 2*leastFill || !r.matters(e) || r.needsFilling(e.lead) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "amplification", Title: fillingTitle,
		Text: fmt.Sprintf("%s wrote %s. The dataset has %s, which the library first writes as fill values.",
			m.called(), text.Bytes(m.Bytes), text.Bytes(r.storageOf(m.lead).StoredBytes)),
		Advice: r.noFilling(m.lead),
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

func (r *run) noFilling(c *digest.Call) string {
	const opening, first = "If the program writes every value, turn filling off: ", " before the variables are defined"
	if isPnetCDF(c.Path) {
		return opening + cure("leave out the calls that set PnetCDF's fill mode") + "."
	}
	masks := ""
	if r.isNetCDF(c) && r.dialectOf(c).language == inPython {
		masks = " A variable of bytes then needs a fill_value of its own, or netCDF4 no longer masks missing values."
	}
	return opening + r.dialectOf(c).either(code{
		c:       "H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER)",
		fortran: "call h5pset_fill_time_f(dcpl, H5D_FILL_TIME_NEVER_F, status)",
		python:  `fill_time="never" in create_dataset, from h5py 3.12`,
	}, code{
		c:       "nc_set_fill(ncid, NC_NOFILL, NULL)" + first,
		fortran: "status = nf90_set_fill(ncid, NF90_NOFILL, old_mode)" + first,
		python:  "dataset.set_fill_off()" + first,
	}) + "." + masks
}

// classicFilling finds variables of a fixed size that leaving define mode fills, and that the program then writes.
func classicFilling(r *run) {
	data := map[string]int64{}
	for _, c := range r.judged {
		if isLibraryTransfer(c, profile.OpWrite) && r.isNetCDF(c) {
			data[c.File] += c.Written
		}
	}
	e := r.gather(func(c *digest.Call) bool {
		return strings.HasSuffix(c.Path.Name, "enddef") &&
			c.Path.OutermostIO() && r.isClassic(c) && c.Written >= leastFill && c.Bytes-c.Written < wastedBytes &&
			ratio(data[c.File], c.Written) >= overwrittenShare
	})
	if !r.matters(e) || r.needsFilling(e.lead) {
		return
	}
	m := e.focus(byStake)
	// The writes then read the fill values back.
	for _, c := range r.judged {
		reads := r.within(c, isSystemRead)
		if c.File == m.lead.File && isLibraryTransfer(c, profile.OpWrite) && reads.Bytes < 2*m.Written {
			e.add(c, reads.Time)
		}
	}
	e.lead = m.lead
	r.explain(e, Finding{
		ID: "amplification", Title: fillingTitle,
		Text:   fmt.Sprintf("%s wrote %s of fill values, and data followed.", m.called(), text.Bytes(m.Written)),
		Advice: r.noFilling(m.lead),
	})
}

// filledRecords finds a classic netCDF file in which the first write to each record fills that of every variable.
func filledRecords(r *run) {
	isRecord := func(c *digest.Call) bool {
		s := r.storageOf(c)
		return s != nil && s.Layout == profile.LayoutRecords && isLibraryTransfer(c, profile.OpWrite) &&
			c.SelectedKnown()
	}
	byFile := map[string]digest.Counters{}
	for _, c := range r.judged {
		if sum := byFile[c.File]; isRecord(c) {
			sum.Add(&c.Counters)
			byFile[c.File] = sum
		}
	}
	e := r.weigh(func(c *digest.Call) bool {
		return isRecord(c) && isTwice(byFile[c.File].Written, byFile[c.File].Selected)
	}, func(c *digest.Call) int64 { return c.Time - scale(c.Time, min(c.Selected, c.Bytes), c.Bytes) })
	if e.Selected < leastFill || !r.matters(e) || r.needsFilling(e.lead) {
		return
	}
	r.explain(e, Finding{
		ID: "amplification", Title: fillingTitle, Advice: r.noFilling(e.lead),
		Text: fmt.Sprintf("The program passed %s of values, and netCDF wrote %s, as it fills each new record first.",
			text.Bytes(e.Selected), text.Bytes(e.Written)),
	})
}
