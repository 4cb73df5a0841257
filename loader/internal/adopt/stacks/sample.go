package stacks

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sampled maps the registers that a sample holds, in perf's order, to DWARF's numbers.
var sampled = []struct{ perf, dwarf uint64 }{{1, 3}, {6, framePointer}, {7, stackPointer}, {8, programCounter},
	{20, 12}, {21, 13}, {22, 14}, {23, 15}}

// sample passes on a running thread's registers and the top of its stack until one is taken.
// The kernel copies them in a timer's interrupt, so the thread is neither stopped nor signalled.
func sample(tid int, patience time.Duration, take func(registers, []byte) bool) {
	const period, stackBytes, ringBytes = 200 * time.Microsecond, 8 << 10, 64 << 10
	attributes := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK,
		Size:   uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample: uint64(period), Wakeup: 1, Sample_type: unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER,
		Sample_stack_user: stackBytes,
	}
	for _, register := range sampled {
		attributes.Sample_regs_user |= 1 << register.perf
	}
	event, err := unix.PerfEventOpen(&attributes, tid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return
	}
	defer unix.Close(event)
	// A writable ring whose tail never moves keeps its first samples, and does not wrap.
	mapped, err := unix.Mmap(event, 0, os.Getpagesize()+ringBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return
	}
	defer unix.Munmap(mapped) //nolint:errcheck // It was mapped.
	control, ring := (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapped[0])), mapped[os.Getpagesize():]
	waits := []unix.PollFd{{Fd: int32(event), Events: unix.POLLIN}}
	for at, deadline := uint64(0), time.Now().Add(patience); at+2*stackBytes < ringBytes; {
		if at == atomic.LoadUint64(&control.Data_head) {
			if waits[0].Revents&unix.POLLHUP != 0 || time.Now().After(deadline) {
				return
			}
			// An interruption only ends the wait early.
			_, _ = unix.Poll(waits, int(time.Until(deadline).Milliseconds())+1)
			continue
		}
		record := ring[at:][:binary.NativeEndian.Uint16(ring[at+6:])]
		if found, stack := parseSample(record); found != nil && take(found, stack) {
			return
		}
		at += uint64(len(record))
	}
}

// parseSample reads the header, the ABI, the registers, the stack's room, the stack and its true size.
func parseSample(record []byte) (registers, []byte) {
	word := func(index int) uint64 { return binary.NativeEndian.Uint64(record[index*wordSize:]) }
	stackAt := (len(sampled) + 3) * wordSize
	if binary.NativeEndian.Uint32(record) != unix.PERF_RECORD_SAMPLE || len(record) <= stackAt ||
		word(1) != unix.PERF_SAMPLE_REGS_ABI_64 {
		return nil, nil
	}
	found := registers{}
	for i, register := range sampled {
		found[register.dwarf] = word(2 + i)
	}
	return found, record[stackAt:][:word(len(record)/wordSize-1)]
}
