package objects

import (
	"math/bits"

	"iotrace/aggregate/profile"
)

// A tally adds up what a dataset has in its file.
type tally struct {
	bytes, chunks int64
	failed        bool
}

// A chunkIndex walks any of the six kinds of index in which HDF5 lists a dataset's chunks.
type chunkIndex struct {
	*HDF5
	tally
	rank       int
	chunkBytes int64
	isFiltered bool
}

const checksumSize = 4

func (x *chunkIndex) add(size int64) {
	x.bytes, x.chunks = x.bytes+size, x.chunks+1
	x.failed = x.failed || size <= 0 || x.bytes < 0
}

// block reads exactly size bytes after a signature. Anything else fails the tally.
func (x *chunkIndex) block(address uint64, signature string, size int) cursor {
	if x.failed {
		return nil
	}
	c := x.read(address, len(signature)+size)
	if !c.starts(signature) || len(c) != size {
		x.failed = true
		return nil
	}
	return c
}

// oldTree walks a version 1 B-tree, whose keys hold the chunks' sizes.
func (x *chunkIndex) oldTree(node uint64, above int) {
	head := x.block(node, "TREE", 4)
	head.take(1)
	level, entries, keySize := head.count(1), head.count(2), 8+8*(x.rank+1)
	x.failed = x.failed || level >= above
	for c := x.block(node+uint64(8+2*x.offsets), "", entries*(keySize+x.offsets)); len(c) > 0; {
		key := cursor(c.take(keySize))
		if child := c.number(x.offsets); level > 0 {
			x.oldTree(child, level)
		} else {
			x.add(int64(key.number(4)))
		}
	}
}

// newer takes the rest of a layout message of version 4 or 5.
func (x *chunkIndex) newer(d *profile.Dataset, c cursor) {
	const single, implicit, fixedArray, extensibleArray, tree = 1, 2, 3, 4, 5
	kind, size := c.count(1), x.chunkBytes
	if kind == single && x.isFiltered {
		size = c.sizes(1, x.lengths)[0]
		c.take(4)
	}
	c.take(map[int]int{fixedArray: 1, extensibleArray: 5, tree: 6}[kind])
	switch root := c.number(x.offsets); {
	case !x.isDefined(root):
	case kind == single:
		x.add(size)
	case kind == implicit:
		x.chunks = 1
		for i, length := range d.Shape {
			x.chunks *= (length + d.Chunk[i] - 1) / d.Chunk[i]
		}
		x.bytes = x.chunks * size
		x.failed = x.bytes < 0 || x.chunks < 0
	case kind == fixedArray:
		x.fixedArray(root)
	case kind == extensibleArray:
		x.extensibleArray(root)
	case kind == tree:
		x.newTree(root)
	default:
		x.failed = true
	}
}

// entries takes addresses, each of which is followed by a size and a mask if the chunks are filtered.
func (x *chunkIndex) entries(c cursor, entrySize int) {
	for x.failed = x.failed || entrySize < x.offsets; len(c) > 0 && !x.failed; {
		switch entry := cursor(c.take(entrySize)); {
		case !x.isDefined(entry.number(x.offsets)):
		case x.isFiltered:
			x.add(int64(entry.number(len(entry) - 4)))
		default:
			x.add(x.chunkBytes)
		}
	}
}

// pages takes the entries of an array's block that is split into pages. Only those with a bit were written.
func (x *chunkIndex) pages(address uint64, entries, perPage, entrySize int, bitmap []byte, bit int) {
	for ; entries > 0 && bit/8 < len(bitmap); entries, bit = entries-perPage, bit+1 {
		if bitmap[bit/8]<<(bit%8)&0x80 != 0 {
			x.entries(x.block(address, "", min(entries, perPage)*entrySize), entrySize)
		}
		address += uint64(perPage*entrySize + checksumSize)
	}
}

func (x *chunkIndex) fixedArray(header uint64) {
	c := x.block(header, "FAHD", 4+x.lengths+x.offsets)
	c.take(2)
	entrySize, perPage, entries := c.count(1), 1<<min(c.count(1), 30), c.count(x.lengths)
	address, prefix := c.number(x.offsets), 2+x.offsets
	if !x.isDefined(address) {
		return
	}
	if entries <= perPage {
		c = x.block(address, "FADB", prefix+entries*entrySize)
		c.take(prefix)
		x.entries(c, entrySize)
		return
	}
	bitmapSize := ((entries+perPage-1)/perPage + 7) / 8
	c = x.block(address, "FADB", prefix+bitmapSize)
	c.take(prefix)
	x.pages(address+uint64(4+prefix+bitmapSize+checksumSize), entries, perPage, entrySize, c, 0)
}

// extensibleArray walks rows of data blocks, which double in turn in size and in number. The index block points to
// the blocks of the first rows, and to a secondary block for each of the others.
func (x *chunkIndex) extensibleArray(header uint64) {
	c := x.block(header, "EAHD", 8+6*x.lengths+x.offsets)
	c.take(2)
	entrySize, indexBits, inIndex := c.count(1), c.count(1), c.count(1)
	smallest, fewestPointers, perPage := c.count(1), c.count(1), 1<<min(c.count(1), 30)
	c.take(6 * x.lengths)
	address := c.number(x.offsets)
	rows, directRows := 2+indexBits-bits.Len(uint(smallest)), 2*(bits.Len(uint(fewestPointers))-1)
	if x.failed = x.failed || indexBits > 40 || directRows < 0; x.failed || !x.isDefined(address) {
		return
	}
	index := x.block(address, "EAIB", 2+inIndex*entrySize+(1+2*(fewestPointers-1)+rows-directRows)*x.offsets)
	index.take(2 + x.offsets)
	x.entries(index.take(inIndex*entrySize), entrySize)

	prefix := 2 + x.offsets + (indexBits+7)/8
	for row := range rows {
		blocks, entries := 1<<(row/2), smallest<<((row+1)/2)
		pages := 0
		if entries > perPage {
			pages = entries / perPage
		}
		var pointers, bitmap cursor
		if row < directRows {
			pointers, x.failed = index.take(blocks*x.offsets), x.failed || pages > 0
		} else if secondary := index.number(x.offsets); x.isDefined(secondary) {
			pointers = x.block(secondary, "EASB", prefix+blocks*((pages+7)/8+x.offsets))
			pointers.take(prefix)
			bitmap = pointers.take(blocks * ((pages + 7) / 8))
		}
		for i := 0; len(pointers) > 0 && !x.failed; i++ {
			switch block := pointers.number(x.offsets); {
			case !x.isDefined(block):
			case pages > 0:
				x.pages(block+uint64(4+prefix+checksumSize), entries, perPage, entrySize, bitmap, i*pages)
			default:
				c = x.block(block, "EADB", prefix+entries*entrySize)
				c.take(prefix)
				x.entries(c, entrySize)
			}
		}
	}
}

// newTree walks a version 2 B-tree, whose records end in the chunk's coordinates.
func (x *chunkIndex) newTree(header uint64) {
	c := x.block(header, "BTHD", 14+x.offsets+x.lengths)
	c.take(2)
	shape := treeShape{nodeSize: c.count(4), recordSize: max(c.count(2), 1)}
	depth, entrySize := min(c.count(2), 16), shape.recordSize-8*x.rank
	c.take(2)
	x.records(shape, c.number(x.offsets), c.count(2), depth, func(record cursor) {
		x.entries(record.take(entrySize), entrySize)
	})
	x.failed = x.failed || uint64(x.chunks) != c.number(x.lengths)
}
