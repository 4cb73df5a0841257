package aggregate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/internal/synthetic"
)

var smallJob = synthetic.Job{Nodes: 6, RanksPerNode: 2, RowsPerRank: 7, EventsPerRank: 3}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func refused(t failer, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

func bytesOf(t failer, p profile.Profile) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, profile.Write(&file, p))
	return file.Bytes()
}

func merged(t failer, options Options, paths ...string) profile.Profile {
	t.Helper()
	p, err := Open(paths, options)
	must(t, err)
	return p
}

func savedJob(t testing.TB, job synthetic.Job) (folder string, files []string) {
	t.Helper()
	folder = t.TempDir()
	must(t, job.Save(folder))
	files, err := profileFiles(folder)
	must(t, err)
	return folder, files
}

// spoil flips a bit in the rows, which only a full read notices.
func spoil(t *testing.T, file string) {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	data[len(data)/2] ^= 1
	must(t, os.WriteFile(file, data, 0o600))
}

func TestFolderGivesItsProfilesOnce(t *testing.T) {
	folder, files := savedJob(t, smallJob)
	for _, other := range []string{".hidden.iotrace", ".p.iotrace123", "notes.txt"} {
		must(t, os.WriteFile(filepath.Join(folder, other), []byte("junk"), 0o600))
	}
	must(t, unix.Mkfifo(filepath.Join(folder, "pipe.iotrace"), 0o600))
	if !bytes.Equal(bytesOf(t, smallJob), bytesOf(t, merged(t, Options{}, files[3], folder, t.TempDir(), folder))) {
		t.Error("the merge is not the job")
	}
}

func TestNothingToMerge(t *testing.T) {
	_, err := Open([]string{t.TempDir()}, Options{})
	refused(t, err, "holds no *.iotrace")
	_, err = Open([]string{"absent"}, Options{SkipDamaged: true})
	refused(t, err, `"absent"`, "no such file")
}

func TestRunsAreMixedOnlyOnRequest(t *testing.T) {
	other := smallJob
	other.Run = "other"
	one, _ := savedJob(t, smallJob)
	two, _ := savedJob(t, other)
	_, err := Open([]string{one, two}, Options{})
	refused(t, err, one, two, "--mix-jobs")
	if n := len(merged(t, Options{MixJobs: true}, one, two).Headers()); n != 12 {
		t.Errorf("got %d parts, want 12", n)
	}
}

func TestDamagedPartsAreNamedAndSkipped(t *testing.T) {
	folder, files := savedJob(t, smallJob)
	out := filepath.Join(t.TempDir(), "out")
	spoil(t, files[0])
	refused(t, profile.Save(out, merged(t, Options{}, folder)), files[0], "damaged", "--skip-damaged")
	must(t, os.Truncate(files[4], 100))
	_, err := Open([]string{folder}, Options{})
	refused(t, err, files[4], "truncated", "--skip-damaged")

	must(t, profile.Save(out, merged(t, Options{SkipDamaged: true}, folder)))
	// The warnings must outlive the part that shows them.
	later := smallJob.Part(1)
	later.Sequence++
	must(t, profile.Save(files[1], profile.Of(later)))
	again := merged(t, Options{}, out, files[1], out)
	headers := again.Headers()
	warnings := headers[0].Warnings
	if len(headers) != 4 || len(warnings) != 2 || !warnings[0].Incomplete ||
		!strings.Contains(warnings[0].Text, files[0]) || !strings.Contains(warnings[1].Text, files[4]) {
		t.Errorf("got %d parts with the warnings %v", len(headers), warnings)
	}
	for part, err := range again.Parts() {
		must(t, err)
		if !slices.Equal(part.Warnings, headers[0].Warnings) {
			t.Errorf("a part has other warnings than its header: %v", part.Warnings)
		}
		headers = headers[1:]
	}
}

func TestOutputMayBeAnInput(t *testing.T) {
	folder, files := savedJob(t, smallJob)
	must(t, profile.Save(files[2], merged(t, Options{}, folder)))
	if !bytes.Equal(bytesOf(t, smallJob), bytesOf(t, merged(t, Options{}, files[2]))) {
		t.Error("the merge is not the job")
	}
}

func TestMoreFilesThanDescriptors(t *testing.T) {
	job := synthetic.Job{Nodes: 100, RanksPerNode: 1, RowsPerRank: 1}
	folder, _ := savedJob(t, job)
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 32, Max: limit.Max}))
	defer func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	node := 0
	for part, err := range merged(t, Options{}, folder).Parts() {
		must(t, err)
		if part.Processes[0].Rank != node {
			t.Fatalf("part %d has rank %d", node, part.Processes[0].Rank)
		}
		node++
	}
	if node != job.Nodes {
		t.Errorf("got %d parts", node)
	}
}

func TestProgressShowsOnlyOnLongWork(t *testing.T) {
	var terminal strings.Builder
	p := newProgress(&terminal)
	p.next = time.Now().Add(time.Hour)
	p.show("parts read", 1, 3)
	p.next = time.Time{}
	p.show("parts read", 2, 3)
	p.show("parts read", 3, 3)
	if want := fmt.Sprintf("%s2 of 3 parts read\r%[1]s", eraseLine); terminal.String() != want {
		t.Errorf("got %q, want %q", terminal.String(), want)
	}
}
