package profile

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"iotrace/aggregate/internal/frame"
	"iotrace/aggregate/internal/output"
)

// A snapshot is a part that is ready to be written.
type snapshot struct {
	final  bool
	spool  *source
	events spooled
	frames []frame.Frame
}

// writeTo writes the snapshot without its first known frames of events.
func (s snapshot) writeTo(w *frame.Writer, known int) error {
	if err := copyFrames(w, s.spool, s.events.frames[known:]); err != nil {
		return err
	}
	return addFrames(w, s.frames...)
}

// A journal is a profile file that takes one snapshot after another. With many
// events it grows in place, so that they are not copied every time.
type journal struct {
	target output.Target
	// file is the one last written, or nil if it cannot be added to.
	file   fs.FileInfo
	writer frame.Writer
	events spooled
}

// save never replaces what someone else has written. Only a final part may use the disk space that is kept for the job.
func (j *journal) save(s snapshot) error {
	if err := j.target.CheckUnchanged(); err != nil {
		return err
	}
	if !s.final && !j.target.HasRoomToSpare(j.growth(s)) {
		return errNearlyFull
	}
	if j.worthExtending(s) && j.extend(s) == nil {
		return nil
	}
	return j.replace(s)
}

// growth is about how much more room the disk needs for saving a snapshot.
func (j *journal) growth(s snapshot) int64 {
	size := s.events.size
	if j.worthExtending(s) {
		size -= j.events.size
	}
	for _, f := range s.frames {
		size += int64(len(f.Payload))
	}
	return size
}

// discard removes the file that the journal wrote, if it is still that.
func (j *journal) discard() {
	if j.file != nil && !j.target.Stream && j.target.CheckUnchanged() == nil {
		_ = os.Remove(j.target.Path) // A later save of the same part takes precedence anyway.
	}
	j.file = nil
}

// worthExtending is true while a file's old snapshots are smaller than its events. Past that the file is written anew,
// so copying the events never costs more than writing the snapshots did.
func (j *journal) worthExtending(s snapshot) bool {
	dead := j.writer.Length - j.events.size
	if s.final {
		dead *= 8
	}
	return j.file != nil && dead < s.events.size
}

func (j *journal) replace(s snapshot) error {
	var w frame.Writer
	err := j.target.Replace(func(to io.Writer) error {
		return writeFile(&w, to, func(w *frame.Writer) error { return s.writeTo(w, 0) })
	})
	if err != nil {
		return err
	}
	j.writer, j.events = w, s.events
	// Without its identity, the file is simply replaced again next time.
	j.file = j.target.Note()
	return nil
}

// extend adds a snapshot past the length in the preamble, where readers do not
// look, and then moves that length. One small write thus makes all of it appear.
func (j *journal) extend(s snapshot) (err error) {
	file, err := j.target.Reopen()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !os.SameFile(info, j.file) || info.Size() != j.writer.Length {
		return errors.New("someone else changed the file")
	}
	w := j.writer
	if err := commit(file, w.Length); err != nil {
		return err
	}
	err = writeFile(&w, io.NewOffsetWriter(file, w.Length), func(w *frame.Writer) error {
		if err := addFrames(w, frame.Frame{Kind: frame.Revise}); err != nil {
			return err
		}
		return s.writeTo(w, len(j.events.frames))
	})
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		// The job may need the room.
		return errors.Join(err, file.Truncate(j.writer.Length))
	}
	if err := commit(file, w.Length); err != nil {
		return err
	}
	j.writer, j.events, j.file = w, s.events, j.target.Note()
	return nil
}

func commit(file *os.File, length int64) error {
	if _, err := file.WriteAt(frame.Preamble(length), 0); err != nil {
		return err
	}
	return file.Sync()
}
