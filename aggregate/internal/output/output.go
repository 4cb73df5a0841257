// Package output replaces files atomically, and spares those that are not its to replace.
package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/internal/frame"
)

// maxName leaves room for what the temporary file adds to a name.
const maxName = 230

// A Target is a place to write.
type Target struct {
	Path string
	// Stream is true for a device, FIFO or descriptor, which can be written only in place.
	Stream bool
	// Private closes a new file to all other users.
	Private bool

	// seen is the plain file that was there when it was found, or last written.
	seen fs.FileInfo
}

// Find returns the target that path leads to, unless it is plainly unwritable.
func Find(path string) (Target, error) {
	info, err := os.Stat(path)
	switch {
	case path == "":
		err = errors.New("the name is empty")
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case info.IsDir():
		err = unix.EISDIR
	case info.Mode().Type() == fs.ModeDevice:
		err = errors.New("it is a disk")
	default:
		if err = unix.Access(path, unix.W_OK); err == nil && !info.Mode().IsRegular() {
			return Target{Path: path, Stream: true}, nil
		}
	}
	if err != nil {
		return Target{}, unwritable(path, err)
	}
	resolved, err := resolve(path)
	if err != nil {
		return Target{}, unwritable(path, err)
	}
	if isDescriptor(resolved) {
		return Target{Path: resolved, Stream: true, seen: info}, nil
	}
	if len(filepath.Base(resolved)) > maxName {
		return Target{}, unwritable(path, fmt.Errorf("the name is over %d bytes long", maxName))
	}
	return Target{Path: resolved, seen: info}, nil
}

// ErrOccupied is wrapped by the errors for a file that a profile must not replace.
var ErrOccupied = errors.New("a file that is not a profile has that name")

// FindForProfile is Find for a profile, which may replace only another profile or an empty file.
func FindForProfile(path string) (Target, error) {
	t, err := Find(path)
	if err != nil || t.seen == nil {
		return t, err
	}
	if t.seen.Size() > 0 && (t.Stream || !IsProfile(t.Path)) || !t.Stream && isOwnStream(t.seen) {
		return Target{}, unwritable(path, ErrOccupied)
	}
	return t, nil
}

// IsProfile is true for a plain file that begins like a profile, even a damaged one.
func IsProfile(path string) bool {
	_, err := frame.ParsePreamble(Head(path, frame.PreambleSize))
	return !errors.Is(err, frame.ErrForeign)
}

// Head returns the first bytes of a plain file, as far as they can be read.
func Head(path string, size int) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, size)
	read, _ := file.ReadAt(head, 0)
	return head[:read]
}

// isOwnStream is true for a file that the shell has opened for this process, and so for its job too.
func isOwnStream(file fs.FileInfo) bool {
	return slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		info, err := stream.Stat()
		return err == nil && os.SameFile(info, file)
	})
}

// CheckUnchanged fails if someone else has made or written the target since it was found or noted. It does not
// compare inodes, which some network file systems do not keep steady.
func (t Target) CheckUnchanged() error {
	now, err := os.Stat(t.Path)
	if err != nil || t.Stream && !now.Mode().IsRegular() {
		return nil // There is nothing to lose.
	}
	if t.seen != nil && now.Size() == t.seen.Size() &&
		(now.Size() == 0 && now.ModTime().Equal(t.seen.ModTime()) || IsProfile(t.Path)) {
		return nil
	}
	return unwritable(t.Path, ErrOccupied)
}

// Note keeps the file's size and time for CheckUnchanged. It returns nil if the file cannot be seen.
func (t *Target) Note() fs.FileInfo {
	t.seen, _ = os.Stat(t.Path)
	return t.seen
}

// resolve follows symbolic links, also to a file that does not exist yet. The
// caller's Stat has ruled out a loop. Paths are not cleaned before their links
// are followed, as that would change what ".." means.
func resolve(path string) (string, error) {
	folder, name := filepath.Split(path)
	folder, err := filepath.EvalSymlinks(folder + ".")
	if err != nil {
		return "", err
	}
	path = filepath.Join(folder, name)
	link, err := os.Readlink(path)
	if err != nil || isDescriptor(path) {
		return path, nil
	}
	if !strings.HasPrefix(link, "/") {
		link = folder + "/" + link
	}
	return resolve(link)
}

// isDescriptor is true for where /dev/stdout leads. Whoever holds that descriptor
// would not see a file that replaced theirs.
func isDescriptor(path string) bool {
	match, _ := filepath.Match("/proc/*/fd/*", path)
	return match
}

func unwritable(path string, err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write %q: %w; choose another place with -o", path, err)
}

// Scratch returns a new file in folder that has no name.
func Scratch(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, ".iotrace-scratch-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Scratch returns a nameless file beside the target, which shows that the target
// can be replaced. For a stream it is in the temporary folder.
func (t Target) Scratch() (*os.File, error) {
	if t.Stream {
		file, err := Scratch(os.TempDir())
		if err != nil {
			return nil, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
		}
		return file, nil
	}
	file, err := Scratch(filepath.Dir(t.Path))
	if err != nil {
		return nil, unwritable(t.Path, err)
	}
	return file, nil
}

// Reopen opens the file that Replace wrote, and no link that took its place.
func (t Target) Reopen() (*os.File, error) {
	return os.OpenFile(t.Path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
}

// Replace gives the target all that write writes or, unless it is a stream,
// leaves it as it was.
func (t Target) Replace(write func(io.Writer) error) error {
	if t.Stream {
		file, err := os.OpenFile(t.Path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return unwritable(t.Path, err)
		}
		return errors.Join(write(file), file.Close())
	}
	mode := os.FileMode(0o666)
	if t.Private {
		mode = 0o600
	}
	pending, err := renameio.NewPendingFile(t.Path, renameio.WithTempDir(filepath.Dir(t.Path)),
		renameio.WithPermissions(mode), renameio.WithExistingPermissions())
	if err != nil {
		return unwritable(t.Path, err)
	}
	defer pending.Cleanup() //nolint:errcheck // It has work only after another error.
	unfinished.Store(pending.Name(), nil)
	defer unfinished.Delete(pending.Name())
	if err := write(blamingWriter{pending, t.Path}); err != nil {
		return err
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return unwritable(t.Path, err)
	}
	return nil
}

// unfinished holds the names of the temporary files that Replace is writing.
var unfinished sync.Map

// RemoveUnfinished is for a process that is about to end in the middle of its work.
func RemoveUnfinished() {
	for name := range unfinished.Range {
		_ = os.Remove(name.(string)) // It may just have been finished.
	}
}

// A blamingWriter names the target in its errors, and not the temporary file.
type blamingWriter struct {
	to   io.Writer
	path string
}

func (w blamingWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	if err != nil {
		return n, unwritable(w.path, err)
	}
	return n, nil
}
