package lustre

import (
	"bytes"
	"encoding/binary"
)

// A Component stripes a file up to End, where 0 is the end of the file. Without Targets it lies on the MDT.
type Component struct {
	End, StripeSize int64
	Targets         []uint32
	Pool            string
}

// A Layout with several components is composite. A file with an empty one has no lustre.lov.
type Layout []Component

// MDT is the target of data on the metadata server.
const MDT = -1

// These follow lov_user_md_v1, lov_user_ost_data_v1, lov_comp_md_v1 and lov_comp_md_entry_v1 of lustre_user.h.
type (
	plainHead struct {
		Magic, Pattern uint32
		ID             [2]uint64
		StripeSize     uint32
		Count, Offset  uint16
	}
	object struct {
		ID                [2]uint64
		Generation, Index uint32
	}
	compositeHead struct {
		Magic, Size, Generation uint32
		Flags, Entries, Mirrors uint16
		_                       [14]byte
	}
	entry struct {
		ID, Flags                uint32
		Start, End               uint64
		Offset, Size, Generation uint32
		_                        [12]byte
	}
)

func pack(values ...any) []byte {
	var out bytes.Buffer
	for _, value := range values {
		if err := binary.Write(&out, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
	return out.Bytes()
}

func (c Component) encode(hasObjects bool) []byte {
	head := plainHead{
		Magic: 0x0BD10BD0, Pattern: 1, ID: [2]uint64{7, 9}, StripeSize: uint32(c.StripeSize),
		Count: uint16(len(c.Targets)), Offset: 0xffff,
	}
	var pool []byte
	if c.Pool != "" {
		head.Magic, pool = 0x0BD30BD0, append([]byte(c.Pool), make([]byte, 16-len(c.Pool))...)
	}
	var objects []object
	switch {
	case len(c.Targets) == 0:
		head.Pattern = 0x100
	case hasObjects:
		for _, index := range c.Targets {
			objects = append(objects, object{[2]uint64{11, 13}, 17, index})
		}
	default:
		head.Count = 0xffff // As lfs setstripe -c -1 leaves it.
	}
	return pack(head, pool, objects)
}

// encode gives lustre.lov for a file that has been written up to an offset. Later components have no objects yet.
func (l Layout) encode(written int64) []byte {
	if len(l) == 1 {
		return l[0].encode(true)
	}
	var entries []entry
	var blobs []byte
	at, start := binary.Size(compositeHead{})+len(l)*binary.Size(entry{}), int64(0)
	for i, c := range l {
		e := entry{ID: uint32(i + 1), Start: uint64(start), End: uint64(c.End), Offset: uint32(at + len(blobs))}
		if c.End == 0 {
			e.End--
		}
		if i == 0 || written > start {
			e.Flags = 0x10
		}
		blob := c.encode(e.Flags != 0)
		e.Size = uint32(len(blob))
		entries, blobs, start = append(entries, e), append(blobs, blob...), c.End
	}
	head := compositeHead{Magic: 0x0BD60BD0, Size: uint32(at + len(blobs)), Entries: uint16(len(l))}
	return pack(head, entries, blobs)
}

// count adds a transfer to its targets. All edges of stripes are multiples of 64 KiB.
func (l Layout) count(targets map[int64]int64, offset, size int64) {
	const unit = 64 << 10
	for end := offset + size; offset < end && len(l) > 0; {
		c, next := 0, min(end, offset/unit*unit+unit)
		for l[c].End != 0 && offset >= l[c].End {
			c++
		}
		target := int64(MDT)
		if width := l[c].StripeSize * int64(len(l[c].Targets)); width > 0 {
			target = int64(l[c].Targets[offset%width/l[c].StripeSize])
		}
		targets[target], offset = targets[target]+next-offset, next
	}
}
