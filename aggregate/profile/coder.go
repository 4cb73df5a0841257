package profile

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"iotrace/aggregate/internal/frame"
)

// A coder either encodes or decodes, so that one list of fields serves both.
type coder struct {
	decoding bool
	data     []byte
	// position and end bound what is left of the record being decoded.
	position, end int
	err           error
	// memory is what the decoded values take, and allowance the most they may.
	memory, allowance int64
	// repaired counts the impossible values that were not encoded.
	repaired int
	// unpackedRows is how many more rows may be decoded in full. Later ones stay packed.
	unpackedRows int
	// ownsData is true if data will not be used again, so that packed rows need no copy.
	ownsData bool
}

func newDecoder(data []byte, allowance int64) *coder {
	return &coder{decoding: true, data: data, end: len(data), allowance: allowance, unpackedRows: math.MaxInt}
}

// fail stops the decoding: all that follows reads as zero.
func (c *coder) fail(format string, args ...any) {
	if c.err == nil {
		c.err = frame.Damaged(format, args...)
	}
	c.position = len(c.data)
}

// put is binary.AppendUvarint in place. That one would store the slice's pointer anew, which the collector must see.
func (c *coder) put(value uint64) {
	for ; value >= 0x80; value >>= 7 {
		c.data = append(c.data, byte(value)|0x80)
	}
	c.data = append(c.data, byte(value))
}

// short takes a number of one byte, as most are. Unlike next it is inlined.
func (c *coder) short() (value int64, ok bool) {
	if i := c.position; i < c.end && c.data[i] < 0x80 {
		c.position++
		return int64(c.data[i]), true
	}
	return 0, false
}

// next gives zero past the end of a record, which an older iotrace wrote.
func (c *coder) next() uint64 {
	if c.position >= c.end {
		return 0
	}
	value, n := binary.Uvarint(c.data[c.position:c.end])
	if n <= 0 {
		c.fail("a number has no end")
		return 0
	}
	c.position += n
	return value
}

// length codes the number of items that follow, which take itemSize in memory.
func (c *coder) length(n int, itemSize uintptr) int {
	if !c.decoding {
		c.put(uint64(n))
		c.memory += int64(n) * int64(itemSize)
		return n
	}
	claimed := c.next()
	if claimed > uint64(max(0, c.end-c.position)) {
		c.fail("a length of %d runs past its record", claimed)
		return 0
	}
	if c.memory += int64(claimed) * int64(itemSize); c.memory > c.allowance {
		c.fail("a frame is oversized: it expands to over %d bytes", c.allowance)
		return 0
	}
	return int(claimed)
}

func unsigned[T uint32 | uint64](c *coder, value *T) {
	if !c.decoding {
		c.put(uint64(*value))
		return
	}
	n := c.next()
	if *value = T(n); uint64(*value) != n {
		c.fail("the number %d is out of range", n)
	}
}

// within codes a number from low to high. One wild number must not cost the
// user a whole profile, so the encoder writes fallback in its place.
func within[T int | int32 | int64](c *coder, value *T, low, high, fallback int64) {
	if !c.decoding {
		n := int64(*value)
		if n < low || n > high {
			n = fallback
			c.repaired++
		}
		c.put(uint64(n<<1 ^ n>>63))
		return
	}
	zigzag, ok := c.short()
	if !ok {
		zigzag = int64(c.next())
	}
	n := int64(uint64(zigzag)>>1) ^ -(zigzag & 1)
	if *value = T(n); n < low || n > high || int64(*value) != n {
		c.fail("the number %d is out of range", n)
	}
}

func signed[T int | int32 | int64](c *coder, value *T) {
	within(c, value, math.MinInt64, math.MaxInt64, 0)
}

// count codes a number that cannot be negative.
func count(c *coder, value *int64) {
	switch n, ok := c.short(); {
	case ok:
		*value = n
	case c.decoding:
		if *value = int64(c.next()); *value < 0 {
			c.fail("a count is negative")
		}
	case *value < 0:
		c.put(0)
		c.repaired++
	default:
		c.put(uint64(*value))
	}
}

// counts is count for several numbers. It makes no call for those of one byte, which most of a row's are.
func counts(c *coder, values ...*int64) {
	for _, value := range values {
		switch i := c.position; {
		case i < c.end && c.data[i] < 0x80:
			*value, c.position = int64(c.data[i]), i+1
		case !c.decoding && *value >= 0:
			c.put(uint64(*value))
		case c.decoding && i >= c.end:
			*value = 0
		default:
			count(c, value)
		}
	}
}

func flag(c *coder, value *bool) {
	switch n, ok := c.short(); {
	case ok:
		*value = n != 0
	case c.decoding:
		*value = c.next() != 0
	case *value:
		c.put(1)
	default:
		c.put(0)
	}
}

func text(c *coder, value *string) {
	n := c.length(len(*value), 1)
	if !c.decoding {
		c.data = append(c.data, *value...)
		return
	}
	*value = string(c.data[c.position : c.position+n])
	c.position += n
}

// histogram codes a mask of the slots in use, and then those slots.
func histogram(c *coder, slots []int64) {
	var used uint64
	if !c.decoding {
		for i, n := range slots {
			if n != 0 {
				used |= 1 << i
			}
		}
	}
	if unsigned(c, &used); used>>len(slots) != 0 {
		c.fail("a histogram has too many slots")
		return
	}
	for ; used != 0; used &= used - 1 {
		count(c, &slots[bits.TrailingZeros64(used)])
	}
}

func optional[T any](c *coder, value **T, code func(*coder, *T)) {
	present := *value != nil
	if flag(c, &present); !present {
		return
	}
	if c.decoding {
		*value = new(T)
	}
	code(c, *value)
}

func list[T any](c *coder, items *[]T, code func(*coder, *T)) {
	var item T
	if n := c.length(len(*items), unsafe.Sizeof(item)); c.decoding && n > 0 {
		*items = make([]T, n)
	}
	for i := 0; i < len(*items) && c.err == nil; i++ {
		code(c, &(*items)[i])
	}
}

// begin starts a record. finish takes what it returns.
func (c *coder) begin() int {
	if !c.decoding {
		c.data = append(c.data, 0)
		return len(c.data)
	}
	outer := c.end
	n := c.length(0, 0)
	c.end = c.position + n
	return outer
}

// finish ends a record, passing over the fields that a newer iotrace added.
func (c *coder) finish(mark int) {
	if c.decoding {
		c.position, c.end = max(c.position, c.end), mark
		return
	}
	n := len(c.data) - mark
	if n < 0x80 {
		c.data[mark-1] = byte(n)
		return
	}
	c.data = slices.Replace(c.data, mark-1, mark, binary.AppendUvarint(nil, uint64(n))...)
}

// finishNumbers is finish for a record of numbers alone. It leaves out the zeros at the end, which a reader supplies.
func (c *coder) finishNumbers(mark int) {
	if !c.decoding {
		end := len(c.data)
		for end > mark && c.data[end-1] == 0 {
			end--
		}
		c.data = c.data[:end]
	}
	c.finish(mark)
}
