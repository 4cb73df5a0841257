package tests

import (
	"fmt"
	"strings"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/tests/internal/harness"
)

func TestSystemCallsMatchStrace(t *testing.T) {
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		command := stack.Launch(t, 2, stack.Compile(t, "programs/posix.c"))
		w := harness.NewDataWorkspace(t)
		trace := w.Trace("--", command)
		trace.ExpectComplete(t)
		want := harness.NewDataWorkspace(t).Strace(command)
		// The file "old" is renamed, and shows under its final name.
		for key, old := range want {
			if call, renamed := strings.CutSuffix(key, " old"); renamed {
				sum := want[call+" new"]
				want[call+" new"] = harness.Total{Calls: sum.Calls + old.Calls, Bytes: sum.Bytes + old.Bytes,
					Errors: sum.Errors + old.Errors}
				delete(want, key)
			}
		}
		harness.Equal(t, "system calls", w.Straced(trace.Calls), want)

		writes := trace.Calls.Path("write")
		for name, bytes := range map[string]int64{
			"before_init": 123, "after_finalize": 123, "threaded": 123, "forked": 123, "inherited": 650,
			"duplicated": 4320,
		} {
			writes.Rank(1).File(w.Path("data/"+name)).Expect(t, harness.Any, bytes)
		}
		writes.Ranked().Where(func(r harness.Row) bool { return !strings.HasPrefix(r.File, w.Path("data/")) }).Expect(t,
			0, 0)
		harness.Equal(t, "ranks", len(trace.Ranks), 2)
	})
}

func TestSystemCallsBeneathMPIIOMatchStrace(t *testing.T) {
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		command := stack.Launch(t, 2, stack.Compile(t, checkpointSource), "data/c.h5")
		w := harness.NewDataWorkspace(t)
		got, want := w.Straced(w.Trace("--", command).Calls), harness.NewDataWorkspace(t).Strace(command)
		// The runtime's lock and pointer files have a job number in their names.
		for _, counts := range []harness.Syscalls{got, want} {
			for key := range counts {
				if !strings.HasSuffix(key, " c.h5") {
					delete(counts, key)
				}
			}
		}
		harness.Equal(t, "system calls", got, want)
	})
}

func TestAccessPatternsAndMounts(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Trace("--", debianPython, "-c", `
import os
fd = os.open("out", os.O_WRONLY | os.O_CREAT)
block = os.fstat(fd).st_blksize
for offset, size in (8 * block, block), (9 * block, block), (12 * block + 1, 50), (0, 50):
    os.pwrite(fd, bytes(size), offset)`)
	part := w.Part()
	for _, process := range part.Processes {
		for _, r := range process.Rows {
			file := part.Files[r.File]
			if file.Name != w.Path("out") || part.Functions[part.Paths[r.Path].Function].Op != profile.OpWrite {
				continue
			}
			harness.Equal(t, "calls, sequential, consecutive, aligned and small writes",
				[]int64{r.Calls, r.Sequential, r.Consecutive, r.Aligned, r.Sizes[0]}, []int64{4, 3, 1, 3, 2})
			harness.Equal(t, "mount", []string{file.Mount, file.FSType},
				strings.Fields(w.Run("findmnt", "--first-only", "--noheadings", "--output", "TARGET,FSTYPE", "--target",
					".").Stdout))
			var timed, binned int64
			for _, count := range r.Latencies {
				timed += count
			}
			for _, bin := range process.Bins {
				binned += bin.Written
			}
			harness.Equal(t, "latencies and bytes over time", []int64{timed, binned}, []int64{4, r.Bytes})
			if r.Slowest*4 < r.Time || r.Slowest >= r.Time {
				t.Errorf("the slowest of 4 calls took %d ns of %d", r.Slowest, r.Time)
			}
			return
		}
	}
	t.Error("the writes are missing")
}

// The calls follow each other within microseconds, which is when an engine may go by the file before.
func TestFilesThatAreOpenedInTurnHaveTheirRealNames(t *testing.T) {
	t.Parallel()
	const rounds = 50
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", debianPython, "-c", `
import os, sys
def write(*names):
    for name in names:
        fd = os.open(name, os.O_WRONLY | os.O_CREAT)
        os.write(fd, b"x"), os.close(fd)
for folder in "a", "b", "c":
    os.mkdir(folder)
os.symlink("../b/linked", "a/linked"), os.symlink("/dev/null", "a/device"), os.chdir("a")
for _ in range(int(sys.argv[1])):
    write("one", "./two", "linked", "one", "two", "one", "device", "linked", "linked", "two", "two")
    os.chdir("../b"), write("one", "one", "one"), os.chdir("../a")
    for folder in "b", "c":
        os.symlink("../" + folder, "latest"), write(*["latest/two"] * 3), os.unlink("latest")`, rounds)
	written := map[string]int64{}
	for _, r := range trace.Calls.Path("write") {
		written[strings.TrimPrefix(r.File, w.Path("")+"/")] += r.Bytes / rounds
	}
	harness.Equal(t, "bytes in a round", written,
		map[string]int64{"a/one": 3, "a/two": 4, "b/linked": 3, "b/one": 3, "b/two": 3, "c/two": 3})
}

func TestStdioIsADefaultWhereItIsCheap(t *testing.T) {
	program := harness.Serial.Compile(t, "programs/other_paths.c")
	w := harness.NewWorkspace(t)
	rows := w.Trace("--layers", "stdio,posix", "--", program).Calls.Rank(0).File(w.Path("out"))
	rows.Path("fwrite").Expect(t, 32, 4096)
	rows.Path("fread").Expect(t, 1, 4000)
	rows.Path("f*/write").Expect(t, harness.Any, 4096)

	w = harness.NewWorkspace(t)
	launched := w.Trace("--layers", "stdio", "--", harness.OpenMPI.Launch(t, 1, program))
	launched.ExpectComplete(t)
	launched.Calls.Rank(0).File(w.Path("out")).Path("fwrite").Expect(t, 32, 4096)

	w = harness.NewWorkspace(t)
	rows = w.Trace("--", program).Calls.Rank(0).File(w.Path("out"))
	calls := map[string]int64{harness.BPF: 0, harness.InProcess: 32}[*harness.Engine]
	rows.Path("fwrite").Expect(t, calls, calls*128)
	rows.Function("write").Expect(t, harness.Any, 4096)
}

func TestAHundredThousandFilesKeepTheirNames(t *testing.T) {
	const files = 100_000
	w := harness.NewWorkspace(t)
	trace := w.Trace("--quiet", "--", harness.Serial.Compile(t, "programs/many_files.c"), files)
	trace.ExpectComplete(t)
	written := map[string]int64{}
	for _, r := range trace.Calls.Path("write") {
		written[r.File] += r.Bytes
	}
	harness.Equal(t, "files", len(written), files)
	for i := range int64(files) {
		if name := w.Path(fmt.Sprint("f", i)); written[name] != 1+i%7 {
			t.Fatalf("%s has %d bytes, want %d", name, written[name], 1+i%7)
		}
	}
}
