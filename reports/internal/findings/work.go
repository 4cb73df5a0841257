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

// filtered returns the dataset whose chunks a call moved, or nil. Closing or flushing a file stores the chunks that
// were cached, and then it is the compressed dataset of which most was written.
func (r *run) filtered(c *digest.Call) (s *stored) {
	if movesValues(c) {
		return r.chunksOf(c)
	}
	file := r.files[c.File]
	if file == nil || c.Object != "" || !c.Path.OutermostIO() || !c.Path.IsLibrary() ||
		c.Path.Op != profile.OpClose && c.Path.Op != profile.OpSync {
		return nil
	}
	var most int64
	for _, inner := range file.Calls {
		if flushed := r.chunksOf(inner); flushed != nil && len(flushed.Filters) > 0 && inner.Path.Caller() == c.Path &&
			isSystemWrite(inner.Path) && flushed.unpack(inner.Bytes) > most {
			s, most = flushed, flushed.unpack(inner.Bytes)
		}
	}
	return s
}

// filterTime is that of a call on a compressed dataset, if it is most of the call. Where it was not measured, all the
// library's own time stands for it, but through MPI-IO that cannot be told from waiting for other ranks.
func (r *run) filterTime(c *digest.Call) int64 {
	s := r.filtered(c)
	if s == nil || s.isParallel && !r.MeasuresLibraryWork {
		return 0
	}
	parts := r.breakdown(c)
	work := parts.Filters
	if !r.MeasuresLibraryWork && parts.Other >= 4*callTime*c.Calls {
		work = parts.Other
	}
	if _, compressed := s.compressor(); !compressed || 2*work < r.busy(c)-parts.Ranks {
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
		s := r.filtered(m.lead)
		filter, _ := s.compressor()
		isPoor, isHigh := ratio(s.StoredBytes, s.unpacked()) >= poorRatio, writes && filter.Level >= highLevel
		if each := perRank(e.stake, m.lead); each < wastedFilterTime || each < longFilterTime && !isPoor && !isHigh {
			continue
		}
		name := filter.Name
		if filter.Level > 0 {
			name += fmt.Sprint(" at level ", filter.Level)
		}
		var late string
		if op := m.lead.Path.Op; op == profile.OpClose || op == profile.OpSync {
			late = " Earlier writes had left the chunks in the cache, so they were compressed only here."
		}
		r.explain(e, Finding{
			ID: "compression-time", Title: "Time goes to compression, not to the disk",
			Text: fmt.Sprintf("%s spent %s in the library, and %s in system calls. The dataset %s uses %s, "+
				"which turns %s into %s.", m.called(), text.Duration(m.stake),
				text.Duration(r.breakdown(m.calls...).Kernel), s.Object, name,
				text.Bytes(s.unpacked()), text.Bytes(s.StoredBytes)) + late,
			Advice: s.filterCure(r.dialectOf(m.lead), isPoor, isHigh),
		})
	}
}

func (s *stored) filterCure(d dialect, isPoor, isHigh bool) string {
	none := d.either(code{
		c: "leave out H5Pset_deflate or H5Pset_filter", fortran: "leave out h5pset_deflate_f or h5pset_filter_f",
		python: "compression=None in create_dataset", pytables: "complevel=0 in Filters or to_hdf",
	}, code{
		c:       "leave out nc_def_var_deflate or nc_def_var_filter",
		fortran: "leave out deflate_level or nf90_def_var_deflate",
		python:  "zlib=False in createVariable",
		xarray:  `"zlib": False in the variable's encoding`,
	})
	switch {
	case s.creations > 0:
	case d.isNetCDF:
		none = cure("nccopy -F none old.nc new.nc")
	case s.plugin != "":
		none = s.writeAnew("no filter")
	default:
		none = cure("h5repack -f %s:NONE old.h5 new.h5", s.shellName())
	}
	switch {
	case isPoor:
		return "These values hardly compress, so store them as they are: " + none + "."
	case isHigh && s.creations > 0:
		return "Level 1 is much faster, and usually saves nearly as much. Replace the level: " + d.either(code{
			c: "H5Pset_deflate(dcpl, 1)", fortran: "call h5pset_deflate_f(dcpl, 1, status)",
			python: "compression_opts=1 in create_dataset", pytables: "complevel=1 in Filters or to_hdf",
		}, code{
			c:       "nc_def_var_deflate(ncid, varid, 1, 1, 1)",
			fortran: "status = nf90_def_var_deflate(ncid, varid, 1, 1, 1)",
			python:  "complevel=1 in createVariable",
			xarray:  `"complevel": 1 in the variable's encoding`,
		}) + "."
	}
	advice := "If there is room, store the values as they are: " + none + "."
	if filter, _ := s.compressor(); filter.Name == "deflate" && s.creations > 0 && !d.usesOnlyPyTables() {
		advice += d.either(code{python: ` Or use a faster filter, which every reader must have: compression="lzf".`},
			code{})
	}
	return advice
}

