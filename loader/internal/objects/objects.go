// Package objects reads from a data file the names of the objects that a program used by address or by number,
// and how its datasets are stored.
// The file can be damaged or in the middle of being written, so what cannot be read is simply not found.
package objects

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"

	"iotrace/aggregate/profile"
)

// A cursor takes numbers from some bytes. Past their end it gives zeros.
type cursor []byte

func (c *cursor) take(n int) []byte {
	n = min(max(n, 0), len(*c))
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

// number takes a little-endian number of n bytes.
func (c *cursor) number(n int) uint64 {
	var word [8]byte
	copy(word[:], c.take(n))
	return binary.LittleEndian.Uint64(word[:])
}

// count is number for sizes and counts of up to 4 bytes.
func (c *cursor) count(n int) int { return int(min(c.number(n), math.MaxInt32)) }

func (c *cursor) starts(signature string) bool { return string(c.take(len(signature))) == signature }

// A netcdfHeader reads the header of a classic netCDF file, whose numbers are big-endian.
type netcdfHeader struct {
	*bufio.Reader
	// width is that of a count: 8 bytes in CDF-5, and otherwise 4.
	width int
	err   error
}

func (h *netcdfHeader) bytes(n int) []byte {
	data := make([]byte, n)
	if h.err == nil {
		_, h.err = io.ReadFull(h, data)
	}
	return data
}

func (h *netcdfHeader) number(n int) int {
	return int(min(binary.BigEndian.Uint64(append(make([]byte, 8-n), h.bytes(n)...)), math.MaxInt32))
}

func (h *netcdfHeader) skip(n int) {
	if h.err == nil {
		_, h.err = h.Discard(n)
	}
}

func (h *netcdfHeader) name() string {
	const longest = 1024
	n := min(h.number(h.width), longest)
	defer h.skip(-n & 3)
	return string(h.bytes(n))
}

// list reads a tag and a count, and then as many items.
func (h *netcdfHeader) list(item func()) {
	h.skip(4)
	for n := h.number(h.width); n > 0 && h.err == nil; n-- {
		item()
	}
}

var netcdfSizes = map[int]int{1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 8, 7: 1, 8: 2, 9: 4, 10: 8, 11: 8}

func (h *netcdfHeader) attribute() {
	h.name()
	size := netcdfSizes[h.number(4)]
	h.skip((size*h.number(h.width) + 3) &^ 3)
}

// Variables lists the variables of a CDF-1, CDF-2 or CDF-5 file in the order of their numbers.
func Variables(file io.ReaderAt) (names []string) {
	for _, variable := range classicVariables(file, 256<<20) {
		names = append(names, variable.Object)
	}
	return names
}

// classicVariables reads a header of up to so many bytes. A variable has no Layout if its shape is not known.
func classicVariables(file io.ReaderAt, longest int64) (variables []profile.Dataset) {
	h := &netcdfHeader{Reader: bufio.NewReader(io.NewSectionReader(file, 0, longest))}
	widths, known := map[string][2]int{"CDF\x01": {4, 4}, "CDF\x02": {4, 8}, "CDF\x05": {8, 8}}[string(h.bytes(4))]
	if !known {
		return nil
	}
	h.width = widths[0]
	records := h.number(h.width)
	var lengths []int
	h.list(func() { h.name(); lengths = append(lengths, h.number(h.width)) })
	h.list(h.attribute)
	h.list(func() { variables = append(variables, h.variable(lengths, records)); h.skip(h.width + widths[1]) })
	if h.err != nil {
		return nil
	}
	return variables
}

// variable reads one up to its type. The unlimited dimension has the length 0.
func (h *netcdfHeader) variable(lengths []int, records int) profile.Dataset {
	d := profile.Dataset{Object: "/" + h.name(), Layout: profile.LayoutContiguous}
	values, isKnown := 1.0, true
	for n := h.number(h.width); n > 0 && h.err == nil; n-- {
		length := math.MaxInt32
		if dimension := h.number(h.width); dimension < len(lengths) {
			length = lengths[dimension]
		}
		if length == 0 {
			length, d.Layout = records, profile.LayoutRecords
		}
		d.Shape, values = append(d.Shape, int64(length)), values*float64(length)
		isKnown = isKnown && length < math.MaxInt32
	}
	h.list(h.attribute)
	d.ElementSize = int64(netcdfSizes[h.number(4)])
	if d.StoredBytes = int64(values) * d.ElementSize; !isKnown || values > 1<<52 {
		d.Layout = ""
	}
	return d
}
