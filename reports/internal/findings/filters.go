package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// Compression is meant to cost time. It is a fault from filterShare of the run and longFilterTime nanoseconds for
	// each rank, or from wastedFilterTime where it saves little or has a high level.
	filterShare      = 0.2
	longFilterTime   = 1e9
	wastedFilterTime = 250e6
	// Compression saves little if it leaves poorRatio of the bytes.
	poorRatio = 0.8
	// highLevel is above the 4 that h5py and netCDF4 choose.
	highLevel = 5
	// A library call takes up to callTime nanoseconds without a filter.
	callTime = 50e3
)

// filterTime is the library's own time in a call on a compressed dataset, if that is most of it. Through MPI-IO it
// cannot be told from waiting for other ranks.
func (r *run) filterTime(c *digest.Call) int64 {
	s := r.chunksOf(c)
	if s == nil || s.isParallel || !movesValues(c) {
		return 0
	}
	work := c.Time - r.within(c, isSystemCall).Time
	if _, compressed := s.compressor(); !compressed || 2*work < c.Time || work < 4*callTime*c.Calls {
		return 0
	}
	return work
}

// filtersOf names the filters that a call has run.
func filtersOf(c *digest.Call) (names []string) {
	if d := c.Dataset(); d != nil && d.Storage != nil && movesValues(c) {
		for _, filter := range d.Storage.Filters {
			names = append(names, filter.Name)
		}
	}
	return names
}

func compression(r *run) {
	for _, writes := range []bool{true, false} {
		e := r.weigh(func(c *digest.Call) bool {
			return r.filterTime(c) > 0 && (c.Path.Op != profile.OpRead) == writes
		}, r.filterTime)
		if !r.matters(e) || ratio(r.wallTime(e.stake), r.runTime) < filterShare {
			continue
		}
		m := e.focus(byStake)
		s := r.chunksOf(m.lead)
		filter, _ := s.compressor()
		isPoor, isHigh := ratio(s.StoredBytes, s.unpacked()) >= poorRatio, writes && filter.Level >= highLevel
		if each := perRank(e.stake, m.lead); each < wastedFilterTime || each < longFilterTime && !isPoor && !isHigh {
			continue
		}
		name := filter.Name
		if filter.Level > 0 {
			name += fmt.Sprint(" at level ", filter.Level)
		}
		r.explain(e, Finding{
			ID: "compression-time", Title: "Time goes to compression, not to the disk",
			Text: fmt.Sprintf("%s spent %s in the library, and %s in system calls. The dataset uses %s, "+
				"which turns %s into %s.", m.called(), text.Duration(m.stake), text.Duration(m.Time-m.stake), name,
				text.Bytes(s.unpacked()), text.Bytes(s.StoredBytes)),
			Advice: s.filterCure(m.lead, isPoor, isHigh),
		})
	}
}

func (s *stored) filterCure(c *digest.Call, isPoor, isHigh bool) string {
	none := spelling{
		"leave out H5Pset_deflate or H5Pset_filter", "compression=None in create_dataset",
		"leave out nc_def_var_deflate or nc_def_var_filter", "zlib=False in createVariable",
	}.at(c)
	switch {
	case s.creations > 0:
	case isNetCDF(c):
		none = "nccopy -F none old.nc new.nc"
	default:
		none = "h5repack -f " + s.shellName() + ":NONE old.h5 new.h5"
	}
	switch {
	case isPoor:
		return "These values hardly compress, so store them as they are: " + none + "."
	case isHigh && s.creations > 0:
		return "Level 1 is much faster, and usually saves nearly as much: " + spelling{
			"H5Pset_deflate(dcpl, 1)", "compression_opts=1 in create_dataset",
			"nc_def_var_deflate(ncid, varid, 1, 1, 1)", "complevel=1 in createVariable",
		}.at(c) + "."
	}
	return "If there is room, store the values as they are: " + none + ". Otherwise use a faster filter, such as " +
		"zstd or lz4, which every reader must then have."
}
