package frame

import (
	"errors"
	"io"
	"iter"
)

// A Ref says where a frame is, without its payload.
type Ref struct {
	Kind Kind
	// Checksum is that of the payload.
	Checksum     uint32
	offset       int64
	stored, size uint32
}

// Read returns the frame after testing its checksum.
func (ref Ref) Read(r io.ReaderAt) (Frame, error) {
	payload := make([]byte, ref.stored)
	if err := readAt(r, payload, ref.offset+headSize); err != nil {
		return Frame{}, err
	}
	if checksum(payload) != ref.Checksum {
		return Frame{}, Damaged("wrong checksum for the frame at byte %d", ref.offset)
	}
	return Frame{Kind: ref.Kind, Size: int64(ref.size), Payload: payload}, nil
}

func readAt(r io.ReaderAt, data []byte, offset int64) error {
	n, err := r.ReadAt(data, offset)
	switch {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return errTruncated
	}
	return err
}

// Scan yields the frames of a file of the given size, and reads no payloads. It
// yields an error last unless the file is whole.
func Scan(r io.ReaderAt, size int64) iter.Seq2[Ref, error] {
	return func(yield func(Ref, error) bool) {
		if err := scan(r, size, yield); err != nil {
			yield(Ref{}, err)
		}
	}
}

func scan(r io.ReaderAt, size int64, yield func(Ref, error) bool) error {
	preamble := make([]byte, max(0, min(size, PreambleSize)))
	if err := readAt(r, preamble, 0); err != nil {
		return err
	}
	length, err := ParsePreamble(preamble)
	if err != nil {
		return err
	}
	if length != 0 {
		// A tracer may have added a snapshot since the caller took the size.
		size = length
	}
	var (
		chain uint32
		last  Kind
		head  = make([]byte, headSize)
	)
	for offset := int64(PreambleSize); offset < size; {
		if err := readAt(r, head, offset); err != nil {
			return err
		}
		ref, err := parseHead(head, offset)
		if err != nil {
			return err
		}
		if offset += headSize + int64(ref.stored); offset > size {
			return errTruncated
		}
		if ref.Kind == End {
			if err := checkEnd(r, ref, chain); err != nil {
				return err
			}
		}
		if !yield(ref, nil) {
			return nil
		}
		chain, last = chained(chain, head), ref.Kind
	}
	if last != End {
		return errTruncated
	}
	return nil
}

func parseHead(head []byte, offset int64) (Ref, error) {
	if !sealed(head) {
		return Ref{}, Damaged("no frame at byte %d", offset)
	}
	ref := Ref{
		Kind: Kind(head[0]), offset: offset,
		stored: order.Uint32(head[1:]), size: order.Uint32(head[5:]), Checksum: order.Uint32(head[9:]),
	}
	if int64(max(ref.stored, ref.size)) > ref.Kind.limit() || int64(ref.size) > allowance(int64(ref.stored)) {
		return Ref{},
			Damaged("the frame at byte %d is oversized: %d bytes that expand to %d", offset, ref.stored, ref.size)
	}
	return ref, nil
}

func checkEnd(r io.ReaderAt, ref Ref, chain uint32) error {
	end, err := ref.Read(r)
	if err == nil && (len(end.Payload) != 4 || order.Uint32(end.Payload) != chain) {
		return Damaged("frames before byte %d are missing or out of order", ref.offset)
	}
	return err
}
