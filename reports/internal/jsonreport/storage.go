package jsonreport

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

type datasetStorage struct {
	Shape          []int64  `json:"shape"`
	ElementBytes   *int64   `json:"element_bytes"`
	Layout         string   `json:"layout"`
	ChunkShape     []int64  `json:"chunk_shape"`
	Filters        []filter `json:"filters"`
	StoredBytes    *int64   `json:"stored_bytes"`
	StoredChunks   *int64   `json:"stored_chunks"`
	Filled         bool     `json:"filled"`
	ReadSelection  []int64  `json:"read_selection"`
	WriteSelection []int64  `json:"write_selection"`
}

type filter struct {
	Name  string `json:"name"`
	Level int64  `json:"level,omitempty"`
}

func storageOf(d *profile.Dataset) *datasetStorage {
	if d == nil {
		return nil
	}
	s := &datasetStorage{
		Shape: append([]int64{}, d.Shape...), Layout: text.Valid(d.Layout), ChunkShape: d.Chunk, Filters: []filter{},
		Filled: d.Filled, ReadSelection: d.ReadSelection, WriteSelection: d.WriteSelection,
	}
	if d.ElementSize > 0 {
		s.ElementBytes = &d.ElementSize
	}
	if d.StoredBytes >= 0 {
		s.StoredBytes, s.StoredChunks = &d.StoredBytes, &d.StoredChunks
	}
	for _, f := range d.Filters {
		s.Filters = append(s.Filters, filter{text.Valid(f.Name), f.Level})
	}
	return s
}
