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
	defaultSlots = 521
	largestChunk = 4 * mib
)

// A stored is a dataset whose storage is known, with what the ranks did to it.
type stored struct {
	*profile.Dataset
	// opens and creations are those of one rank.
	opens, creations int64
	// read and written are the bytes of its system calls, and given those that the program's writes selected.
	read, written, given int64
	// isParallel is true if it went through MPI-IO.
	isParallel bool
	// plugin names a filter in its file that HDF5's tools may lack. h5repack then leaves those datasets out.
	plugin string
}

// storageOf returns nil unless the size of a call's dataset is known, and some of it is in the file.
func (r *run) storageOf(c *digest.Call) *stored {
	d := c.Dataset()
	if d == nil || d.Storage == nil || d.Storage.StoredBytes <= 0 || d.Storage.ElementSize == 0 {
		return nil
	}
	if r.stored[d] == nil {
		s := &stored{Dataset: d.Storage, plugin: r.plugins()[d.File]}
		for _, c := range d.Calls {
			switch p := c.Path; {
			case c.Outside:
			case strings.HasPrefix(p.Name, "H5Dopen") || strings.HasPrefix(p.Name, "H5Oopen"):
				s.opens += perRank(c.Calls-c.Errors, c)
			case strings.HasPrefix(p.Name, "H5Dcreate"):
				s.creations += perRank(c.Calls-c.Errors, c)
			case isLibraryTransfer(c, profile.OpWrite):
				s.given += c.Selected
			case isSystemRead(p):
				s.read += c.Bytes
			case isSystemWrite(p):
				s.written += c.Bytes
			case p.Layer == profile.LayerMPIIO:
				s.isParallel = true
			}
		}
		r.stored[d] = s
	}
	// Only the last of the datasets with this name is known, and the others were larger.
	if s := r.stored[d]; s.creations > 1 && s.given/s.creations > 2*s.size(s.Shape) {
		return nil
	}
	return r.stored[d]
}

// pluginsOf names, for each file that has one, a filter that is no part of HDF5.
func pluginsOf(d *digest.Digest) map[string]string {
	builtIn := []string{"deflate", "shuffle", "fletcher32", "szip", "nbit", "scaleoffset"}
	plugins := map[string]string{}
	for _, dataset := range d.Datasets {
		if dataset.Storage == nil {
			continue
		}
		for _, filter := range dataset.Storage.Filters {
			if !slices.Contains(builtIn, filter.Name) {
				plugins[dataset.File] = filter.Name
			}
		}
	}
	return plugins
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
func (s *stored) unpack(bytes int64) int64 {
	if len(s.Filters) == 0 || s.StoredChunks <= 0 {
		return bytes
	}
	return scale(bytes, s.unpacked(), s.StoredBytes)
}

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
	kind, size := "chunks", text.Bytes(s.size(s.Chunk))
	if _, compressed := s.compressor(); compressed {
		kind, size = "compressed chunks", size+" before compression"
	}
	return fmt.Sprintf("%s of %s (%s)", kind, values(s.Chunk), size)
}

// values is as in "12x3 values".
func values(shape []int64) string {
	if len(shape) == 1 && shape[0] == 1 {
		return "1 value"
	}
	return joined(shape, "x") + " values"
}

func (s *stored) typical(op string) *profile.Selection {
	if op == profile.OpRead {
		return s.TypicalRead
	}
	return s.TypicalWrite
}

// selection is the shape of the box around what a typical call selects, or nil if that is unknown.
func (s *stored) selection(op string) []int64 {
	box := s.WriteSelection
	if op == profile.OpRead {
		box = s.ReadSelection
	}
	if t := s.typical(op); t != nil && len(t.Count) == len(t.Block) && len(t.Count) == len(t.Stride) {
		box = make([]int64, len(t.Count))
		for i := range box {
			box[i] = (t.Count[i]-1)*t.Stride[i] + t.Block[i]
		}
	}
	if len(box) == 0 || len(box) != len(s.Shape) || slices.Min(box) <= 0 {
		return nil
	}
	return box
}

