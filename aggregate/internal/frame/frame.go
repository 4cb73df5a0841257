// Package frame is the container of a profile file: a preamble, and then a
// chain of checksummed frames. docs/internals/file-format.md gives the layout.
package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// A Kind says what a frame holds. Readers pass over kinds they do not know.
type Kind byte

// The kinds of frame.
const (
	Events  Kind = 'E'
	Body    Kind = 'B'
	Header  Kind = 'H'
	Skipped Kind = 'S'
	Revise  Kind = 'R'
	End     Kind = 'Z'
)

// PreambleSize is the number of bytes before the first frame.
const PreambleSize = 24

const (
	magic    = "\x89iotrace"
	version  = 1
	headSize = 17

	remedy = "copy it again, or read what is left with iotrace report --skip-damaged"
)

var (
	// ErrDamaged is wrapped by the errors for bytes that are not as they were written.
	ErrDamaged = errors.New("the profile is damaged")
	// ErrForeign is wrapped by the errors for other kinds of file.
	ErrForeign = errors.New("not an iotrace profile; give a file that iotrace wrote, or a folder of them")

	errTruncated = errors.New("the profile is truncated; " + remedy)

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.LittleEndian
)

// Damaged returns an ErrDamaged with its cause and remedy.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s); %s", ErrDamaged, fmt.Sprintf(format, args...), remedy)
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func seal(data []byte) []byte { return order.AppendUint32(data, checksum(data)) }

func sealed(data []byte) bool {
	end := len(data) - 4
	return checksum(data[:end]) == order.Uint32(data[end:])
}

// Preamble returns the start of a file of which only the first length bytes
// count. With length 0 they all do.
func Preamble(length int64) []byte {
	return seal(order.AppendUint64(order.AppendUint32([]byte(magic), version), uint64(length)))
}

// ParsePreamble returns the length in a file's first PreambleSize bytes.
func ParsePreamble(data []byte) (int64, error) {
	known := min(len(data), len(magic))
	switch {
	case len(data) == 0:
		return 0, fmt.Errorf("the file is empty, so %w", ErrForeign)
	case string(data[:known]) != magic[:known]:
		return 0, ErrForeign
	case len(data) < PreambleSize:
		return 0, errTruncated
	case order.Uint32(data[8:]) > version:
		return 0, fmt.Errorf("the profile is in a newer format (%d) than this iotrace reads (%d); upgrade iotrace",
			order.Uint32(data[8:]), version)
	case !sealed(data[:PreambleSize]) || order.Uint32(data[8:]) == 0 || int64(order.Uint64(data[12:])) < 0:
		return 0, Damaged("bad preamble")
	}
	return int64(order.Uint64(data[12:])), nil
}

// A Frame is a payload as it is stored.
type Frame struct {
	Kind Kind
	// Size is that of the payload once it is decompressed.
	Size    int64
	Payload []byte
}

func (f Frame) head() []byte {
	head := append(make([]byte, 0, headSize), byte(f.Kind))
	head = order.AppendUint32(head, uint32(len(f.Payload)))
	head = order.AppendUint32(head, uint32(f.Size))
	return seal(order.AppendUint32(head, checksum(f.Payload)))
}

// chained extends the checksum that ties a file's frames together. It leaves
// out the head's own checksum, with which every head has the same CRC.
func chained(chain uint32, head []byte) uint32 {
	return crc32.Update(chain, castagnoli, head[:headSize-4])
}

// A Writer adds frames to a file. A copy with another To continues that file.
type Writer struct {
	To io.Writer
	// Length is that of the file so far.
	Length int64
	chain  uint32
}

// Begin writes the preamble of a file in which every byte counts.
func (w *Writer) Begin() error { return w.write(Preamble(0)) }

// Add writes a frame and returns its place.
func (w *Writer) Add(f Frame) (Ref, error) {
	head := f.head()
	ref, err := parseHead(head, w.Length)
	if err != nil {
		return Ref{}, err
	}
	w.chain = chained(w.chain, head)
	if err := w.write(head); err != nil {
		return Ref{}, err
	}
	return ref, w.write(f.Payload)
}

// End writes the frame without which a file is truncated.
func (w *Writer) End() error {
	_, err := w.Add(Frame{Kind: End, Payload: order.AppendUint32(nil, w.chain)})
	return err
}

func (w *Writer) write(data []byte) error {
	n, err := w.To.Write(data)
	w.Length += int64(n)
	return err
}
