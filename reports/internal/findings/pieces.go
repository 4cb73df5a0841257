package findings

import (
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

// smallAdvice depends on who cut the data into small pieces: the program, or a library.
func (r *run) smallAdvice(m *evidence) string {
	lead, caller := m.lead, m.lead.Path.Caller()
	own := r.around(lead, func(c *digest.Call) bool { return isOwnTransfer(c.Path) })
	switch {
	case isPlain(caller):
		return r.bufferAdvice(lead)
	case own != nil && meanSize(&own.Counters) >= smallSize && lead.Calls >= splitFactor*own.Calls:
		return r.piecesAdvice(lead, own)
	case caller.Layer == profile.LayerMPIIO:
		return r.independentAdvice(lead)
	case isPnetCDF(caller):
		names := []any{"ncmpi_iput_vara", "ncmpi_iget_vara", "ncmpi_wait_all"}
		if r.dialectOf(lead).language == inFortran {
			names = []any{"nf90mpi_iput_var", "nf90mpi_iget_var", "nf90mpi_wait_all"}
		}
		return cure("Post the pieces with %s or %s, and finish them with one %s. Each piece needs a buffer of its "+
			"own, which must stay untouched until then.", names...)
	case lead.Object != "" && perRank(lead.Calls, lead) < splitFactor:
		return "Each dataset is moved in one small piece. " + fewerDatasets
	}
	d := r.dialectOf(lead)
	advice := cure("Collect the values in an array, and pass 1 MiB or more at once.")
	if r.mayBeBroadcast(lead) {
		advice += d.either(code{
			python: " Only if the line gives the whole dataset one value, which h5py writes row by row, use " +
				"dataset[...] = numpy.full(dataset.shape, value).",
		}, code{})
	}
	if d.isNetCDF && d.language == inPython {
		advice += " netCDF4 splits an array that goes to a list of indexes, and can do so for a slice with a step. " +
			"A slice without a step stays whole."
	}
	if lead.Path.Op == profile.OpRead {
		advice = cure("Read 1 MiB or more at once, and pick the values in memory") + r.pickInMemory(lead) + "."
		if d.isNetCDF && d.language == inPython {
			advice += " netCDF4 makes a call for each entry of a list of indexes. NumPy would pair up two lists, so " +
				cure("index = numpy.ix_(rows, columns)") + " stands for those."
		}
	}
	if s := r.chunksOf(lead); s != nil && s.size(s.Chunk) >= smallSize {
		advice = "Each call takes a small part of the " + s.chunks() + ". " + advice
	}
	if lead.Spread.Ranks > 1 && r.within(lead, isIndependentMPIIO).Calls > 0 {
		advice += " If all ranks take part, transfer collectively: " + d.collective() + "."
	}
	return advice
}

// mayBeBroadcast is true for one write of each row of a dataset that does not grow.
func (r *run) mayBeBroadcast(c *digest.Call) bool {
	s, grows := r.storageOf(c), func(c *digest.Call) bool { return c.Path.Family == "H5Dset_extent" }
	return s != nil && len(s.Shape) > 1 && c.Path.Family == "H5Dwrite" &&
		s.size(s.Shape[:len(s.Shape)-1]) == c.Calls*s.ElementSize && !slices.ContainsFunc(c.Dataset().Calls, grows)
}

// bufferAdvice is for a program that uses no I/O library.
func (r *run) bufferAdvice(c *digest.Call) string {
	d := r.dialectOf(c)
	collect := cure("collect neighbouring records, and move 1 MiB or more in each call")
	usesNoStream := strings.HasPrefix(c.Path.Name, "p") || d.language == inC && r.Traced(profile.LayerStdio)
	if isSystemCall(c.Path.Caller()) && usesNoStream {
		return "Each call has a fixed cost, so " + collect + "."
	}
	buffer := d.pick(code{
		c:       "for a C stream, setvbuf(stream, malloc(1 << 20), _IOFBF, 1 << 20)",
		cpp:     "for a file stream, call stream.rdbuf()->pubsetbuf(new char[1 << 20], 1 << 20) before you open it",
		fortran: unformatted,
		python:  "open(name, mode, buffering=1 << 20)",
	})
	if c.Path.Op == profile.OpWrite && meanSize(&c.Counters) < streamBuffer*9/10 {
		return "Each record is written by itself. " + d.pick(noFlushing) +
			" If there is none, " + collect + ": " + buffer + ". " + keepNeededFlushes
	}
	return "Each call has a fixed cost, so " + collect + ": " + buffer + "."
}

// piecesAdvice is for the pieces into which a library breaks up the program's own large calls.
func (r *run) piecesAdvice(pieces, own *digest.Call) string {
	s, d := r.chunksOf(own), r.dialectOf(own)
	switch {
	case own.Path.Layer == profile.LayerMPIIO:
		return "The view cuts each call into short runs. " + closerPieces
	case r.isClassic(own):
		return r.classicPiecesAdvice(pieces, own)
	case r.storageOf(own) == nil:
		return "HDF5 moves each run of neighbouring values by itself unless it can cache the chunk. For chunks that " +
			"exceed the cache, enlarge it: " + r.cacheAdvice(own, min(meanSize(&own.Counters), 64*mib)) +
			". The dataset may also have no chunks. " + r.rowsAdvice(own)
	case s == nil:
		return "The dataset has no chunks, and the selection cuts it into short runs. " + r.rowsAdvice(own)
	case len(s.Filters) > 0 && s.size(s.Chunk) >= defaultCache/4:
		return "Each piece is one of the " + s.chunks() + ", which shrink this far. They need no change."
	case len(s.Filters) > 0 || s.size(s.Chunk) < selectedChunk:
		return "Each piece is one of the " + s.chunks() + ". Make them larger: " +
			s.rechunk(d, s.enlarged(own.Path.Op)) + "."
	case s.liesAcross(own.Path.Op) && own.SelectedKnown() && own.Selected < s.unpacked()/shapeFactor:
		// A cache would fetch whole chunks, of which the program wants little.
		return "The selection cuts the " + s.chunks() + " into short runs. " + r.reshape(own)
	case !r.canCache(own):
		return r.cacheCure(own, 0) + " Or transfer collectively: " + d.collective() + "."
	}
	return "The " + s.chunks() + " do not fit the chunk cache, so HDF5 moves each run of neighbouring values by " +
		"itself. " + r.cacheCure(own, s.size(s.Chunk))
}

// rowsAdvice is for calls that cut across the rows of a dataset without chunks.
func (r *run) rowsAdvice(c *digest.Call) string {
	advice := cure("Read whole rows at once, and pick from them in memory.")
	if c.Path.Op == profile.OpWrite {
		advice = cure("Collect whole rows, and write those.") + " " +
			cure("Or order the dimensions so that each call's values are neighbours.")
	}
	if s := r.storageOf(c); s != nil && s.selection(c.Path.Op) != nil && !s.hasGaps(c.Path.Op) && !r.isClassic(c) {
		advice += " Or give the dataset chunks in the shape of what one call selects: " +
			s.rechunk(r.dialectOf(c), s.suited(c.Path.Op)) + "."
	}
	return advice
}
