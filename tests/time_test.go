package tests

import (
	"fmt"
	"testing"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/tests/internal/harness"
)

// Times are compared with the program's own clock, so that a busy machine does not matter.
func TestTimesMatchTheProgramsClock(t *testing.T) { harness.Each(t, bothMPIs, checkTimes) }

func checkTimes(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--layers", "hdf5,mpiio,posix,mpi", "--region", "solve_by_*", "--region", "write_checkpoint",
		"--events",
		"--", stack.Launch(t, 2, stack.Compile(t, "programs/delays.c", "-rdynamic")))
	trace.ExpectComplete(t)
	noted := map[string]float64{}
	for _, line := range w.Ledger() {
		noted[line[0]+" "+line[1]] = harness.Number[float64](t, line[2])
	}
	harness.Equal(t, "ranks", len(trace.Ranks), 2)
	for _, rank := range trace.Ranks {
		near := func(name string, got float64) {
			t.Helper()
			key := fmt.Sprint(rank.Rank, " ", name)
			harness.Near(t, "rank "+key, got, noted[key])
		}
		rows := trace.Calls.Rank(rank.Rank)
		near("flush", rows.Path("H5Fflush").Sum().Seconds)
		near("slept", rows.Path("solve_by_sleeping").Sum().Seconds)
		near("wall", rank.WallSeconds)
		near("compute", rank.ComputeSeconds)
		rows.Path("solve_by_spinning").Expect(t, 1, harness.Any)
		rows.Path("write_checkpoint/MPI_File_write_at_all").Expect(t, 1, 4096)

		delay, self := noted[fmt.Sprint(rank.Rank, " delay")], rows.Path("H5Fflush/MPI_File_sync").Sum().SelfSeconds
		if self < delay || self > rows.Path("H5Fflush").Sum().Seconds {
			t.Errorf("MPI_File_sync has %.4f s of self time, and was delayed by %.4f s", self, delay)
		}
	}
	harness.Contains(t, w.Render("phases", harness.ProfileName), "MPI_Init", "solve_by_sleeping", "write_checkpoint",
		"MPI_Finalize")
	checkEvents(t, w)
}

func checkEvents(t *testing.T, w harness.Workspace) {
	type total struct{ Calls, Time int64 }
	type key struct{ Process, Path int32 }
	part := w.Part()
	if !part.HasEvents {
		t.Fatal("the profile has no events")
	}
	counted, streamed, last := map[key]total{}, map[key]total{}, map[string]profile.Event{}
	for i, process := range part.Processes {
		for _, r := range process.Rows {
			k := key{int32(i), r.Path}
			counted[k] = total{counted[k].Calls + r.Calls, counted[k].Time + r.Time}
		}
	}
	for e, err := range part.Events {
		harness.Check(t, err)
		k := key{e.Process, e.Path}
		streamed[k] = total{streamed[k].Calls + 1, streamed[k].Time + e.Duration}
		if part.Processes[e.Process].Rank == 1 {
			last[part.Functions[part.Paths[e.Path].Function].Name] = e
		}
	}
	harness.Equal(t, "events against counters", streamed, counted)
	write := last["MPI_File_write_at_all"]
	harness.Equal(t, "file, bytes and offset",
		fmt.Sprint(part.Files[write.File].Name, " ", write.Bytes, " ", write.Offset), w.Path("late.dat")+" 4096 4096")

	// Both ranks sleep for at least 1.5 s from about here.
	middle := time.Duration(last["solve_by_sleeping"].Start) + 750*time.Millisecond
	before, after := w.Report("--to", middle, harness.ProfileName).Calls,
		w.Report("--from", middle, harness.ProfileName).Calls
	before.Function("H5Fflush").Expect(t, 2, harness.Any)
	before.Function("MPI_File_write_at_all").File(w.Path("late.dat")).Expect(t, 0, 0)
	after.Function("H5Fflush").Expect(t, 0, 0)
	after.Function("MPI_File_write_at_all").Expect(t, 2, 8192)
}

func TestTheLateRankIsNamed(t *testing.T) {
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	trace := w.Trace("--", stack.Launch(t, 2, stack.Compile(t, "programs/late.c")))
	for _, finding := range trace.Findings {
		if finding.ID == "straggler" {
			harness.Contains(t, finding.Text, "Rank 1 ", "MPI_File_write_at_all")
			harness.Near(t, "the wait", finding.Seconds, harness.Number[float64](t, w.Ledger()[0][0]))
			return
		}
	}
	t.Errorf("no straggler is among the findings: %+v", trace.Findings)
}