// conversion finds types between which HDF5 has only its general way, which goes bit by bit or member by member.
func conversion(r *run) {
	// Its compiled conversions take under quickConversion nanoseconds for each byte, and a loop would be no quicker.
	const quickConversion = 2
	work := func(c *digest.Call) int64 { return r.breakdown(c).Conversion }
	e := r.weigh(func(c *digest.Call) bool {
		return isLibraryTransfer(c, c.Path.Op) && 2*work(c) >= c.Time && work(c) >= quickConversion*c.Selected
	}, work)
	if !r.takesLong(e) {
		return
	}
	m := e.focus(byStake)
	d, python := r.dialectOf(m.lead), cure("array = dataset[index].astype(dtype)")
	if m.lead.Path.Op == profile.OpWrite {
		python = cure("dataset[index] = array.astype(dataset.dtype)")
	}
	advice := cure("Move the values in the type that they have in the file, and convert them yourself") + d.either(code{
		c:       ": pass H5Dget_type(dataset) as the type in memory",
		fortran: ": pass the result of h5dget_type_f as the type in memory", python: ": " + python,
	}, code{}) + ". HDF5 clips the values that a type cannot hold, so do that too if there are any. " +
		"Rounding can differ."
	if dataset := m.lead.Dataset(); dataset != nil && dataset.Storage != nil && dataset.Storage.ElementSize == 0 {
		advice = "HDF5 stores each value of variable length by itself. " + cure("Give the values a fixed length") +
			d.either(code{python: `: array.astype("S") for strings`}, code{}) + "."
	}
	r.explain(e, Finding{
		ID: "conversion-time", Title: "Time goes to converting the values, not to the disk", Advice: advice,
		Text: fmt.Sprintf("%s spent %s converting between the types in the file and in memory, and %s in system calls.",
			m.called(), text.Duration(m.stake), text.Duration(r.breakdown(m.calls...).Kernel)),
	})
}

var unformatted = cure("open the unit with form='unformatted', access='stream'")

// formatting finds numbers that are written or read as text.
func formatting(r *run) {
	e := r.gather(func(c *digest.Call) bool { return c.Path.OutermostIO() && 2*c.FormattingTime >= max(c.Time, 1) })
	if !r.takesLong(e) {
		return
	}
	m := e.focus(byStake)
	title, binary := "Time goes to formatting text", code{
		c: "fwrite(values, sizeof *values, count, stream)", cpp: "stream.write((char *)values, count * sizeof *values)",
	}
	fewer := " " + cure("If the text is a log, write fewer lines.")
	if m.lead.Path.Op == profile.OpRead {
		fewer = ""
		title, binary = "Time goes to parsing text", code{
			c:   "fread(values, sizeof *values, count, stream)",
			cpp: "stream.read((char *)values, count * sizeof *values)",
		}
	}
	binary.fortran = unformatted + ", and " + m.lead.Path.Op + " (unit) values"
	// One statement is calls of several functions, so the figures are of them all.
	files := map[string]bool{}
	for _, c := range e.calls {
		files[c.File] = true
	}
	parts := r.breakdown(r.gather(func(c *digest.Call) bool {
		return files[c.File] && c.Path.OutermostIO() && c.FormattingTime > 0
	}).calls...)
	e.main = nil
	r.explain(e, Finding{
		ID: "formatted-io", Title: title + ", not to the disk",
		Text: fmt.Sprintf("Calls such as %s spent %s converting between numbers and text, and %s in system calls.",
			m.lead.Path.Family, text.Duration(parts.Formatting), text.Duration(parts.Kernel)) + e.extent(),
		Advice: "Keep numbers in binary, and move whole arrays: " + r.dialectOf(m.lead).pick(binary) +
			". HDF5 and netCDF store binary portably." + fewer,
	})
}
