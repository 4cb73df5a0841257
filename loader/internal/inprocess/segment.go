package inprocess

import (
	"iter"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/bpf/native"
)

const blockHeader = uint64(unsafe.Sizeof(native.Block{}))

// A segment is the memory that one process shares with the tracer. A wild write in the process can put anything there,
// so no size or position is trusted.
type segment struct {
	memory        []byte
	header        *native.Segment
	notes, events ring
	log           []byte
	// damaged is set once something is found that the library cannot have written.
	damaged bool
}

type ring struct {
	position *native.RingPosition
	bytes    []byte
	// tail is the tracer's own copy.
	tail uint64
}

// segmentBytes returns the size of a segment, and that of its ring of events.
func segmentBytes(hasEvents bool) (size, eventsBytes uint64) {
	if hasEvents {
		eventsBytes = native.EventsRingBytes
	}
	size = eventsBytes + native.FirstViewBytes<<(native.Views-1)
	// Under ulimit -v, there must be room for the segments of many processes.
	for resource, share := range map[int]uint64{unix.RLIMIT_FSIZE: 1, unix.RLIMIT_AS: 256} {
		if limit := new(unix.Rlimit); unix.Getrlimit(resource, limit) == nil {
			size = min(size, limit.Cur/share&^(1<<16-1))
		}
	}
	return max(size, eventsBytes+native.FirstViewBytes), eventsBytes
}

// rowsThatFit leaves a quarter of the log to the rows that keep the totals once names are folded, and to the threads.
func rowsThatFit(hasEvents bool) uint32 {
	size, eventsBytes := segmentBytes(hasEvents)
	logBytes := size - eventsBytes - native.SegmentHeaderBytes - native.NotesRingBytes
	return uint32(logBytes * 3 / 4 / (blockHeader + uint64(unsafe.Sizeof(row{}))))
}

// newSegment also returns the file for the process to map. Only the pages that are written take memory.
func newSegment(hasEvents bool) (*segment, *os.File, error) {
	const logStart = uint64(native.SegmentHeaderBytes + native.NotesRingBytes)
	size, eventsBytes := segmentBytes(hasEvents)
	file, err := newSharedMemory("iotrace-counters", size)
	if err != nil {
		return nil, nil, err
	}
	s := &segment{}
	s.memory, err = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		_ = file.Close() // It is empty.
		return nil, nil, err
	}
	_ = unix.Madvise(s.memory, unix.MADV_DONTDUMP) // A core dump would only be larger.
	s.header, s.log = (*native.Segment)(unsafe.Pointer(&s.memory[0])), s.memory[logStart+eventsBytes:]
	s.notes = ring{position: &s.header.Notes, bytes: s.memory[native.SegmentHeaderBytes:logStart]}
	s.events = ring{position: &s.header.Events, bytes: s.memory[logStart:][:eventsBytes]}
	return s, file, nil
}

func (s *segment) close() { _ = unix.Munmap(s.memory) } // It was mapped.

// prepare makes pages that the process is about to write, so that it need not wait for them.
func (s *segment) prepare(at, size uint64) {
	pages := s.memory[min(at, uint64(len(s.memory))):]
	pages = pages[:min(size, native.MostPreparedBytes, uint64(len(pages)))]
	// If the first fails, the process makes them itself. The second keeps the tracer's own size flat.
	_, _ = unix.Madvise(pages, unix.MADV_POPULATE_READ), unix.Madvise(pages, unix.MADV_DONTNEED)
}

func loadBlock(memory []byte) (size, kind uint64) {
	block := (*native.Block)(unsafe.Pointer(&memory[0]))
	kind = uint64(atomic.LoadUint32(&block.Kind))
	return uint64(atomic.LoadUint32(&block.Size)), kind
}

// read yields a ring's finished records, each valid until the next. Once the process is gone it passes over the others.
func (s *segment) read(r *ring, isGone bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		room, head := uint64(len(r.bytes)), atomic.LoadUint64(&r.position.Head)
		if head-r.tail > room {
			s.abandon(r)
			return
		}
		defer func() { atomic.StoreUint64(&r.position.Tail, r.tail) }()
		var record []byte
		for r.tail != head {
			at := r.tail % room
			size, kind := loadBlock(r.bytes[at:])
			whole := blockHeader + (size+7)&^7
			// A record that was claimed and never begun is all zeros, which pass for empty records.
			if kind == native.BlockUnfinished && !isGone {
				return
			}
			if kind > native.BlockRecord || whole > head-r.tail {
				s.abandon(r)
				return
			}
			first := r.bytes[at:min(at+whole, room)]
			second := r.bytes[:whole-uint64(len(first))]
			record = append(append(record[:0], first...), second...)
			clear(first)
			clear(second)
			if r.tail += whole; kind == native.BlockRecord && !yield(record[blockHeader:][:size]) {
				return
			}
		}
	}
}

func (s *segment) abandon(r *ring) {
	s.damaged = true
	atomic.StoreUint64(&r.position.IsAbandoned, 1)
}

// A block is an entry of the log. Its content changes while the process runs.
type block struct {
	kind, end uint64
	content   []byte
}

// blocks yields the log's entries from an offset on, unfinished ones too.
func (s *segment) blocks(at uint64) iter.Seq[block] {
	const stride = 4 << 20
	return func(yield func(block) bool) {
		for at+blockHeader < uint64(len(s.log)) {
			size, kind := loadBlock(s.log[at:])
			end := at + blockHeader + size
			if size%8 != 0 || end > uint64(len(s.log)) || size == 0 && kind != native.BlockUnfinished {
				s.damaged = true
				return
			}
			if size == 0 || !yield(block{kind, end, s.log[at+blockHeader : end]}) {
				return
			}
			// The pages stay with the process. Unmapping them keeps the tracer's own size flat.
			if end/stride != at/stride {
				_ = unix.Madvise(s.log[:end/stride*stride], unix.MADV_DONTNEED) // It only saves memory.
			}
			at = end
		}
	}
}
