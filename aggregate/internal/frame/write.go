package frame

import "io"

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
