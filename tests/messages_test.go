package tests

import (
	"slices"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestMessagesMatchWhatWasReceived(t *testing.T) { harness.Each(t, bothMPIs, checkMessages) }

func checkMessages(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--layers", "mpiio,mpi", "--", stack.Launch(t, 4, stack.Compile(t, "programs/messages.c")))
	trace.ExpectComplete(t)

	type cell struct{ Messages, Bytes int64 }
	var got, want [4][4]cell
	var sizes []int64
	var total int64
	for _, line := range w.Ledger() {
		received, bytes := &want[harness.Number[int](t, line[0])][harness.Number[int](t, line[1])],
			harness.Number[int64](t, line[2])
		*received = cell{received.Messages + 1, received.Bytes + bytes}
		sizes, total = append(sizes, bytes), total+bytes
	}
	for _, pair := range trace.Messages.Pairs {
		got[pair.From][pair.To] = cell{pair.Messages, pair.Bytes}
	}
	harness.Equal(t, "matrix", got, want)
	harness.Equal(t, "total, smallest and largest",
		[]int64{trace.Messages.SentBytes, trace.Messages.MinBytes, trace.Messages.MaxBytes},
		[]int64{total, slices.Min(sizes), slices.Max(sizes)})

	for function, bytes := range map[string]int64{
		"MPI_Ssend": 800, "MPI_Isend": 2000, "MPI_Put": 40, "MPI_Get": 80, "MPI_Accumulate": 120, "MPI_Bcast": 200,
		"MPI_Allreduce": 240,
		"MPI_Alltoallv": 40, "MPI_Reduce_scatter": 20,
	} {
		trace.Calls.Path(function).Expect(t, 4, 4*bytes)
	}
	trace.Calls.Path("MPI_Barrier").Expect(t, 4*11, 0)
	harness.Equal(t, "time in polling calls", trace.Calls.Path("MPI_Iprobe").Sum().Seconds, 0)
	if stack.Name == harness.MPICH.Name && trace.Calls.Path("MPI_File_write_all/MPI_Isend*").Sum().Calls == 0 {
		t.Error("ROMIO's own messages are not shown beneath the collective write")
	}
	harness.Contains(t, w.Render("messages", harness.ProfileName), "MPI_Sendrecv", trace.Ranks[0].Host)
}

// ROMIO and HDF5 call MPI's public functions. The program itself sends nothing.
func TestALibrarysMessagesAreNotThePrograms(t *testing.T) {
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	job := stack.Launch(t, 2, stack.Compile(t, checkpointSource), "c.h5")
	own := func(layers string) map[string]int64 {
		trace, calls := w.Trace("--layers", layers, "--", job), map[string]int64{}
		harness.Equal(t, "bytes sent", trace.Messages.SentBytes, 0)
		for _, row := range trace.Calls.Path("MPI_*") {
			calls[row.Function()] += row.Calls
		}
		return calls
	}
	harness.Equal(t, "outermost MPI calls", own("mpi"), own("hdf5,mpiio,mpi"))
	if w.Report(harness.ProfileName).Calls.Within("H5Fcreate").Function("MPI_Bcast").Sum().Calls == 0 {
		t.Error("the libraries did not communicate")
	}
}

func TestSimGridsCoroutinesSurvive(t *testing.T) {
	testenv.RequireTools(t, "smpirun")
	program := harness.Stack{Name: "simgrid", CC: harness.Args("smpicc")}.Compile(t, "programs/simulated.c")
	w := harness.NewWorkspace(t)
	w.Write("platform.xml", w.Read(testenv.Path("testdata/programs/simulated.xml")))
	w.Write("disk.txt", []byte("/old 10\n"))
	trace := w.Trace("--layers", "mpiio,mpi,posix", "--", "smpirun", "-np", 2, "-platform", "platform.xml", program)
	harness.Contains(t, trace.Stdout, "rank 0 is done", "rank 1 is done")
	trace.Calls.Ranked().Path("MPI_File_read").Expect(t, 6, 600)
	trace.Calls.Ranked().Path("MPI_File_write_at").Expect(t, 2, 800)
	expectIncomplete(t, trace.Report, "runs ranks as coroutines, so library calls are only counted")
}
