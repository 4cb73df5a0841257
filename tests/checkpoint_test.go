package tests

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

var (
	bothMPIs = []harness.Stack{harness.OpenMPI, harness.MPICH}
	allMPIIO = []harness.Stack{harness.OpenMPI, harness.ROMIO, harness.MPICH}
)

const checkpointSource = "cases/checkpoint.c"

func TestCheckpointMatchesTheWitness(t *testing.T) {
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		checkCheckpoint(t, stack, "multi", "perf")
	})
	t.Run(harness.ROMIO.Name, func(t *testing.T) { checkCheckpoint(t, harness.ROMIO, "multi") })
}

func checkCheckpoint(t *testing.T, stack harness.Stack, attachMethods ...string) {
	program := stack.Compile(t, checkpointSource)
	witnessed := harness.Witness(t, stack.Launch(t, 4), program, "c.h5")
	if *harness.Engine == harness.InProcess {
		attachMethods = []string{harness.InProcess}
	}
	for _, method := range attachMethods {
		t.Run(method, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			command := stack.Launch(t, 4, program, "c.h5")
			// Isolated perf uprobes would take minutes to remove. The older kernels' test has them.
			flags := []string{"--attach-method", method, fmt.Sprint("--isolate=", method != "perf")}
			if method == harness.InProcess {
				flags = nil
			}
			trace := w.Trace(flags, "--", command)
			trace.ExpectComplete(t)
			harness.Equal(t, "calls", trace.Calls.Witnessed(), witnessed)
			harness.Equal(t, "command", trace.Command, command)
			harness.Equal(t, "ranks", len(trace.Ranks), 4)
			harness.Contains(t, w.Part().Engine+" "+w.Part().Method, method)

			rows := trace.Calls.File(w.Path("c.h5"))
			for rank := range 4 {
				for step := range 6 {
					dataset := rows.Rank(rank).Object(fmt.Sprint("/step", step))
					dataset.Path("H5Dwrite").Expect(t, 1, 8192)
					dataset.Path("H5Dread").Expect(t, 1, 8192)
					dataset.Path("H5Dwrite/MPI_File_write_at"+[]string{"_all", ""}[step%2]).Expect(t, 1, 8192)
				}
			}
			// One rank may write for another, so the layers agree only over the whole job.
			rows.Within("H5Dwrite").Function("*write*").Where(isSyscall).Expect(t, harness.Any, 24*8192)
			expectTimesNest(t, trace.Calls)
		})
	}
}

func isSyscall(r harness.Row) bool { return r.Function() == strings.ToLower(r.Function()) }

// expectTimesNest checks that each rank's self times add up to the time of its outermost calls.
func expectTimesNest(t *testing.T, rows harness.Rows) {
	t.Helper()
	self, outermost := rows.Ranked().Sum().SelfSeconds, rows.Ranked().Path("*").Sum().Seconds
	if outermost <= 0 || self < outermost-1e-6 || self > outermost+1e-6 {
		t.Errorf("self times add up to %.9f s, and outermost calls to %.9f s", self, outermost)
	}
}

func TestCheckpointReports(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.OpenMPI.Launch(t, 4, harness.OpenMPI.Compile(t, checkpointSource), "c.h5"))
	harness.Equal(t, "stdout", trace.Stdout, "")
	harness.Contains(t, trace.Stderr, "H5Dwrite", "MPI_File_write_at_all", "c.h5")

	standard := regexp.MustCompile(` *Total wall time: \d+\.\d{6}s\n`).ReplaceAllString(w.Render("standard",
		harness.ProfileName), "")
	harness.Contains(t, standard,
		"H5Dwrite():\n  Total num calls: 24\n  MPI_File_write_at(_all) within H5Dwrite():\n    Total num calls: "+
			"24\n    Num collective : 12\n",
		"  MPI_File_read_at(_all) within H5Dread():\n    Total num calls: 24\n    Num collective : 12\n",
		"MPI_File_sync():\n  Total num calls: 8\n",
		"H5FD_mpio_truncate() (after eoa check):\n  Total num calls: 4\n",
		"MPI_File_close():\n  Total num calls: 8\n",
		"H5Fcreate():\n  Total num calls: 4\n")

	for _, r := range trace.Calls.Ranked() {
		if r.File != "" && r.File != w.Dir && !strings.HasPrefix(r.File, w.Dir+"/") {
			t.Errorf("a file of the loader or of MPI's runtime is listed: %s", harness.Rows{r})
		}
	}

	filtered := w.Report("--rank", 2, "--file", w.Path("c.h5"), "--layer", "mpiio", harness.ProfileName).Calls
	want := trace.Calls.Rank(2).File(w.Path("c.h5")).Function("MPI_File_*").Sum()
	filtered.Expect(t, want.Calls, want.Bytes)
}

func TestOnlyTheChosenLayersAreTraced(t *testing.T) {
	command := harness.OpenMPI.Launch(t, 2, harness.OpenMPI.Compile(t, checkpointSource), "c.h5")
	rows := harness.NewWorkspace(t).Trace("--layers", "mpiio", "--", command).Calls
	rows.Path("MPI_File_write_at_all").Expect(t, 6, 6*8192)
	rows.Where(func(r harness.Row) bool { return !strings.HasPrefix(r.Function(), "MPI_File_") }).Expect(t, 0, 0)
}
