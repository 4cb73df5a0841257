package frame

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// A payload may take expansion times its stored size in memory, plus slack.
	// So a small file cannot make a reader large, whatever it holds.
	expansion = 128
	slack     = 1 << 10
	maxMemory = 8 << 30

	zstdSkippable = 0x184D2A50
)

// limit is the largest payload of this kind, stored or decompressed.
func (k Kind) limit() int64 {
	switch k {
	case Body:
		return 1 << 30
	case Header, Skipped:
		return 64 << 20
	default:
		return 4 << 20
	}
}

// The options are constant and valid, so neither constructor can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true),
			zstd.WithLowerEncoderMem(true))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
)

func allowance(stored int64) int64 { return min(stored*expansion+slack, maxMemory) }

// Allowance is the memory that the values decoded from this frame may take.
func (f Frame) Allowance() int64 { return allowance(int64(len(f.Payload))) }

// Compress makes a frame of data, whose values take memory bytes when decoded.
// It pads a payload that would otherwise look like a decompression bomb.
func Compress(kind Kind, data []byte, memory int64) (Frame, error) {
	f := Frame{Kind: kind, Size: int64(len(data)), Payload: compressor().EncodeAll(data, nil)}
	if short := max(memory, f.Size) - f.Allowance(); short > 0 {
		padding := short/expansion + 1
		f.Payload = order.AppendUint32(order.AppendUint32(f.Payload, zstdSkippable), uint32(padding))
		f.Payload = append(f.Payload, make([]byte, padding)...)
	}
	if max(f.Size, int64(len(f.Payload))) > kind.limit() || memory > maxMemory {
		return Frame{}, fmt.Errorf("a part is over the limit of %d MiB; trace fewer layers", kind.limit()>>20)
	}
	return f, nil
}

// Decompress returns the payload's content, in buffer if that is large enough.
func (f Frame) Decompress(buffer []byte) ([]byte, error) {
	if int64(cap(buffer)) < f.Size {
		buffer = make([]byte, f.Size)
	}
	data, err := decompressor().DecodeAll(f.Payload, buffer[:0:f.Size])
	if err != nil {
		return nil, Damaged("%v", err)
	}
	if int64(len(data)) != f.Size {
		return nil, Damaged("a frame holds %d bytes in place of %d", len(data), f.Size)
	}
	return data, nil
}
