package findings

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// isClassic is true for a netCDF call that was seen not to go through HDF5, and so has no chunks.
func (r *run) isClassic(c *digest.Call) bool {
	own := r.call(c.Path.Caller(), c)
	return own != nil && own.Path.Layer == profile.LayerNetCDF && r.Traced(profile.LayerHDF5) &&
		r.within(own, func(p *digest.Path) bool { return p.Layer == profile.LayerHDF5 }).Calls == 0
}

// stridedAccess finds strided reads of a classic netCDF file, which the library carries out value by value.
func stridedAccess(r *run) {
	const leastEach, ownShare = 10e6, 0.8
	e := r.gather(func(c *digest.Call) bool {
		strided := strings.HasPrefix(c.Path.Name, "nc_get_vars") || strings.HasPrefix(c.Path.Name, "nc_get_varm")
		return strided && c.Path.OutermostIO() && r.isClassic(c) &&
			c.Time/c.Calls >= leastEach && ratio(c.SelfTime, c.Time) >= ownShare
	})
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "strided-access", Title: "A strided read goes value by value",
		Text: fmt.Sprintf("%s spent %s of the time in netCDF's own code.",
			m.called(), text.Percent(m.SelfTime, m.Time)),
		Advice: "Read the whole range without a stride, and pick the values in memory.",
	})
}

// headerGrowth finds a classic netCDF file whose data is moved to make room for a longer header.
func headerGrowth(r *run) {
	isRead := func(p *digest.Path) bool { return p.Op == profile.OpRead && p.IsStorage() }
	e := r.gather(func(c *digest.Call) bool {
		return strings.HasSuffix(c.Path.Name, "enddef") && c.Path.OutermostIO() && r.isClassic(c) &&
			perRank(c.Calls, c) > 1 && r.within(c, isRead).Bytes >= wastedBytes
	})
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	library, _, _ := strings.Cut(m.caller(), "_")
	r.explain(e, Finding{
		ID: "header-growth", Title: "The data is moved each time the header grows",
		Text: fmt.Sprintf("%s read %s of the file, to write it again further on.",
			m.called(), text.Bytes(r.withinAll(m, isRead).Bytes)),
		Advice: fmt.Sprintf("Define all variables and attributes before the first write. Or leave room in the header: "+
			"end the first definitions with %s__enddef(ncid, 65536, 4, 0, 4).", library),
	})
}

const fixedLengthAdvice = "Give the dimension a fixed length, or convert the file with nccopy -u. " +
	"A larger buffer would only move more."

// interleavedRecords finds reads of a small record variable that fetch the other variables' records with it.
func interleavedRecords(r *run) {
	const leastFactor = 8
	e := r.gather(func(c *digest.Call) bool {
		s := r.storageOf(c)
		return s != nil && s.Layout == profile.LayoutRecords && isLibraryTransfer(c, profile.OpRead) &&
			c.Bytes/c.Calls >= leastFactor*s.StoredBytes
	})
	if e.Bytes < wastedBytes || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "amplification", Title: "A variable lies between the records of others",
		Text: fmt.Sprintf("%s read %s. The variable has only %s, but those with an unlimited dimension are "+
			"stored interleaved.", m.called(), text.Bytes(m.Bytes), text.Bytes(r.storageOf(m.lead).StoredBytes)),
		Advice: fixedLengthAdvice,
	})
}
