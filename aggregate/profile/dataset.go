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
	// ReadSelection and WriteSelection have the shape of what the slowest read and write selected, or are empty.
	ReadSelection, WriteSelection []int64
}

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
}

func filterFields(c *coder, f *Filter) {
	defer c.finish(c.begin())
	text(c, &f.Name)
	count(c, &f.Level)
}