// touched is the least size of the chunks of some shape that hold a selection.
func (s *stored) touched(chunk, selection []int64) int64 {
	covered := make([]int64, len(chunk))
	for i, length := range chunk {
		covered[i] = ((selection[i]-1)/length + 1) * length
	}
	return s.size(covered)
}

// fitted makes a chunk of least to most bytes from a shape.
func (s *stored) fitted(shape []int64, least, most int64) []int64 {
	chunk := make([]int64, len(shape))
	for i := range chunk {
		chunk[i] = max(min(shape[i], s.Shape[i]), 1)
	}
	for s.size(chunk) > most && slices.Max(chunk) > 1 {
		i := slices.Index(chunk, slices.Max(chunk))
		chunk[i] -= chunk[i] / 2
	}
	return s.grown(chunk, s.Shape, least)
}

// grown makes a chunk so large, if it can within some bounds. It grows first where values are neighbours.
func (s *stored) grown(chunk, bounds []int64, size int64) []int64 {
	chunk = slices.Clone(chunk)
	for i := range slices.Backward(chunk) {
		for s.size(chunk) < size && chunk[i] < bounds[i] {
			chunk[i] = min(2*chunk[i], bounds[i])
		}
	}
	return chunk
}

// hasGaps is true if the typical call skips values within the box around its selection.
func (s *stored) hasGaps(op string) bool {
	t, box := s.typical(op), s.selection(op)
	return t != nil && box != nil && t.Elements*s.ElementSize < s.size(box)
}

// suited is a chunk for the typical call, whose selection must be known.
func (s *stored) suited(op string) []int64 {
	// From a chunk that exceeds its cache, HDF5 would move each run of values by itself.
	if s.hasGaps(op) {
		return s.fitted(s.selection(op), selectedChunk, defaultCache)
	}
	return s.fitted(s.selection(op), selectedChunk, largestChunk)
}

// enlarged is a larger chunk that still fits the default cache. It goes no further past the typical call than it must.
func (s *stored) enlarged(op string) []int64 {
	if selection := s.selection(op); selection != nil {
		return s.fitted(s.grown(s.Chunk, selection, defaultCache/4), selectedChunk, largestChunk)
	}
	return s.fitted(s.Chunk, defaultCache/4, largestChunk)
}

func joined(shape []int64, separator string) string {
	lengths := make([]string, len(shape))
	for i, length := range shape {
		lengths[i] = strconv.FormatInt(length, 10)
	}
	return strings.Join(lengths, separator)
}

// slotsFor is the size of a hash table for a cache of so many bytes. Two chunks that fall into one slot evict each
// other, and HDF5 recommends a prime.
func (s *stored) slotsFor(bytes int64) int64 {
	const slotsPerChunk, mostSlots = 16, 1 << 22
	slots := min(max(slotsPerChunk*(bytes/s.size(s.Chunk)), defaultSlots), mostSlots)
	for !big.NewInt(slots).ProbablyPrime(0) {
		slots++
	}
	return slots
}

// caches is true if the dataset's cache is known to hold so many bytes of chunks already.
func (s *stored) caches(bytes int64) bool {
	return s.Cache != nil && s.Cache.Bytes >= bytes && s.Cache.Slots >= s.slotsFor(bytes)
}

// cacheFor is the code for a cache that holds so many bytes of chunks, and is no smaller than the present one.
func (s *stored) cacheFor(d dialect, bytes int64) string {
	slots := s.slotsFor(bytes)
	if s.Cache != nil {
		bytes, slots = max(bytes, s.Cache.Bytes), max(slots, s.Cache.Slots)
	}
	return d.cache(max(bytes, 2*defaultCache), slots)
}

// mebibytes rounds up to a power of two.
func mebibytes(bytes int64) int64 { return int64(1) << bits.Len64(uint64(max(bytes, mib)-1)) / mib }

