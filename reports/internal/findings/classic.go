package findings

import (
	"fmt"
	"slices"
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

func isPnetCDF(p *digest.Path) bool { return strings.HasPrefix(p.Caller().Name, "ncmpi_") }

var defineFirst = cure("Define all variables and attributes before the first write.")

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
	room := max(64*kib, perRank(m.lead.Calls, m.lead)*kib)
	advice := defineFirst + " Or, unless you add variables with an unlimited dimension, leave the header room for " +
		"all the bytes that you add. End the first definitions with "
	d := r.dialectOf(m.lead)
	ending := code{
		c:       fmt.Sprintf("nc__enddef(ncid, %d, 4, 0, 4)", room),
		fortran: fmt.Sprintf("status = nf90_enddef(ncid, h_minfree=%d)", room),
	}
	if isPnetCDF(m.lead.Path) {
		ending = code{
			c:       fmt.Sprintf("ncmpi__enddef(ncid, %d, 4, 0, 4)", room),
			fortran: fmt.Sprintf("status = nf90mpi_enddef(ncid, h_minfree=%d_MPI_OFFSET_KIND)", room),
		}
	}
	if advice += d.pick(ending) + "."; d.language == inPython {
		advice = "In a classic file, each new variable can move all the data. Use a format that never does: " +
			r.toNetCDF4(m.lead) + "."
	}
	r.explain(e, Finding{
		ID: "header-growth", Title: "The data is moved each time the header grows", Advice: advice,
		Text: fmt.Sprintf("%s read %s and wrote %s, to make room for a longer header.",
			m.called(), text.Bytes(r.withinAll(m, isRead).Bytes), text.Bytes(m.Written)),
	})
}

func (r *run) createsFile(c *digest.Call) bool {
	file := r.files[c.File]
	return file != nil && slices.ContainsFunc(file.Calls, func(c *digest.Call) bool {
		return c.Path.Family == "nc_create" || c.Path.Name == "ncmpi_create"
	})
}

// toNetCDF4 says how to get the file in that format: in the program if it makes the file, and otherwise by a tool.
func (r *run) toNetCDF4(c *digest.Call) string {
	if !r.createsFile(c) || isPnetCDF(c.Path) {
		return cure("nccopy -k nc4 old.nc new.nc")
	}
	return r.dialectOf(c).pick(code{
		c: "NC_NETCDF4 in nc_create", fortran: "NF90_NETCDF4 in nf90_create",
		python: `format="NETCDF4" in netCDF4.Dataset or xarray's to_netcdf`,
	})
}

// classicPiecesAdvice is for the blocks in which netCDF moves the values of a large call.
func (r *run) classicPiecesAdvice(pieces, own *digest.Call) string {
	s, d := r.storageOf(own), r.dialectOf(own)
	isInterleaved := s != nil && s.Layout == profile.LayoutRecords && 2*s.StoredBytes < pieces.EndOffset
	switch isScattered := 2*pieces.Consecutive < pieces.Calls; {
	case isScattered && (s == nil || isInterleaved) && own.Path.Op == profile.OpRead:
		return "The values lie scattered over the file, as the variables with an unlimited dimension are stored " +
			"interleaved. " + fixedLengthAdvice
	case isScattered:
		return "The selection cuts the variable into short runs. " + r.rowsAdvice(own)
	case d.language == inPython:
		return "netCDF moves a classic file through a small buffer. Use a format that needs none: " +
			r.toNetCDF4(own) + "."
	}
	return "netCDF moves a classic file through a small buffer. Enlarge it: " + d.pick(code{
		c:       "size_t buffer = 1 << 20, and pass &buffer to nc__open or nc__create",
		fortran: "pass chunksize=buffer to nf90_open or nf90_create, with an integer buffer = 2**20",
	}) + "."
}

var fixedLengthAdvice = cure("Give the dimension a fixed length: nccopy -u old.nc new.nc.") +
	" A larger buffer would only move more."

// interleavedRecords finds transfers of a small record variable that move the other variables' records with it.
func interleavedRecords(r *run) {
	const leastFactor = 8
	for _, direction := range [][2]string{{profile.OpRead, "read"}, {profile.OpWrite, "moved"}} {
		op, verb := direction[0], direction[1]
		e := r.gather(func(c *digest.Call) bool {
			s := r.storageOf(c)
			return s != nil && s.Layout == profile.LayoutRecords && isLibraryTransfer(c, op) &&
				c.Bytes/c.Calls >= leastFactor*s.StoredBytes
		})
		if e.Bytes < wastedBytes || !r.matters(e) {
			continue
		}
		m, advice := e.focus(byStake), fixedLengthAdvice
		if r.createsFile(m.lead) {
			advice = cure("Define the dimension with its final length, not as unlimited.")
		}
		r.explain(e, Finding{
			ID: "amplification", Title: "A variable lies between the records of others", Advice: advice,
			Text: fmt.Sprintf("%s %s %s. The variable has only %s, but those with an unlimited dimension are "+
				"stored interleaved.", m.called(), verb, text.Bytes(m.Bytes),
				text.Bytes(r.storageOf(m.lead).StoredBytes)),
		})
	}
}
