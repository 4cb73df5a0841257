package profile

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/internal/testenv"
)

func tables(final bool) *Part {
	return &Part{
		Header:    Header{ID: "id", Final: final},
		Functions: []Function{{Name: "write"}}, Paths: []Path{{Parent: NoPath}},
		Files: []File{{}}, Objects: []string{""}, Processes: []Process{{PID: 7}},
	}
}

// numbered gives events that do not compress to nothing.
func numbered(n int) Event {
	return Event{Start: int64(n) * 1000, Offset: int64(n), Request: rand.NewPCG(uint64(n), 0).Uint64()}
}

func addEvents(r *Recording, from, to int) {
	for n := from; n < to; n++ {
		r.AddEvent(numbered(n))
	}
}

func checkEvents(t *testing.T, part loadedPart, atLeast, atMost int) {
	t.Helper()
	if n := len(part.AllEvents); n < atLeast || n > atMost {
		t.Fatalf("got %d events, want %d to %d", n, atLeast, atMost)
	}
	for n, event := range part.AllEvents {
		if event != numbered(n) {
			t.Fatalf("event %d is %+v", n, event)
		}
	}
}

func record(t testing.TB, path string) *Recording {
	t.Helper()
	r, err := NewRecording(path)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func save(t testing.TB, r *Recording, part *Part) string {
	t.Helper()
	where, err := r.Save(part)
	must(t, err)
	return where
}

func warned(t *testing.T, part loadedPart, words string) {
	t.Helper()
	if !slices.ContainsFunc(part.Warnings,
		func(w Warning) bool { return w.Incomplete && strings.Contains(w.Text, words) }) {
		t.Fatalf("no warning says %q: %v", words, part.Warnings)
	}
}

func TestNewRecordingTouchesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Save("old", Of(fullPart(t))))
	addEvents(record(t, "old"), 0, 50_000)
	record(t, "new")
	same(t, []string{"old"}, namesIn(t, "."))
	same(t, load(t, Of(fullPart(t))), opened(t, "old"))

	for _, path := range []string{"", ".", "none/p", "none/", "old/p", "/proc/p", strings.Repeat("n", 231)} {
		_, err := NewRecording(path)
		refused(t, err, "cannot write", "-o")
	}
}

func TestLongestNameCanBeSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 230))
	same(t, path, save(t, record(t, path), tables(true)))
}

func TestSnapshotsDoNotCopyEventsAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	r := record(t, "p.iotrace")
	var first os.FileInfo
	for i := range 6 {
		addEvents(r, i*20_000, (i+1)*20_000)
		same(t, "p.iotrace", save(t, r, tables(i == 5)))
		parts := opened(t, "p.iotrace")
		same(t, load(t, r.Profile())[0].Header, parts[0].Header)
		same(t, []int{1, i}, []int{len(parts), parts[0].Sequence})
		checkEvents(t, parts[0], (i+1)*20_000, (i+1)*20_000)

		info, err := os.Stat("p.iotrace")
		must(t, err)
		if first == nil {
			first = info
		}
		same(t, true, os.SameFile(first, info))
	}
	checkEvents(t, load(t, r.Profile())[0], 120_000, 120_000)
	same(t, []string{"p.iotrace"}, namesIn(t, "."))

	whole, err := os.ReadFile("p.iotrace")
	must(t, err)
	_, err = tryDecode(whole[:first.Size()])
	refused(t, err, "truncated")
	checkEvents(t, decoded(t, append(whole, "the start of a snapshot that was cut off"...))[0], 120_000, 120_000)
}

func TestDeadSnapshotsDoNotPileUp(t *testing.T) {
	t.Chdir(t.TempDir())
	r := record(t, "p.iotrace")
	addEvents(r, 0, 50)
	var sizes []int64
	for range 40 {
		save(t, r, tables(false))
		info, err := os.Stat("p.iotrace")
		must(t, err)
		sizes = append(sizes, info.Size())
	}
	if slices.Max(sizes) > 2*sizes[0] {
		t.Errorf("the file kept growing: %v", sizes)
	}
}

func TestEventsMayBeAheadOfTheTables(t *testing.T) {
	t.Chdir(t.TempDir())
	r := record(t, "p.iotrace")
	r.AddEvent(Event{Process: 1})
	part := tables(false)
	save(t, r, part)
	same(t, 0, len(opened(t, "p.iotrace")[0].AllEvents))

	part.Processes, part.Final = append(part.Processes, Process{}), true
	r.AddEvent(Event{File: 9})
	save(t, r, part)
	same(t, []Event{{Process: 1}}, opened(t, "p.iotrace")[0].AllEvents)
	warned(t, opened(t, "p.iotrace")[0], "left out")
}

func TestSaveWhileEventsArrive(t *testing.T) {
	t.Chdir(t.TempDir())
	r := record(t, "p.iotrace")
	var adder sync.WaitGroup
	adder.Go(func() { addEvents(r, 0, 100_000) })
	for range 10 {
		save(t, r, tables(false))
		checkEvents(t, opened(t, "p.iotrace")[0], 0, 100_000)
	}
	adder.Wait()
	save(t, r, tables(true))
	checkEvents(t, opened(t, "p.iotrace")[0], 100_000, 100_000)
}

