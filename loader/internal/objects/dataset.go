package objects

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"iotrace/aggregate/profile"
)

// filterNames follows The HDF Group's register of filters.
var filterNames = map[int]string{
	1: "deflate", 2: "shuffle", 3: "fletcher32", 4: "szip", 5: "nbit", 6: "scaleoffset", 307: "bzip2", 32000: "lzf",
	32001: "blosc", 32004: "lz4", 32008: "bitshuffle", 32013: "zfp", 32015: "zstd", 32026: "blosc2",
}

// Describe reads how the datasets with some paths are stored. It leaves out what is no dataset or cannot be read
// whole, and what lies behind a soft or external link.
func Describe(file io.ReaderAt, paths []string, deadline time.Time) (found []profile.Dataset) {
	// This is enough for the index of 100,000 chunks.
	const budget = 8 << 20
	if variables := classicVariables(file, budget); variables != nil {
		return slices.DeleteFunc(variables, func(d profile.Dataset) bool {
			return d.Layout == "" || !slices.Contains(paths, d.Object)
		})
	}
	h := OpenHDF5(file)
	if h == nil {
		return nil
	}
	h.budget, h.deadline = budget, deadline
	var indexes []func() tally
	groups := map[uint64]map[string]uint64{}
	for _, name := range paths {
		// netCDF renames a variable that has the name of a dimension and is not its coordinate.
		address, ok := h.find(path.Join(path.Dir(name), "_nc4_non_coord_"+path.Base(name)), groups)
		if !ok {
			address, ok = h.find(name, groups)
		}
		if !ok {
			continue
		}
		if dataset, index := h.dataset(address); index != nil && h.budget >= 0 {
			dataset.Object = name
			found, indexes = append(found, dataset), append(indexes, index)
		}
	}
	// The indexes come last, as a large one can use up the budget.
	for i, index := range indexes {
		if sum := index(); !sum.failed && h.budget >= 0 {
			found[i].StoredBytes, found[i].StoredChunks = sum.bytes, sum.chunks
		}
	}
	return found
}

// find follows a path from the root. groups keeps the links of those that have been read.
func (h *HDF5) find(name string, groups map[uint64]map[string]uint64) (address uint64, ok bool) {
	address = h.root
	for part := range strings.SplitSeq(strings.TrimPrefix(name, "/"), "/") {
		if groups[address] == nil {
			links := map[string]uint64{}
			h.links(address, func(name []byte, target uint64) { links[string(name)] = target })
			groups[address] = links
		}
		if address, ok = groups[address][part]; !ok || !h.isDefined(address) {
			return 0, false
		}
	}
	return address, true
}

// dataset reads an object's header. index adds up what is stored, and is nil if the header is no sound dataset's.
func (h *HDF5) dataset(address uint64) (d profile.Dataset, index func() tally) {
	const dataspace, datatype, fillValue, external, layout, pipeline = 1, 3, 5, 7, 8, 11
	bodies, isKnown := map[int]cursor{}, true
	h.messages(address, func(kind int, isShared bool, body cursor) {
		switch {
		case isShared && kind == datatype:
			body = h.committedType(body)
		case isShared && kind == fillValue:
			body = nil
		case isShared && (kind == dataspace || kind == pipeline) || kind == external:
			isKnown = false
		}
		bodies[kind] = body
	})
	if !isKnown || len(bodies[dataspace]) == 0 || len(bodies[datatype]) < 8 {
		return d, nil
	}
	d = profile.Dataset{Shape: h.shape(bodies[dataspace]), Filters: filters(bodies[pipeline])}
	d.StoredBytes, d.StoredChunks, d.Filled = -1, -1, isFilled(bodies[fillValue])

	const variableLength = 9
	c := bodies[datatype]
	class, size := c.count(4)&15, int64(c.count(4))
	if class != variableLength {
		d.ElementSize = size
	}
	index = h.layout(&d, bodies[layout])
	return d, index
}

