package objects

import (
	"bytes"
	"io"
	"math/bits"
	"time"
)

// An HDF5 reads the groups of a file, as the HDF5 File Format Specification (version 3) lays them out.
type HDF5 struct {
	file       io.ReaderAt
	base, root uint64
	// offsets and lengths are the sizes of such numbers in this file.
	offsets, lengths int
	// budget is what may still be read. It also ends the walk where a damaged file points in a circle.
	budget int
	// deadline, unless it is zero, ends the budget.
	deadline time.Time
}

// OpenHDF5 returns nil for another kind of file.
func OpenHDF5(file io.ReaderAt) *HDF5 {
	h := &HDF5{file: file, budget: 1 << 30}
	// A user's block of any power of two can come first.
	for ; h.base < 1<<32; h.base = max(2*h.base, 512) {
		c := h.read(0, 128)
		if !c.starts("\x89HDF\r\n\x1a\n") {
			continue
		}
		version := c.count(1)
		if version < 2 {
			c.take(4)
		}
		h.offsets, h.lengths = c.count(1), c.count(1)
		if version < 2 {
			c.take(9 + 4*version + 4*h.offsets + h.lengths)
		} else {
			c.take(1 + 3*h.offsets)
		}
		h.root = c.number(h.offsets)
		return h
	}
	return nil
}

func (h *HDF5) read(address uint64, size int) cursor {
	const largest, leastCost = 64 << 20, 256
	if !h.deadline.IsZero() && time.Now().After(h.deadline) {
		h.budget = -1
	}
	if h.budget -= min(max(size, leastCost), largest); h.budget < 0 || size < 0 || size > largest {
		return nil
	}
	data := make([]byte, size)
	n, _ := h.file.ReadAt(data, int64(h.base+address)) // The last block of a file is shorter than was asked for.
	return data[:n]
}

func (h *HDF5) isDefined(address uint64) bool { return bits.OnesCount64(address) != 8*h.offsets }

// Paths finds the shortest path of each object with one of the given addresses.
func (h *HDF5) Paths(addresses map[uint64]bool) map[uint64]string {
	found, all := map[uint64]string{}, map[uint64]string{h.root: ""}
	if addresses[h.root] {
		found[h.root] = "/"
	}
	for queue := []uint64{h.root}; len(queue) > 0 && len(found) < len(addresses) && h.budget > 0; queue = queue[1:] {
		h.links(queue[0], func(name []byte, address uint64) {
			if _, known := all[address]; known || !h.isDefined(address) {
				return
			}
			all[address], queue = all[queue[0]]+"/"+string(name), append(queue, address)
			if h.budget -= len(all[address]); addresses[address] {
				found[address] = all[address]
			}
		})
	}
	return found
}

// Region returns the address of the dataset to which a region reference points, or 0.
func (h *HDF5) Region(heap, index uint64) uint64 {
	c := h.read(heap, 8+h.lengths)
	if !c.starts("GCOL") {
		return 0
	}
	c.take(4)
	c = h.read(heap, c.count(h.lengths))
	for c.take(8 + h.lengths); len(c) > 0; {
		number := c.number(2)
		c.take(6)
		if object := cursor(c.take((c.count(h.lengths) + 7) &^ 7)); number == index {
			return object.number(h.offsets)
		}
	}
	return 0
}

type visitor func(name []byte, address uint64)

// links visits the hard links of a group, which has them in one of three forms. Other objects have none.
func (h *HDF5) links(object uint64, visit visitor) {
	const linkInfo, link, symbolTable = 2, 6, 17
	h.messages(object, func(kind int, _ bool, c cursor) {
		switch kind {
		case link:
			h.link(c, visit)
		case linkInfo:
			c.take(1)
			c.take(8 * (c.count(1) & 1))
			if heap := c.number(h.offsets); h.isDefined(heap) {
				h.denseLinks(heap, c.number(h.offsets), visit)
			}
		case symbolTable:
			tree := c.number(h.offsets)
			heap := h.read(c.number(h.offsets), 8+2*h.lengths+h.offsets)
			heap.take(8)
			size := heap.count(h.lengths)
			heap.take(h.lengths)
			h.symbols(tree, 256, h.read(heap.number(h.offsets), size), visit)
		}
	})
}

// messages visits those of an object's header, in either version.
func (h *HDF5) messages(object uint64, visit func(kind int, isShared bool, body cursor)) {
	const continuation, longestPrefix = 16, 34
	prefix := h.read(object, longestPrefix)
	c, kindSize, flagsSize, frame := prefix, 2, 4, 0
	var size int
	if c.starts("OHDR") {
		c.take(1)
		flags := c.count(1)
		c.take(16*(flags>>5&1) + 4*(flags>>4&1))
		size, kindSize, flagsSize, frame = c.count(1<<(flags&3)), 1, 1+2*(flags>>2&1), 4
	} else {
		c.take(4)
		size = c.count(4)
		c.take(4)
	}
	for blocks := []cursor{h.read(object+uint64(len(prefix)-len(c)), size)}; len(blocks) > 0; blocks = blocks[1:] {
		for c := blocks[0]; len(c) >= kindSize+2+flagsSize; {
			kind, size := c.count(kindSize), c.count(2)
			isShared := c.number(flagsSize)&2 != 0
			if body := cursor(c.take(size)); kind == continuation {
				// In version 2, a signature comes before the messages and a checksum after them.
				blocks = append(blocks, h.read(body.number(h.offsets)+uint64(frame), body.count(h.lengths)-2*frame))
			} else {
				visit(kind, isShared, body)
			}
		}
	}
}