func TestKilledRecorderLeavesItsLastSnapshot(t *testing.T) {
	const variable, batch = "IOTRACE_TEST_RECORD_TO", 1000
	if path := os.Getenv(variable); path != "" {
		r := record(t, path)
		for n := 0; ; n += batch {
			addEvents(r, n, n+batch)
			save(t, r, tables(false))
			fmt.Println()
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 15 {
		path := filepath.Join(t.TempDir(), "p.iotrace")
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+path)
		pipe, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		lines, saves := bufio.NewScanner(pipe), 0
		for lines.Scan() {
			if saves++; saves == 1 {
				time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
				must(t, child.Process.Kill())
			}
		}
		refused(t, child.Wait(), "killed")
		part := opened(t, path)[0]
		same(t, false, part.Final)
		checkEvents(t, part, saves*batch, (saves+1)*batch)
	}
}

func TestVanishedFolder(t *testing.T) {
	folder, temporary, home := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("HOME", home)
	r := record(t, filepath.Join(folder, "p"))
	addEvents(r, 0, 1000)
	save(t, r, tables(false))

	for _, step := range [][2]string{{folder, temporary}, {temporary, home}} {
		must(t, os.RemoveAll(step[0]))
		same(t, step[1], filepath.Dir(save(t, r, tables(false))))
		where := save(t, r, tables(true))
		same(t, []string{filepath.Base(where)}, namesIn(t, step[1]))
		checkEvents(t, opened(t, where)[0], 1000, 1000)
	}
	must(t, os.RemoveAll(home))
	_, err := r.Save(tables(true))
	refused(t, err, "cannot write", folder)
	checkEvents(t, load(t, r.Profile())[0], 1000, 1000)
}

func smallDisk(t *testing.T, size string) string {
	t.Helper()
	folder := t.TempDir()
	err := unix.Mount("tmpfs", folder, "tmpfs", 0, "size="+size)
	testenv.Require(t, err == nil, "mounting a small disk needs root: %v", err)
	t.Cleanup(func() { must(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	return folder
}

func TestFullDisk(t *testing.T) {
	const events = 200_000
	folder, roomy, tiny := smallDisk(t, "1m"), t.TempDir(), smallDisk(t, "16k")
	t.Setenv("HOME", tiny)
	t.Setenv("TMPDIR", roomy)
	path := filepath.Join(folder, "p")
	r := record(t, path)
	addEvents(r, 0, 1000)
	save(t, r, tables(false))
	addEvents(r, 1000, events)
	r.spool.flush()
	// The events have left room, which the job now takes.
	must(t, os.WriteFile(filepath.Join(folder, "result"), make([]byte, 100<<10), 0o644))
	refused(t, os.WriteFile(filepath.Join(folder, "result"), make([]byte, 1<<20), 0o644), "no space left")
	same(t, roomy, filepath.Dir(save(t, r, tables(false))))

	where := save(t, r, tables(true))
	same(t, roomy, filepath.Dir(where))
	part := opened(t, where)[0]
	warned(t, part, fmt.Sprintf("%d events could not be written (the disk is nearly full", events-len(part.AllEvents)))
	same(t, []string{"result"}, namesIn(t, folder))

	must(t, os.RemoveAll(roomy))
	part = opened(t, save(t, r, tables(true)))[0]
	warned(t, part, "The events could not be saved")
	same(t, tables(true).Processes, part.Processes)
}

func TestASnapshotGivesItsRoomBack(t *testing.T) {
	folder, roomy := smallDisk(t, "70m"), t.TempDir()
	t.Setenv("TMPDIR", roomy)
	path := filepath.Join(folder, "p"+Extension)
	r := record(t, path)
	same(t, path, save(t, r, tables(false)))
	must(t, os.WriteFile(filepath.Join(folder, "result"), make([]byte, 8<<20), 0o644))
	same(t, roomy, filepath.Dir(save(t, r, tables(false))))
	same(t, []string{"result"}, namesIn(t, folder))
	same(t, path, save(t, r, tables(true)))
	same(t, 0, len(namesIn(t, roomy)))
}

func TestOtherFilesAreNeverReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("data", []byte("precious"), 0o600))
	must(t, os.Symlink("data", "link"+Extension))
	for _, path := range []string{"data", "link" + Extension} {
		_, err := NewRecording(path)
		refused(t, err, "not a profile")
		refused(t, Save(path, Of()), "not a profile")
	}

	must(t, os.WriteFile("empty", nil, 0o600))
	for path, content := range map[string]string{"new": "", "empty": "result", "new" + Extension: "result"} {
		r := record(t, path)
		if snapshot := save(t, r, tables(false)); (snapshot == path) != (filepath.Ext(path) == Extension) {
			t.Errorf("a snapshot for %s went to %s", path, snapshot)
		}
		must(t, os.WriteFile(path, []byte(content), 0o600))
		same(t, true, opened(t, save(t, r, tables(true)))[0].Final)
		kept, err := os.ReadFile(path)
		must(t, err)
		same(t, content, string(kept))
	}
}

func TestASnapshotBesideThePathGoesInTheEnd(t *testing.T) {
	t.Chdir(t.TempDir())
	r := record(t, "p")
	save(t, r, tables(false))
	same(t, "p", save(t, r, tables(true)))
	same(t, []string{"p"}, namesIn(t, "."))
}

func TestRecordingToAFIFOWritesOnlyTheFinalProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	must(t, unix.Mkfifo(path, 0o600))
	r := record(t, path)
	addEvents(r, 0, 10)
	save(t, r, tables(false))
	saved := make(chan error)
	go func() {
		_, err := r.Save(tables(true))
		saved <- err
	}()
	checkEvents(t, opened(t, path)[0], 10, 10)
	must(t, <-saved)
}

func BenchmarkAddEvent(b *testing.B) {
	r := record(b, filepath.Join(b.TempDir(), "p"))
	n := int64(0)
	for b.Loop() {
		n++
		took := 2000 + rand.Int64N(4000)
		r.AddEvent(Event{TID: 4321, Start: n*9000 + took, Duration: took, SelfTime: took, Bytes: 4096,
			Offset: n * 4096})
	}
	b.ReportMetric(float64(r.spool.flush().size)/float64(n), "disk-B/op")
}
