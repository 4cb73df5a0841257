package findings

import (
	"fmt"
	"math/big"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// defaultCache is the chunk cache of HDF5 before version 2. Advice asks for at most wholeCache to hold a whole
	// dataset, and for at most largestCache at all.
	defaultCache = mib
	wholeCache   = 256 * mib
	largestCache = 2048 * mib
)

// A stored is a dataset whose storage is known, with what the ranks did to it.
type stored struct {
	*profile.Dataset
	// opens and creations are those of one rank.
	opens, creations int64
	written          int64
	// isParallel is true if it went through MPI-IO, where HDF5 does without the chunk cache.
	isParallel bool
}

// storageOf returns nil unless the size of a call's dataset is known, and some of it is in the file.
func (r *run) storageOf(c *digest.Call) *stored {
	d := c.Dataset()
	if d == nil || d.Storage == nil || d.Storage.StoredBytes <= 0 || d.Storage.ElementSize == 0 {
		return nil
	}
	if r.stored[d] == nil {
		s := &stored{Dataset: d.Storage}
		for _, c := range d.Calls {
			switch p := c.Path; {
			case c.Outside:
			case strings.HasPrefix(p.Name, "H5Dopen") || strings.HasPrefix(p.Name, "H5Oopen"):
				s.opens += perRank(c.Calls-c.Errors, c)
			case strings.HasPrefix(p.Name, "H5Dcreate"):
				s.creations += perRank(c.Calls-c.Errors, c)
			case isSystemWrite(p):
				s.written += c.Bytes
			case p.Layer == profile.LayerMPIIO:
				s.isParallel = true
			}
		}
		r.stored[d] = s
	}
	return r.stored[d]
}

// chunksOf is storageOf for a dataset with chunks.
func (r *run) chunksOf(c *digest.Call) *stored {
	s := r.storageOf(c)
	if s == nil || s.StoredChunks <= 0 || len(s.Chunk) == 0 || len(s.Chunk) != len(s.Shape) ||
		slices.Contains(s.Chunk, 0) {
		return nil
	}
	return s
}

// size is that of a block of values. It stops growing long before it could overflow.
func (s *stored) size(shape []int64) int64 {
	size := float64(s.ElementSize)
	for _, length := range shape {
		size *= float64(length)
	}
	return int64(min(size, 1<<52))
}

// unpacked is the size of the stored chunks without their filters.
func (s *stored) unpacked() int64 { return s.size(append([]int64{s.StoredChunks}, s.Chunk...)) }

// unpack turns bytes of the file into bytes of chunks in memory.
func (s *stored) unpack(bytes int64) int64 { return scale(bytes, s.unpacked(), s.StoredBytes) }

// compressor returns the filter that compresses, if there is one.
func (s *stored) compressor() (filter profile.Filter, found bool) {
	for _, filter := range s.Filters {
		if filter.Name != "shuffle" && filter.Name != "fletcher32" {
			return filter, true
		}
	}
	return filter, false
}

// chunks is as in "chunks of 12x3x224x224 values (1.72 MiB)".
func (s *stored) chunks() string {
	kind := "chunks"
	if _, compressed := s.compressor(); compressed {
		kind = "compressed chunks"
	}
	return fmt.Sprintf("%s of %s values (%s)", kind, joined(s.Chunk, "x"), text.Bytes(s.size(s.Chunk)))
}

func (s *stored) selection(op string) []int64 {
	selection := s.WriteSelection
	if op == profile.OpRead {
		selection = s.ReadSelection
	}
	if len(selection) != len(s.Shape) || slices.Contains(selection, 0) {
		return nil
	}
	return selection
}

// touched is the least size of the chunks of some shape that hold a selection.
func (s *stored) touched(chunk, selection []int64) int64 {
	covered := make([]int64, len(chunk))
	for i, length := range chunk {
		covered[i] = ((selection[i]-1)/length + 1) * length
	}
	return s.size(covered)
}

