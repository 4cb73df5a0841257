package digest

import (
	"slices"

	"iotrace/aggregate/profile"
)

// The indexes of ioLayers.
const (
	netCDF = iota
	hdf5
	mpiIO
	stdio
	posix
)

var ioLayers = [...]string{profile.LayerNetCDF, profile.LayerHDF5, profile.LayerMPIIO, profile.LayerStdio, profile.LayerPOSIX}

// A File is all the I/O on one name.
type File struct {
	profile.File
	Usage
	id int32
	// parallel is true if it was used through MPI-IO.
	parallel bool
}

// A Dataset is all the I/O on one HDF5 dataset or netCDF variable. Its Traffic
// leaves out attributes, and what opening and creating it moved.
type Dataset struct {
	File, Name string
	Usage
}

// Usage is the I/O on a file or dataset, with nothing counted twice.
type Usage struct {
	// Traffic is that of the layer that moved most bytes.
	Traffic
	// Time is spent in the outermost calls on it, opens and closes included.
	// Spread.Sum is the same, and Spread.Max is the time to use for a bandwidth.
	Time   int64
	Spread Spread
	// Calls has the longest time first.
	Calls     []*Call
	Estimated bool

	rankTime ioTime
	rankSeen bool
}

// Traffic counts transfers and their bytes. The bytes leave out UnknownSizes transfers.
type Traffic struct {
	Reads, Writes, Read, Written, UnknownSizes int64
}

// Layer is the traffic as one layer saw it.
func (u *Usage) Layer(layer string) Traffic {
	var traffic Traffic
	for _, call := range u.Calls {
		if call.Path.Layer == layer {
			traffic.addCalls(call.Path, call.Calls, call.Bytes, call.UnknownSizes)
		}
	}
	return traffic
}

func (t *Traffic) addCalls(path *Path, calls, bytes, unknownSizes int64) {
	switch {
	case path.inLayer:
	case path.Op == profile.OpRead:
		t.add(Traffic{Reads: calls, Read: bytes, UnknownSizes: unknownSizes})
	case path.Op == profile.OpWrite:
		t.add(Traffic{Writes: calls, Written: bytes, UnknownSizes: unknownSizes})
	}
}

func (t *Traffic) add(other Traffic) {
	t.Reads += other.Reads
	t.Writes += other.Writes
	t.Read += other.Read
	t.Written += other.Written
	t.UnknownSizes += other.UnknownSizes
}

// layered is traffic by index of ioLayers.
type layered [len(ioLayers)]Traffic

// once picks one layer's view of the same bytes. Subtracting nested calls would
// not do: another thread or rank may move the bytes of an MPI-IO call. HDF5 and
// netCDF rows mix both directions, so they count only if nothing below was seen.
func (l *layered) once() Traffic {
	libraries := l[mpiIO]
	libraries.add(l[stdio])
	if libraries == (Traffic{}) && l[posix] == (Traffic{}) {
		return larger(l[hdf5], l[netCDF])
	}
	return larger(l[posix], libraries)
}

func larger(lower, upper Traffic) Traffic {
	if lower == (Traffic{}) || upper.Read+upper.Written > lower.Read+lower.Written {
		return upper
	}
	return lower
}

// ioTime is one rank's time on a file, by index of ioLayers and last for the
// outermost calls. The latter lacks what was done inside a call on another file.
type ioTime [len(ioLayers) + 1]int64

func (t *ioTime) add(path *Path, time int64) {
	if !path.inLayer {
		t[path.layer] += time
	}
	if !path.inIO {
		t[len(ioLayers)] += time
	}
}

func (u *Usage) endRank(rank *Rank) {
	u.Spread.Add(rank, slices.Max(u.rankTime[:]))
	u.rankTime, u.rankSeen = ioTime{}, false
}

// finish adds up the traffic of the calls that count.
func (u *Usage) finish(counts func(*Path) bool) {
	var layers layered
	for _, call := range u.Calls {
		if call.Path.IsIO() && counts(call.Path) {
			layers[call.Path.layer].addCalls(call.Path, call.Calls, call.Bytes, call.UnknownSizes)
		}
		u.Estimated = u.Estimated || call.Estimated
	}
	u.Traffic, u.Time = layers.once(), u.Spread.Sum
}

// ReadKnown is false where Read must not be shown as 0.
func (t Traffic) ReadKnown() bool { return t.Read > 0 || t.Reads == 0 || t.UnknownSizes == 0 }

// WrittenKnown is false where Written must not be shown as 0.
func (t Traffic) WrittenKnown() bool { return t.Written > 0 || t.Writes == 0 || t.UnknownSizes == 0 }
