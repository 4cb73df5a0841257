package profile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"iotrace/aggregate/internal/frame"
	"iotrace/aggregate/internal/output"
)

// Write writes p in the file format. Parts that come from a file are copied,
// after a test of their checksums.
func Write(w io.Writer, p Profile) error {
	return writeFile(&frame.Writer{}, w, func(w *frame.Writer) error {
		if set, stored := p.(*Set); stored {
			return set.copyTo(w)
		}
		for part, err := range p.Parts() {
			if err != nil {
				return err
			}
			if err := writePart(w, part); err != nil {
				return err
			}
		}
		return nil
	})
}

// Save writes p to path, which at any moment holds either its old content or
// all of the new. A symbolic link, device or FIFO is written through. A
// file that is neither a profile nor empty is never replaced.
func Save(path string, p Profile) error {
	target, err := output.FindForProfile(path)
	if err != nil {
		return err
	}
	return target.Replace(func(w io.Writer) error { return Write(w, p) })
}

// writeFile begins a file, or continues the one that w has written, and ends it.
func writeFile(w *frame.Writer, to io.Writer, content func(*frame.Writer) error) error {
	buffered := bufio.NewWriterSize(to, 256<<10)
	w.To = buffered
	if w.Length == 0 {
		if err := w.Begin(); err != nil {
			return err
		}
	}
	if err := content(w); err != nil {
		return err
	}
	if err := w.End(); err != nil {
		return err
	}
	return buffered.Flush()
}

func writePart(w *frame.Writer, part *Part) error {
	repaired := 0
	if part.HasEvents && part.Events != nil {
		var err error
		if repaired, err = writeEvents(w, part); err != nil {
			return err
		}
	}
	frames, err := encodePart(part, repaired)
	if err != nil {
		return err
	}
	return addFrames(w, frames...)
}

func writeEvents(w *frame.Writer, part *Part) (repaired int, err error) {
	var chunk eventChunk
	flush := func() error {
		if chunk.events == 0 {
			return nil
		}
		repaired += chunk.repaired
		f, err := chunk.frame(frame.Events)
		if err != nil {
			return err
		}
		chunk.reset()
		return addFrames(w, f)
	}
	tables := part.tableSizes()
	for event, err := range part.Events {
		if err != nil {
			return 0, fmt.Errorf("reading events: %w", err)
		}
		if !tables.holdEvent(&event) {
			return 0, errors.New("an event points outside the part's tables; report this as a bug")
		}
		if chunk.add(event) {
			if err := flush(); err != nil {
				return 0, err
			}
		}
	}
	err = flush()
	return repaired, err
}

func addFrames(w *frame.Writer, frames ...frame.Frame) error {
	for _, f := range frames {
		if _, err := w.Add(f); err != nil {
			return err
		}
	}
	return nil
}

func copyFrames(w *frame.Writer, from *source, refs []frame.Ref) error {
	for f, err := range from.frames(refs) {
		if err != nil {
			return err
		}
		if err := addFrames(w, f); err != nil {
			return err
		}
	}
	return nil
}
