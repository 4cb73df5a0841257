package profile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"iotrace/aggregate/internal/frame"
	"iotrace/aggregate/internal/output"
)

// Extension ends the name of a profile file.
const Extension = ".iotrace"

// maxHeld bounds the snapshots that a Set keeps in memory, because their
// tracers will soon replace the files.
const maxHeld = 128 << 20

// Open reads the headers of a profile file. The rest is read when it is asked
// for, so the file must stay. There is nothing to close.
func Open(path string) (Profile, error) {
	var set Set
	if err := set.AddFile(path); err != nil {
		return nil, err
	}
	return &set, nil
}

// Read is Open for the first size bytes of r, which errors will call name.
func Read(r io.ReaderAt, size int64, name string) (Profile, error) {
	var set Set
	if err := set.Add(r, size, name); err != nil {
		return nil, err
	}
	return &set, nil
}

// Add adds the parts in the first size bytes of r, which errors will call name.
// Even with an error, it adds those that it could find.
func (s *Set) Add(r io.ReaderAt, size int64, name string) error {
	return s.index(&source{name: name, reader: r}, r, size)
}

// AddFile is Add for a file or a pipe.
func (s *Set) AddFile(path string) error {
	from := &source{name: path}
	file, err := os.Open(path)
	if err != nil {
		return from.blame(err)
	}
	defer file.Close()
	if from.identity, err = file.Stat(); err != nil {
		return from.blame(err)
	}
	if !from.identity.Mode().IsRegular() {
		spool, size, err := spoolStream(file)
		if err != nil {
			return from.blame(err)
		}
		return s.Add(spool, size, path)
	}

	before, size := len(s.parts), from.identity.Size()
	if err := s.index(from, file, size); err != nil {
		return err
	}
	live := slices.ContainsFunc(s.parts[before:], func(p *storedPart) bool { return !p.header.Final })
	if live && s.held+size <= maxHeld {
		data, err := io.ReadAll(io.LimitReader(file, maxHeld))
		if err != nil {
			return from.blame(err)
		}
		from.reader = bytes.NewReader(data)
		s.held += size
	}
	return nil
}

// spoolStream copies a stream to a file, unless its first bytes rule it out.
func spoolStream(stream io.Reader) (*os.File, int64, error) {
	preamble, err := io.ReadAll(io.LimitReader(stream, frame.PreambleSize))
	if err != nil {
		return nil, 0, err
	}
	if _, err := frame.ParsePreamble(preamble); err != nil {
		return nil, 0, err
	}
	spool, err := output.Scratch(os.TempDir())
	if err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(spool, io.MultiReader(bytes.NewReader(preamble), stream))
	if err != nil {
		return nil, 0, errors.Join(
			fmt.Errorf("copying the stream: %w; set TMPDIR to a folder with room", err),
			spool.Close(),
		)
	}
	return spool, size, nil
}

// index adds the parts of one file, and returns the first fault in it.
func (s *Set) index(from *source, r io.ReaderAt, size int64) error {
	var (
		fault error
		part  = &storedPart{source: from}
		// revisable is true right after a part, and the end frame that may follow it.
		revisable bool
	)
	for ref, err := range frame.Scan(r, size) {
		switch {
		case err != nil:
		case ref.Kind == frame.Events:
			part.events = append(part.events, ref)
		case ref.Kind == frame.Skipped:
			var skipped []string
			if err = decodeAt(r, ref, func(c *coder) { skippedFields(c, &skipped) }); err == nil {
				s.skipped = append(s.skipped, skipped...)
			}
		case ref.Kind == frame.Revise && revisable:
			last := len(s.parts) - 1
			part.events, s.parts = s.parts[last].events, s.parts[:last]
		case ref.Kind == frame.Revise:
			err = frame.Damaged("a snapshot revises no part")
		case ref.Kind == frame.End:
			if len(part.events)+len(part.rest) > 0 {
				err = frame.Damaged("a part has no header")
			}
		case ref.Kind == frame.Header:
			if err = part.readHeader(r, ref); err == nil {
				s.parts = append(s.parts, part)
			}
			part = &storedPart{source: from}
		case ref.Kind == frame.Body || len(part.rest) > 0:
			part.rest = append(part.rest, ref)
		}
		revisable = err == nil && (ref.Kind == frame.Header || ref.Kind == frame.End && revisable)
		fault = cmp.Or(fault, err)
	}
	if fault != nil {
		return from.blame(fault)
	}
	return nil
}

func (s *storedPart) readHeader(r io.ReaderAt, ref frame.Ref) error {
	if len(s.rest) == 0 {
		return frame.Damaged("a part has no body")
	}
	s.rest = append(s.rest, ref)
	return decodeAt(r, ref, func(c *coder) { headerFields(c, &s.header) })
}

func decodeAt(r io.ReaderAt, ref frame.Ref, decode func(*coder)) error {
	f, err := ref.Read(r)
	if err != nil {
		return err
	}
	return decodeFrame(f, decode)
}
