package profile

import (
	"iter"
	"math"
	"slices"
	"unsafe"
)

// PackedRows holds rows as the file does, in about a seventh of their memory. Each chunk holds whole rows.
type PackedRows [][]byte

// UnpackedRows is how many rows of one part are not worth packing.
const UnpackedRows = 1 << 14

// Add appends a row.
func (p *PackedRows) Add(row *Row) {
	const chunkSize, longestRow = 32 << 10, 512
	last := len(*p) - 1
	if last < 0 || cap((*p)[last])-len((*p)[last]) < longestRow {
		// Most processes have few rows, so the first chunks are small.
		*p, last = append(*p, make([]byte, 0, min(2*longestRow<<min(last+1, 8), chunkSize))), last+1
	}
	c := coder{data: (*p)[last]}
	rowFields(&c, row)
	(*p)[last] = c.data
}

// Trim frees the room that is kept for more rows.
func (p PackedRows) Trim() {
	if last := len(p) - 1; last >= 0 {
		p[last] = slices.Clone(p[last])
	}
}

// Len counts the rows.
func (p PackedRows) Len() (rows int) {
	for _, chunk := range p {
		for c := newDecoder(chunk, math.MaxInt64); c.position < c.end; rows++ {
			c.finish(c.begin())
		}
	}
	return rows
}

// AllRows yields Rows and then the packed rows. A packed one is valid until the next, and changing it has no effect.
func (p *Process) AllRows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for i := range p.Rows {
			if !yield(&p.Rows[i]) {
				return
			}
		}
		if len(p.Packed) == 0 {
			return
		}
		row := new(Row)
		for _, chunk := range p.Packed {
			for c := newDecoder(chunk, math.MaxInt64); c.position < c.end; {
				*row = Row{}
				if rowFields(c, row); !yield(row) {
					return
				}
			}
		}
	}
}

// Unpack moves the packed rows to a new Rows, and makes FirstBin 0.
func (p *Process) Unpack() {
	p.Bins, p.FirstBin = p.allBins(), 0
	if len(p.Packed) == 0 {
		return
	}
	rows := make([]Row, 0, len(p.Rows)+p.Packed.Len())
	for row := range p.AllRows() {
		rows = append(rows, *row)
	}
	p.Rows, p.Packed = rows, nil
}

// rowsFields codes a process's rows as one list, however they are held.
func rowsFields(c *coder, p *Process) {
	n := c.length(len(p.Rows)+p.Packed.Len(), unsafe.Sizeof(Row{}))
	if c.decoding && n > 0 && n <= c.unpackedRows {
		p.Rows, c.unpackedRows = make([]Row, n), c.unpackedRows-n
	}
	for i := 0; i < len(p.Rows) && c.err == nil; i++ {
		rowFields(c, &p.Rows[i])
	}
	if !c.decoding {
		for _, chunk := range p.Packed {
			c.data = append(c.data, chunk...)
		}
		return
	}
	start := c.position
	for i := len(p.Rows); i < n && c.err == nil; i++ {
		// Each row is decoded once now, so that damage is found here.
		var row Row
		if c.position == c.end {
			c.fail("a list of rows runs past its record")
		}
		rowFields(c, &row)
	}
	if rest := slices.Clip(c.data[start:c.position]); len(rest) > 0 && c.ownsData {
		p.Packed = PackedRows{rest}
	} else if len(rest) > 0 {
		p.Packed = PackedRows{slices.Clip(slices.Clone(rest))}
	}
}

func (p *Process) allBins() []Bin {
	if p.FirstBin <= 0 {
		return p.Bins
	}
	return slices.Concat(make([]Bin, p.FirstBin), p.Bins)
}

// binsFields stores the empty bins before FirstBin too, as records without fields. A script's processes have many.
func binsFields(c *coder, p *Process) {
	if c.decoding {
		list(c, &p.Bins, binFields)
		return
	}
	empty := max(int(p.FirstBin), 0)
	c.length(empty+len(p.Bins), unsafe.Sizeof(Bin{}))
	c.data = append(c.data, make([]byte, empty)...)
	for i := range p.Bins {
		if p.Bins[i] == (Bin{}) {
			c.put(0)
		} else {
			binFields(c, &p.Bins[i])
		}
	}
}