// committedType follows a shared message to the datatype that is an object of its own.
func (h *HDF5) committedType(c cursor) (found cursor) {
	const datatype, committed = 3, 2
	if version, place := c.count(1), c.count(1); version == 2 || version == 3 && place == committed {
		h.messages(c.number(h.offsets), func(kind int, isShared bool, body cursor) {
			if kind == datatype && !isShared {
				found = body
			}
		})
	}
	return found
}

func (h *HDF5) shape(c cursor) []int64 {
	version, rank := c.count(1), c.count(1)
	if c.take(2); version == 1 {
		c.take(4)
	}
	return c.sizes(rank, h.lengths)
}

func (c *cursor) sizes(n, width int) (sizes []int64) {
	for range n {
		sizes = append(sizes, int64(min(c.number(width), math.MaxInt64)))
	}
	return sizes
}

func isFilled(c cursor) bool {
	const always, ifSet = 0, 2
	var when int
	var isSet bool
	switch c.count(1) {
	case 1, 2:
		c.take(1)
		when, isSet = c.count(1), c.count(1) != 0 && c.count(4) > 0
	case 3:
		flags := c.count(1)
		when, isSet = flags>>2&3, flags>>5&1 != 0
	default:
		return false
	}
	return when == always || when == ifSet && isSet
}

func filters(c cursor) (all []profile.Filter) {
	const deflate, firstUnreserved = 1, 256
	version, n := c.count(1), c.count(1)
	if version == 1 {
		c.take(6)
	}
	for ; n > 0 && len(c) > 0; n-- {
		id, nameSize := c.count(2), 0
		if version == 1 || id >= firstUnreserved {
			nameSize = c.count(2)
		}
		c.take(2)
		values := c.count(2)
		if c.take(nameSize); version == 1 {
			values += values & 1
		}
		settings := cursor(c.take(4 * values))
		filter := profile.Filter{Name: cmp.Or(filterNames[id], fmt.Sprint("filter ", id))}
		if id == deflate {
			filter.Level = int64(settings.count(4))
		}
		all = append(all, filter)
	}
	return all
}

// layout reads the versions that HDF5 has written since 1.6.3.
func (h *HDF5) layout(d *profile.Dataset, c cursor) (index func() tally) {
	const compact, contiguous, chunked, virtual = 0, 1, 2, 3
	version, class := c.count(1), c.count(1)
	if version < 3 || version > 5 {
		return nil
	}
	var sum tally
	switch class {
	case compact:
		d.Layout, sum.bytes = profile.LayoutCompact, int64(c.count(2))
	case contiguous:
		if d.Layout = profile.LayoutContiguous; h.isDefined(c.number(h.offsets)) {
			sum.bytes = c.sizes(1, h.lengths)[0]
		}
	case virtual:
		d.Layout, sum.failed = profile.LayoutVirtual, true
	case chunked:
		return h.chunkedLayout(d, version, c)
	default:
		return nil
	}
	return func() tally { return sum }
}

func (h *HDF5) chunkedLayout(d *profile.Dataset, version int, c cursor) func() tally {
	index := chunkIndex{HDF5: h, rank: len(d.Shape), isFiltered: len(d.Filters) > 0, chunkBytes: 1}
	var sizes []int64
	var root uint64
	if version == 3 {
		n := c.count(1)
		root = c.number(h.offsets)
		sizes = c.sizes(n, 4)
	} else {
		c.take(1)
		sizes = c.sizes(c.count(1), c.count(1))
	}
	// The last size is that of an element.
	if len(sizes) != index.rank+1 || slices.Contains(sizes, 0) {
		return nil
	}
	for _, size := range sizes {
		if size > 1<<48/index.chunkBytes {
			return nil
		}
		index.chunkBytes *= size
	}
	d.Layout, d.Chunk = profile.LayoutChunked, sizes[:index.rank]
	return func() tally {
		if version > 3 {
			index.newer(d, c)
		} else if h.isDefined(root) {
			index.oldTree(root, 256)
		}
		return index.tally
	}
}
