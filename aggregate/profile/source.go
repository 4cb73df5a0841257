package profile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"

	"iotrace/aggregate/internal/frame"
)

// A source is where frames are stored: in reader, or else in the file called
// name. That file is open only while it is read, as there may be thousands.
type source struct {
	name     string
	reader   io.ReaderAt
	identity fs.FileInfo
}

// blame puts the source's name before an error.
func (s *source) blame(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == s.name {
		err = fmt.Errorf("%w; give a profile that you can read", pathErr.Err)
	}
	return fmt.Errorf("%q: %w", s.name, err)
}

func (s *source) frames(refs []frame.Ref) iter.Seq2[frame.Frame, error] {
	return func(yield func(frame.Frame, error) bool) {
		reader := s.reader
		if reader == nil && len(refs) > 0 {
			file, err := os.Open(s.name)
			if err != nil {
				yield(frame.Frame{}, s.blame(err))
				return
			}
			defer file.Close()
			reader = file
		}
		for _, ref := range refs {
			f, err := ref.Read(reader)
			if err != nil {
				yield(f, s.blame(s.explain(err)))
				return
			}
			if !yield(f, nil) {
				return
			}
		}
	}
}

// explain tells a file that was replaced from one that is damaged.
func (s *source) explain(err error) error {
	if s.reader != nil {
		return err
	}
	now, statErr := os.Stat(s.name)
	if statErr == nil && (!os.SameFile(now, s.identity) || !now.ModTime().Equal(s.identity.ModTime())) {
		return errors.New("the file changed while it was read; try again")
	}
	return err
}
