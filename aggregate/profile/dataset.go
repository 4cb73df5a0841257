package profile

// A Dataset says how an HDF5 dataset or netCDF variable was stored when the run ended.
type Dataset struct {
	File, Object string
	// Shape is in C order, and empty for a scalar.
	Shape []int64
	// ElementSize is 0 for values of variable length.
	ElementSize int64
	Layout      string
	// Chunk has the rank of Shape if the layout is LayoutChunked, and is empty otherwise.
	Chunk []int64
	// Filters are in the order in which a write applies them.
	Filters []Filter
	// StoredBytes is what the values take in the file, in StoredChunks chunks. Both are -1 where unknown.
	StoredBytes, StoredChunks int64
	// Filled is true if HDF5 writes fill values when it allocates the space.
	Filled bool
	// ReadSelection and WriteSelection count, in each dimension, the elements that the typical read and write
	// selected. They are empty if that is unknown, or if the selection is not regular.
	ReadSelection, WriteSelection []int64
	// TypicalRead and TypicalWrite are of the kind of selection that took most time. They are nil where unknown.
	TypicalRead, TypicalWrite *Selection
	// Cache is the chunk cache with which the dataset was last opened. It is nil if unknown, or if there are no chunks.
	Cache *ChunkCache
}

// A ChunkCache holds up to Bytes of a dataset's chunks, in a hash table of Slots entries.
type ChunkCache struct{ Bytes, Slots int64 }

// A Selection is the part of a dataset that one call read or wrote.
type Selection struct {
	Kind string
	// These have the dataset's rank. A regular selection is Count blocks of Block elements in each dimension, whose
	// starts lie Stride apart, and a single box has a Count of 1. For the other kinds they give the box that holds
	// the selection, or are empty.
	Start, Stride, Count, Block []int64
	// Pieces counts the blocks or points, and is 0 if they were not counted.
	Elements, Pieces int64
}

// The values of Selection.Kind.
const (
	SelectionRegular   = "regular"
	SelectionIrregular = "irregular"
	SelectionPoints    = "points"
)

// The values of Dataset.Layout.
const (
	LayoutCompact    = "compact"
	LayoutContiguous = "contiguous"
	LayoutChunked    = "chunked"
	LayoutVirtual    = "virtual"
	// LayoutRecords is that of a classic netCDF variable with an unlimited dimension. Such variables are interleaved.
	LayoutRecords = "records"
)

// A Filter is one step of a dataset's pipeline.
type Filter struct {
	// Name is HDF5's, such as "deflate" or "shuffle", or else "filter" and the registered number.
	Name string
	// Level is that of deflate, and 0 for other filters.
	Level int64
}

func datasetFields(c *coder, d *Dataset) {
	defer c.finish(c.begin())
	text(c, &d.File)
	text(c, &d.Object)
	list(c, &d.Shape, count)
	count(c, &d.ElementSize)
	text(c, &d.Layout)
	list(c, &d.Chunk, count)
	list(c, &d.Filters, filterFields)
	countOrUnknown(c, &d.StoredBytes)
	countOrUnknown(c, &d.StoredChunks)
	flag(c, &d.Filled)
	list(c, &d.ReadSelection, count)
	list(c, &d.WriteSelection, count)
	optional(c, &d.TypicalRead, selectionFields)
	optional(c, &d.TypicalWrite, selectionFields)
	optional(c, &d.Cache, chunkCacheFields)
}

func selectionFields(c *coder, s *Selection) {
	defer c.finish(c.begin())
	text(c, &s.Kind)
	list(c, &s.Start, count)
	list(c, &s.Stride, count)
	list(c, &s.Count, count)
	list(c, &s.Block, count)
	count(c, &s.Elements)
	count(c, &s.Pieces)
}

func chunkCacheFields(c *coder, cache *ChunkCache) {
	defer c.finish(c.begin())
	count(c, &cache.Bytes)
	count(c, &cache.Slots)
}

func filterFields(c *coder, f *Filter) {
	defer c.finish(c.begin())
	text(c, &f.Name)
	count(c, &f.Level)
}
