package jsonreport

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

type datasetStorage struct {
	Shape          []int64    `json:"shape"`
	ElementBytes   *int64     `json:"element_bytes"`
	Layout         string     `json:"layout"`
	ChunkShape     []int64    `json:"chunk_shape"`
	Filters        []filter   `json:"filters"`
	StoredBytes    *int64     `json:"stored_bytes"`
	StoredChunks   *int64     `json:"stored_chunks"`
	Filled         bool       `json:"filled"`
	ReadSelection  []int64    `json:"read_selection"`
	WriteSelection []int64    `json:"write_selection"`
	TypicalRead    *selection `json:"typical_read"`
	TypicalWrite   *selection `json:"typical_write"`
	CacheBytes     *int64     `json:"chunk_cache_bytes"`
	CacheSlots     *int64     `json:"chunk_cache_slots"`
}

type selection struct {
	Kind     string  `json:"kind"`
	Start    []int64 `json:"start"`
	Stride   []int64 `json:"stride"`
	Count    []int64 `json:"count"`
	Block    []int64 `json:"block"`
	Elements int64   `json:"elements"`
	Pieces   *int64  `json:"pieces"`
}

func selectionOf(s *profile.Selection) *selection {
	if s == nil {
		return nil
	}
	return &selection{
		text.Valid(s.Kind), s.Start, s.Stride, s.Count, s.Block, s.Elements, orNull(s.Pieces > 0, s.Pieces),
	}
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
		TypicalRead: selectionOf(d.TypicalRead), TypicalWrite: selectionOf(d.TypicalWrite),
	}
	if d.Cache != nil {
		s.CacheBytes, s.CacheSlots = &d.Cache.Bytes, &d.Cache.Slots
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
