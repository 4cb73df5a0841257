package findings

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// Transfers of largeSize are efficient in any order, and from any rank.
	largeSize     = mib
	manyTransfers = 100
	// Offsets drawn at random go backwards half of the time.
	backwardShare = 0.3
	// Of datasets that are written in turn, the first goes backwards every time.
	inTurnShare = 0.9
	// A file of fewer than fewPlaces transfers for each rank is rewritten, not searched.
	fewPlaces       = 16
	misalignedShare = 0.8
)

func randomAccess(r *run) {
	e := r.gather(func(c *digest.Call) bool {
		size, backward := meanSize(&c.Counters), ratio(c.Calls-c.Errors-c.Sequential, c.Calls)
		return isSystemCall(c.Path) && c.Path.IsDataTransfer() && !c.Path.InCollective() &&
			size < largeSize*9/10 && // A few reads of an index pull the mean of large ones down.
			perRank(c.Calls, c) >= fewPlaces && perRank(c.EndOffset, c) >= fewPlaces*max(size, 1) &&
			backward >= backwardShare && (c.Object == "" || backward < inTurnShare) && r.isOwnOrder(c)
	})
	if e.Calls >= manyTransfers && r.matters(e) {
		m := e.focus(byStake)
		r.explain(e, Finding{
			ID: "random-access", Title: "The file is accessed in random order",
			Text: fmt.Sprintf("Of %s, %s went backwards in the file.",
				m.transfers(""), text.Percent(m.Calls-m.Errors-m.Sequential, m.Calls)),
			Advice: cure("Sort the %s calls by their place in the file, and join neighbours.", e.caller()) + " " +
				cure("Or move the whole range at once, and pick in memory."),
		})
	}
}

// isOwnOrder is false where a library makes several transfers for one call, and so chooses their order itself.
func (r *run) isOwnOrder(c *digest.Call) bool {
	own := r.call(c.Path.Caller(), c)
	return own != nil && own.Path.IsTransfer() && c.Calls <= own.Calls+own.Calls/4
}

// collective is the code that asks HDF5 or netCDF for collective transfers.
func (d dialect) collective() string {
	return d.either(code{
		c:       "H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE)",
		fortran: "call h5pset_dxpl_mpio_f(dxpl, H5FD_MPIO_COLLECTIVE_F, status)",
		python:  "with dataset.collective",
	}, code{
		c:       "nc_var_par_access(ncid, varid, NC_COLLECTIVE)",
		fortran: "status = nf90_var_par_access(ncid, varid, NF90_COLLECTIVE)",
		python:  "variable.set_collective(True)",
	})
}

func (r *run) independentAdvice(c *digest.Call) string {
	switch {
	case isPnetCDF(c.Path):
		return cure("Select all of a rank's pieces in one call, and use the collective ones, whose names end in _all.")
	case !c.Path.Caller().IsLibrary():
		names := []any{"MPI_File_" + c.Path.Op + "_all", "MPI_File_set_view"}
		if r.dialectOf(c).language == inPython {
			names = []any{"file." + strings.ToUpper(c.Path.Op[:1]) + c.Path.Op[1:] + "_all", "file.Set_view"}
		}
		return cure("Move all of a rank's pieces with one %s, under a view that describes them (%s).", names...)
	}
	if own := r.call(c.Path.Caller(), c); own != nil && c.Calls >= splitFactor*own.Calls {
		return "Transfer collectively: " + r.dialectOf(c).collective() + "."
	}
	return cure("Select all of a rank's pieces in one call, and transfer collectively: %s.",
		r.dialectOf(c).collective())
}

func independentIO(r *run) {
	e := r.gather(func(c *digest.Call) bool {
		return c.Path.Layer == profile.LayerMPIIO && c.Path.IsStorage() && c.Path.IsDataTransfer() &&
			!c.Path.Collective && c.Spread.Ranks > 1 && r.sharers(c) > 1 && c.BytesKnown() &&
			c.Bytes/r.pieces(c) < largeSize
	})
	if e.sum(r.pieces) < manyTransfers || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	evidence := fmt.Sprintf("%s ranks made %s", text.Count(m.lead.Spread.Ranks), m.transfers("independent "))
	if m.sum(r.pieces) >= splitFactor*m.Calls {
		evidence += fmt.Sprintf(", which reached the file in %s", text.Plural(m.sum(r.pieces), "piece"))
	}
	r.explain(e, Finding{
		ID: "independent-io", Title: "Ranks access a shared file independently", Text: evidence + ".",
		Advice: r.independentAdvice(e.lead),
	})
}

// pieces counts the transfers in which an MPI-IO call's bytes reached the kernel.
func (r *run) pieces(c *digest.Call) int64 {
	inside := r.within(c, func(p *digest.Path) bool { return isSystemCall(p) && p.Op == c.Path.Op })
	return max(c.Calls-c.UnknownSizes, inside.Calls, 1)
}

// misalignedAccess leaves out one writer's consecutive writes, which the page cache joins.
func misalignedAccess(r *run) {
	block := r.blockOf
	e := r.weigh(func(c *digest.Call) bool {
		return isSystemWrite(c.Path) && !c.Path.IsMetadata() && !c.Path.InCollective() && block(c) > 0 &&
			meanSize(&c.Counters) >= block(c) && ratio(c.Calls-c.Errors-c.Aligned, c.Calls) >= misalignedShare &&
			2*c.Consecutive < c.Calls && perRank(c.Calls, c) >= fewPlaces
	}, func(c *digest.Call) int64 {
		// Each write has a partial block at either end.
		return min(scale(c.Time, 2*block(c), meanSize(&c.Counters)), c.Time)
	})
	if e.Calls < manyTransfers || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	size, unit := block(m.lead), "block"
	if r.files[m.lead.File].Layout != nil {
		unit = "stripe"
	}
	r.explain(e, Finding{
		ID: "misaligned-access", Title: "Writes straddle the file system's " + unit + "s",
		Text: fmt.Sprintf("Of %s, %s did not start on a %s of %s.",
			m.transfers(""), text.Percent(m.Calls-m.Errors-m.Aligned, m.Calls), unit, text.Bytes(size)),
		Advice: r.alignmentAdvice(m.lead, size),
	})
}

func (r *run) alignmentAdvice(c *digest.Call, size int64) string {
	if !c.Path.Caller().IsLibrary() {
		return cure("Pad headers and records so that each write starts at a multiple of %d bytes.", size)
	}
	d := r.dialectOf(c)
	start := d.either(code{
		c:       fmt.Sprintf("H5Pset_alignment(fapl, %d, %[1]d)", size),
		fortran: fmt.Sprintf("call h5pset_alignment_f(fapl, %d_hsize_t, %[1]d_hsize_t, status)", size),
		python:  fmt.Sprintf("h5py.File(name, mode, alignment_threshold=%d, alignment_interval=%[1]d)", size),
	}, code{
		c:      fmt.Sprintf("nc_set_alignment(%d, %[1]d) in C, before the file is created", size),
		python: fmt.Sprintf("netCDF4.set_alignment(%d, %[1]d) before the file is created", size),
	})
	if isPnetCDF(c.Path) {
		start = d.pick(code{
			c:       fmt.Sprintf("ncmpi__enddef(ncid, 0, %d, 0, %[1]d)", size),
			fortran: fmt.Sprintf("status = nf90mpi_enddef(ncid, v_align=%d_MPI_OFFSET_KIND)", size),
		})
	}
	return cure("Make each call's part a multiple of %d bytes, and let the data start on one: %s.", size, start)
}
