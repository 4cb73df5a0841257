package tests

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

type fileTotals struct {
	File      string
	Seconds   float64
	Busy      float64 `json:"busy_seconds"`
	Written   int64   `json:"written_bytes"`
	Bandwidth float64 `json:"bytes_per_second"`
}

// totals is the part of the JSON report that adds up rows.
type totals struct {
	Ranks []struct {
		Engine  string
		Wall    float64 `json:"wall_seconds"`
		IO      float64 `json:"io_seconds"`
		ShellIO float64 `json:"shell_io_seconds"`
		Written int64   `json:"written_bytes"`
		Signal  *int
	}
	Files, Datasets []fileTotals
}

func totalsOf(t *testing.T, w harness.Workspace, filters ...string) (sums totals) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", filters, harness.ProfileName)), &sums))
	return sums
}

func (sums totals) file(t *testing.T, name string) fileTotals {
	t.Helper()
	for _, file := range sums.Files {
		if file.File == name {
			return file
		}
	}
	t.Fatalf("%s is not among the files", name)
	return fileTotals{}
}

func TestAPoolIsOneRankWhoseTimeIsWallTime(t *testing.T) {
	for _, pool := range []string{"threads", "processes", "futures"} {
		t.Run(pool, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			trace := w.Trace("--", debianPython, testenv.Path("testdata/programs/pools.py"), pool)
			trace.ExpectComplete(t)
			first, last := math.Inf(1), 0.0
			for _, line := range w.Ledger() {
				first, last = min(first, harness.Number[float64](t, line[0])),
					max(last, harness.Number[float64](t, line[1]))
			}
			sums := totalsOf(t, w)
			if len(sums.Ranks) != 1 || sums.Ranks[0].Signal != nil || strings.Contains(trace.Stderr, "signal") {
				t.Fatalf("want one rank that ended well:\n%s", trace.Stderr)
			}
			locked := sums.file(t, w.Path("locked"))
			harness.Near(t, "the file's busy time", locked.Busy, last-first)
			others := trace.Calls.Where(func(r harness.Row) bool { return len(r.Path) == 1 && r.File != locked.File })
			if io := sums.Ranks[0].IO; locked.Seconds < 1.4 || io < 0.99*locked.Busy ||
				io > 1.01*locked.Busy+others.Sum().Seconds {
				t.Errorf("the rank has %.3f s of I/O, beside %+v", io, locked)
			}
		})
	}
}

func TestAScriptsTimeAndBytesAreAllThere(t *testing.T) {
	const size = 8 << 20
	w := harness.NewWorkspace(t)
	w.Write("input", make([]byte, size))
	trace := w.Trace("--", "sh", "-c", `sleep 0.3; cp input staged
		for part in 0 1 2 3; do dd if=input of=parts bs=2M count=1 seek=$part conv=notrunc status=none; done
		seq 3 | xargs -P 3 -I % cp input copy%; "$0" c.h5 cured; echo done >log; sleep 0.3`,
		harness.Serial.Compile(t, "findings/repeated_open.c"))
	trace.ExpectComplete(t)
	sums := totalsOf(t, w)
	if len(sums.Ranks) != 1 || sums.Ranks[0].Wall < 0.6 || sums.Ranks[0].IO > sums.Ranks[0].Wall-0.6 ||
		sums.Ranks[0].Engine == "" {
		t.Errorf("want one rank that slept for 0.6 s, got %+v", sums.Ranks)
	}
	for name, want := range map[string]int64{"staged": size, "parts": size, "copy3": size, "log": 5} {
		harness.Equal(t, "bytes written to "+name, sums.file(t, w.Path(name)).Written, want)
	}
	// The four programs took turns, so the file was busy for as long as their calls took.
	harness.Near(t, "bandwidth",
		sums.file(t, w.Path("parts")).Bandwidth, size/trace.Calls.File(w.Path("parts")).Sum().Seconds)
	harness.Equal(t, "the shell's rows in ranks", len(trace.Calls.File(w.Path("log")).Ranked()), 0)
}

func TestAShellsOwnIOIsNotCompute(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Write("input", []byte("line\n"))
	trace := w.Trace("--", "sh", "-c",
		`cat input >copy; i=0; while [ $((i += 1)) -le 2000 ]; do echo $i >>log; done`)
	shell := trace.Calls.File(w.Path("log"))
	harness.Contains(t, trace.Stderr, "I/O of the script's shell")
	shell.Function("write").Expect(t, 2000, harness.Any)
	harness.Equal(t, "the shell's rows in ranks", len(shell.Ranked()), 0)
	if rank := totalsOf(t, w).Ranks[0]; rank.ShellIO < 0.95*shell.Sum().Seconds {
		t.Errorf("the shell's calls took %.4f s, and the time split is %+v", shell.Sum().Seconds, rank)
	}
}

func TestEachRankHasItsOwnBytesOfACollectiveWrite(t *testing.T) {
	const each = 512 * 64 << 10 / 2
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	w.Write("input", make([]byte, 1<<20))
	trace := w.Trace("--", "sh", "-c", `cp input staged && "$@"`, "sh",
		stack.Launch(t, 2, stack.Compile(t, "findings/independent_io.c"), "out", "cured"))
	sums := totalsOf(t, w)
	harness.Equal(t, "the file", sums.file(t, w.Path("out")).Written, 2*each)
	harness.Equal(t, "the script's copy", sums.file(t, w.Path("staged")).Written, 1<<20)
	harness.Contains(t, trace.Stderr, "staged", "not ranks (")
	_, programs, _ := strings.Cut(trace.Stderr, "not ranks (")
	programs, _, _ = strings.Cut(programs, ")")
	harness.Contains(t, programs, "cp")
	w.Steady(harness.Costs{})
	for rank := range 2 {
		alone := totalsOf(t, w, "--rank", strconv.Itoa(rank))
		got := []int64{sums.Ranks[rank].Written, alone.Ranks[0].Written, alone.file(t, w.Path("out")).Written}
		harness.Equal(t, "among all, alone, and in its file", got, []int64{each, each, each})
		expectFindings(t, w.Report("--rank", rank, harness.SteadyName))
	}
}

func TestEachRankHasItsOwnBytesOfAPostedCollectiveWrite(t *testing.T) {
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	w.Trace("--", stack.Launch(t, 2, stack.Compile(t, "programs/posted_collective.c")))
	ranks := totalsOf(t, w).Ranks
	harness.Equal(t, "ranks", len(ranks), 2)
	for _, rank := range ranks {
		harness.Equal(t, "a rank's bytes", rank.Written, 1e6)
	}
}

func TestAVariableInAListedGroupHasItsOwnNameAndTime(t *testing.T) {
	const reads = 300
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.OpenMPI.Compile(t, "programs/listed_groups.c", harness.NetCDF...))
	trace.ExpectComplete(t)
	trace.Calls.File(w.Path("first.nc")).Object("/ocean/salt").Path("nc_get_var_float").Expect(t, reads, harness.Any)
	// One thread was busy for as long as its calls took, whichever library knew the variable.
	for _, dataset := range totalsOf(t, w).Datasets {
		harness.Near(t, "busy time in "+dataset.File, dataset.Busy, dataset.Seconds)
	}
}