func (d dialect) cache(bytes, slots int64) string {
	size := mebibytes(bytes)
	var h5pySlots, netcdfSlots, pytablesSlots string
	if slots > defaultSlots {
		h5pySlots, netcdfSlots = fmt.Sprint(", rdcc_nslots=", slots), fmt.Sprint(", nelems=", slots)
		pytablesSlots = fmt.Sprint(", chunk_cache_nelmts=", slots)
	}
	return d.either(code{
		c: fmt.Sprintf("H5Pset_chunk_cache(dapl, %d, %dUL << 20, 0.75)", slots, size),
		fortran: fmt.Sprintf("call h5pset_chunk_cache_f(dapl, %d_size_t, %d * 2_size_t**20, 0.75, status)", slots,
			size),
		python:   fmt.Sprintf("h5py.File(name, mode, rdcc_nbytes=%d*2**20%s)", size, h5pySlots),
		pytables: fmt.Sprintf("chunk_cache_size=%d*2**20%s in open_file or HDFStore", size, pytablesSlots),
	}, code{
		c: fmt.Sprintf("nc_set_var_chunk_cache(ncid, varid, %dUL << 20, %d, 0.75)", size, slots),
		// This one takes mebibytes and a percentage.
		fortran: fmt.Sprintf("status = nf_set_var_chunk_cache(ncid, varid, %d, %d, 75), which is an external "+
			"integer function",
			size, slots),
		python: fmt.Sprintf("variable.set_var_chunk_cache(size=%d*2**20%s)", size, netcdfSlots),
		xarray: fmt.Sprintf("netCDF4.set_chunk_cache(size=%d*2**20%s) before the file is opened", size, netcdfSlots),
	})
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
func (s *stored) rechunk(d dialect, chunk []int64) string {
	if s.creations > 0 {
		return d.chunks(chunk)
	}
	return s.rechunkAfterwards(d, chunk)
}

func (s *stored) rechunkAfterwards(d dialect, chunk []int64) string {
	switch {
	case d.isNetCDF:
		return cure("nccopy -c %s:%s -u old.nc new.nc", strings.TrimPrefix(s.shellName(), "/"), joined(chunk, ",")) +
			" (-u fixes the length of an unlimited dimension, without which this takes far longer)"
	case s.plugin != "":
		return s.writeAnew(d.chunks(chunk))
	}
	return cure("h5repack -l %s:CHUNK=%s old.h5 new.h5", s.shellName(), joined(chunk, "x"))
}

// writeAnew takes the place of h5repack for a file with a plugin's filter.
func (s *stored) writeAnew(setting string) string {
	return fmt.Sprintf("write it anew, as h5repack would drop the datasets that use %s, with %s", s.plugin, setting)
}

func (d dialect) chunks(chunk []int64) string {
	if d.language == inFortran {
		chunk = slices.Clone(chunk)
		slices.Reverse(chunk)
	}
	rank, list := len(chunk), joined(chunk, ", ")
	tuple := "(" + list + ")"
	if rank == 1 {
		tuple = "(" + list + ",)"
	}
	return d.either(code{
		c:        fmt.Sprintf("hsize_t chunk[] = {%s}; H5Pset_chunk(dcpl, %d, chunk)", list, rank),
		fortran:  fmt.Sprintf("call h5pset_chunk_f(dcpl, %d, int([%s], hsize_t), status)", rank, list),
		python:   "chunks=" + tuple + " in create_dataset",
		pytables: "chunkshape=" + tuple + " where the array is created",
	}, code{
		c:       "size_t chunk[] = {" + list + "}; nc_def_var_chunking(ncid, varid, NC_CHUNKED, chunk)",
		fortran: "status = nf90_def_var_chunking(ncid, varid, NF90_CHUNKED, [" + list + "])",
		python:  "chunksizes=" + tuple + " in createVariable",
		xarray:  `"chunksizes": ` + tuple + " in the variable's encoding",
	})
}
