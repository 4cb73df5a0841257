package inprocess

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/bpf/native"
)

// Abandon has the processes stop counting, and frees their rows and rings, which they would keep until they end.
func (e *Engine) Abandon() {
	// The mutex stays locked, so that no snapshot shows the zeros.
	e.mutex.Lock()
	var tracer native.Tracer
	at := e.library.pulseAt + int64(unsafe.Offsetof(tracer.HasLeft)-unsafe.Offsetof(tracer.Pulse))
	_, _ = e.library.writable.WriteAt([]byte{1}, at) // It fails only after Close, when the job has ended.
	e.stop()
	for _, p := range e.living {
		p.segment.discard()
	}
}

// discard spares all blocks but rows and indexes, as a hook that is running relies on its thread's.
func (s *segment) discard() {
	const stride = 1 << 20
	logStart := uint64(len(s.memory) - len(s.log))
	s.freePages(native.SegmentHeaderBytes, logStart)
	var from, to uint64
	for block := range s.blocks(0) {
		if block.kind != native.BlockRows {
			s.freePages(logStart+from, logStart+to)
			if block.kind == native.BlockIndex {
				// Empty slots do no harm, but the index's size, on its first page, must stay.
				s.freePages(logStart+to+blockHeader+uint64(os.Getpagesize()), logStart+block.end)
			}
			from = block.end
		} else if block.end-from > stride {
			s.freePages(logStart+from, logStart+block.end)
			from = block.end
		}
		to = block.end
	}
	s.freePages(logStart+from, logStart+to)
}

// freePages turns the whole pages between two offsets into zeros that take no memory, in the process too.
func (s *segment) freePages(from, to uint64) {
	page := uint64(os.Getpagesize())
	if from, to = (from+page-1)/page*page, to/page*page; from < to {
		_ = unix.Madvise(s.memory[from:to], unix.MADV_REMOVE) // Nothing else could free them.
	}
}
