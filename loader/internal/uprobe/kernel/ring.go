package kernel

import (
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

// A Ring is read in batches, by one goroutine at a time. Others may wait for it meanwhile.
type Ring struct {
	buffer *ebpf.Map
	reader *ringbuf.Reader
	record ringbuf.Record
}

func newRing(buffer *ebpf.Map) (*Ring, error) {
	reader, err := ringbuf.NewReader(buffer)
	if err != nil {
		return nil, err
	}
	reader.SetDeadline(time.Unix(1, 0))
	return &Ring{buffer: buffer, reader: reader}, nil
}

// Backlog is the number of bytes that wait to be read.
func (r *Ring) Backlog() int { return r.reader.AvailableBytes() }

// Read passes on the next records that take up the given part of the backlog. They are valid during the call.
func (r *Ring) Read(bytes int, take func(record []byte)) {
	const header, alignment = 8, 8
	for bytes > 0 && r.Backlog() > 0 {
		// The only error of an open ring is that of its deadline, which has always passed.
		if r.reader.ReadInto(&r.record) == nil {
			bytes -= header + (len(r.record.RawSample)+alignment-1)&^(alignment-1)
			take(r.record.RawSample)
		}
	}
}

// Await returns when a BPF program wakes the reader, when the time is up, or when stop can be read.
func (r *Ring) Await(limit time.Duration, stop uintptr) (stopped bool) {
	waits := []unix.PollFd{{Fd: int32(stop), Events: unix.POLLIN}, {Fd: int32(r.buffer.FD()), Events: unix.POLLIN}}
	_, _ = unix.Poll(waits, int(limit.Milliseconds())) // An interruption only ends the wait early.
	return waits[0].Revents != 0
}

func (r *Ring) close() error {
	if r == nil {
		return nil
	}
	return r.reader.Close()
}