// fitted makes a chunk of least to 4 MiB from a shape. It grows first where values are neighbours.
func (s *stored) fitted(shape []int64, least int64) []int64 {
	chunk := make([]int64, len(shape))
	for i := range chunk {
		chunk[i] = max(min(shape[i], s.Shape[i]), 1)
	}
	for s.size(chunk) > 4*mib && slices.Max(chunk) > 1 {
		i := slices.Index(chunk, slices.Max(chunk))
		chunk[i] -= chunk[i] / 2
	}
	for i := range slices.Backward(chunk) {
		for s.size(chunk) < least && chunk[i] < s.Shape[i] {
			chunk[i] = min(2*chunk[i], s.Shape[i])
		}
	}
	return chunk
}

func joined(shape []int64, separator string) string {
	lengths := make([]string, len(shape))
	for i, length := range shape {
		lengths[i] = strconv.FormatInt(length, 10)
	}
	return strings.Join(lengths, separator)
}

// A spelling holds one piece of code for each interface.
type spelling struct{ hdf5, h5py, netcdf, netcdf4Python string }

func (s spelling) at(c *digest.Call) string {
	switch {
	case isNetCDF(c) && isPython(c):
		return s.netcdf4Python
	case isNetCDF(c):
		return s.netcdf
	case isPython(c):
		return s.h5py
	}
	return s.hdf5
}

func isNetCDF(c *digest.Call) bool { return c.Path.Caller().Layer == profile.LayerNetCDF }

// cacheFor is the code for a cache that holds so many bytes of chunks.
func (s *stored) cacheFor(c *digest.Call, bytes int64) string {
	const defaultSlots, slotsPerChunk, mostSlots = 521, 16, 1 << 22
	size := int64(1) << bits.Len64(uint64(max(bytes, 2*defaultCache)-1)) / mib
	// Two chunks that fall into one slot evict each other. HDF5 recommends a prime number of slots.
	slots := min(max(slotsPerChunk*(bytes/s.size(s.Chunk)), defaultSlots), mostSlots)
	for !big.NewInt(slots).ProbablyPrime(0) {
		slots++
	}
	var h5pySlots, netcdfSlots string
	if slots > defaultSlots {
		h5pySlots, netcdfSlots = fmt.Sprint(", rdcc_nslots=", slots), fmt.Sprint(", nelems=", slots)
	}
	return spelling{
		fmt.Sprintf("H5Pset_chunk_cache(dapl, %d, %dUL << 20, 0.75)", slots, size),
		fmt.Sprintf("h5py.File(name, mode, rdcc_nbytes=%d*2**20%s)", size, h5pySlots),
		fmt.Sprintf("nc_set_var_chunk_cache(ncid, varid, %dUL << 20, %d, 0.75)", size, slots),
		fmt.Sprintf("variable.set_var_chunk_cache(size=%d*2**20%s)", size, netcdfSlots),
	}.at(c)
}

var plainName = regexp.MustCompile(`^[\w/.-]+$`)

// shellName keeps a name that a shell or a tool could misread out of a command.
func (s *stored) shellName() string {
	if plainName.MatchString(s.Object) {
		return s.Object
	}
	return "NAME"
}

// rechunk says how to get chunks of another shape: in the program if it makes the dataset, and otherwise by a tool.
func (s *stored) rechunk(c *digest.Call, chunk []int64) string {
	list := joined(chunk, ", ")
	switch {
	case s.creations > 0:
		tuple := list
		if len(chunk) == 1 {
			tuple += ","
		}
		return spelling{
			fmt.Sprintf("H5Pset_chunk(dcpl, %d, (hsize_t[]){%s})", len(chunk), list),
			"chunks=(" + tuple + ") in create_dataset",
			"nc_def_var_chunking(ncid, varid, NC_CHUNKED, (size_t[]){" + list + "})",
			"chunksizes=(" + tuple + ") in createVariable",
		}.at(c)
	case isNetCDF(c):
		return fmt.Sprintf("nccopy -c %s:%s old.nc new.nc", strings.TrimPrefix(s.shellName(), "/"), joined(chunk, ","))
	}
	return fmt.Sprintf("h5repack -l %s:CHUNK=%s old.h5 new.h5", s.shellName(), joined(chunk, "x"))
}