func (h *HDF5) link(c cursor, visit visitor) {
	c.take(1)
	flags := c.count(1)
	isHard := c.number(flags>>3&1) == 0
	c.take(8*(flags>>2&1) + flags>>4&1)
	if name := c.take(c.count(1 << (flags & 3))); isHard && len(name) > 0 {
		visit(name, c.number(h.offsets))
	}
}

// symbols walks a version 1 B-tree, whose leaves hold offsets into a heap of names.
func (h *HDF5) symbols(node uint64, above int, names []byte, visit visitor) {
	head := h.read(node, 8)
	signature := string(head.take(4))
	head.take(1)
	level, entries := head.count(1), head.count(2)
	switch {
	case signature == "TREE" && level < above:
		for c := h.read(node+uint64(8+2*h.offsets), entries*(h.lengths+h.offsets)); len(c) > h.lengths; {
			c.take(h.lengths)
			h.symbols(c.number(h.offsets), level, names, visit)
		}
	case signature == "SNOD":
		for c := h.read(node+8, entries*(h.lengths+h.offsets+24)); len(c) > 0; c.take(24) {
			name, _, _ := bytes.Cut(names[min(c.count(h.lengths), len(names)):], []byte{0})
			visit(name, c.number(h.offsets))
		}
	}
}

// A fractalHeap holds a large group's links in rows of blocks, each row twice as large as the one before.
type fractalHeap struct {
	root                            uint64
	width, firstBlock, largestBlock uint64
	offsetSize, rows                int
}

// denseLinks walks the version 2 B-tree whose records point into a fractal heap.
func (h *HDF5) denseLinks(heapAddress, treeAddress uint64, visit visitor) {
	c, tree := h.read(heapAddress, 256), h.read(treeAddress, 64)
	if !c.starts("FRHP") || !tree.starts("BTHD") {
		return
	}
	c.take(10 + 10*h.lengths + 2*h.offsets)
	heap := fractalHeap{width: c.number(2), firstBlock: c.number(h.lengths), largestBlock: c.number(h.lengths)}
	heap.offsetSize = (c.count(2) + 7) / 8
	c.take(2)
	heap.root, heap.rows = c.number(h.offsets), c.count(2)

	tree.take(2)
	shape := treeShape{nodeSize: tree.count(4), recordSize: max(tree.count(2), 1)}
	depth := min(tree.count(2), 16)
	tree.take(2)
	h.records(shape, tree.number(h.offsets), tree.count(2), depth, func(record cursor) {
		record.take(4)
		if isManaged := record.count(1) == 0; isManaged {
			h.link(h.read(h.locate(&heap, record.number(heap.offsetSize)), record.count(len(record))), visit)
		}
	})
}

// locate turns an offset in a heap into an address.
func (h *HDF5) locate(heap *fractalHeap, offset uint64) uint64 {
	block := heap.root
	for isIndirect := heap.rows > 0; isIndirect && heap.width*heap.firstBlock > 0 && h.budget > 0; {
		row := bits.Len64(offset / (heap.width * heap.firstBlock))
		size := max(heap.firstBlock<<max(row-1, 0), 1)
		if row > 0 {
			offset -= heap.width * size
		}
		entry := uint64(row)*heap.width + offset/size
		c := h.read(block+uint64(5+h.offsets+heap.offsetSize)+entry*uint64(h.offsets), h.offsets)
		block, offset, isIndirect = c.number(h.offsets), offset%size, size > heap.largestBlock
	}
	return block + offset
}

type treeShape struct{ nodeSize, recordSize int }

// pointerSizes gives the sizes of the two counts that follow a child's address in a node at some depth.
func (s treeShape) pointerSizes(offsets, depth int) (own, total int) {
	const overhead = 10
	bytesFor := func(n int) int { return (bits.Len(uint(n)) + 7) / 8 }
	below := (s.nodeSize - overhead) / s.recordSize
	own = bytesFor(below)
	for range depth - 1 {
		pointer := offsets + own + total
		most := (s.nodeSize - overhead - pointer) / (s.recordSize + pointer)
		below = (most+1)*below + most
		total = bytesFor(below)
	}
	return own, total
}

func (h *HDF5) records(shape treeShape, node uint64, count, depth int, visit func(cursor)) {
	c := h.read(node, shape.nodeSize)
	c.take(6)
	for n := count; n > 0 && len(c) > 0; n-- {
		visit(c.take(shape.recordSize))
	}
	own, total := shape.pointerSizes(h.offsets, depth)
	for n := count; depth > 0 && n >= 0 && len(c) > 0 && h.budget > 0; n-- {
		h.records(shape, c.number(h.offsets), c.count(own), depth-1, visit)
		c.take(total)
	}
}
