package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func opened(t testing.TB, path string) []loadedPart {
	t.Helper()
	p, err := Open(path)
	must(t, err)
	return load(t, p)
}

func namesIn(t *testing.T, folder string) []string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestFailedSaveKeepsTheOldProfile(t *testing.T) {
	t.Chdir(t.TempDir())
	part := fullPart(t)
	must(t, Save("p", Of(part)))
	broken := *part
	broken.Events = func(yield func(Event, error) bool) { yield(Event{}, errors.New("no luck")) }
	refused(t, Save("p", Of(part, &broken)), "no luck")
	same(t, load(t, Of(part)), opened(t, "p"))
	same(t, []string{"p"}, namesIn(t, "."))
}

func TestSaveKeepsLinksAndPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("deep/er", 0o700))
	must(t, os.Symlink("deep/er", "folder"))
	must(t, os.Symlink("../real", "folder/link"))
	must(t, Save("folder/link", Of()))
	must(t, os.Chmod("deep/real", 0o640))
	must(t, Save("folder/link", Of(fullPart(t))))

	same(t, 1, len(opened(t, "deep/real")))
	_, err := os.Readlink("folder/link")
	must(t, err)
	info, err := os.Stat("deep/real")
	must(t, err)
	same(t, 0o640, info.Mode())
}

func TestProfilePassesThroughAFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	must(t, unix.Mkfifo(path, 0o600))
	p, saved := Of(fullPart(t)), make(chan error)
	go func() { saved <- Save(path, p) }()
	same(t, load(t, p), opened(t, path))
	must(t, <-saved)
	info, err := os.Stat(path)
	must(t, err)
	same(t, os.ModeNamedPipe, info.Mode().Type())
}

func TestSaveToADescriptorWritesItsFile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "redirected"))
	must(t, err)
	defer file.Close()
	path := fmt.Sprintf("/dev/fd/%d", file.Fd())
	must(t, Save(path, Of(fullPart(t))))
	same(t, 1, len(opened(t, path)))
}

func TestEndlessStreamIsRefused(t *testing.T) {
	_, err := Open("/dev/zero")
	refused(t, err, "/dev/zero", "not an iotrace profile")
}

func TestFileReplacedAfterOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p")
	for _, final := range []bool{false, true} {
		part := fullPart(t)
		part.Final = final
		must(t, Save(path, Of(part)))
		p, err := Open(path)
		must(t, err)
		must(t, Save(path, Of(&Part{})))
		if final {
			_, err = tryLoad(p)
			refused(t, err, path, "changed while it was read")
		} else {
			same(t, load(t, Of(part)), load(t, p))
		}
	}
}
