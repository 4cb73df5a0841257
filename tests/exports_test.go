package tests

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"iotrace/internal/readback"
	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestACheckpointInOtherTools(t *testing.T) {
	w, stack := harness.NewWorkspace(t), harness.OpenMPI
	trace := w.Trace("--events", "--layers", "hdf5,mpiio,posix,mpi", "--",
		stack.Launch(t, 2, stack.Compile(t, checkpointSource), "c.h5"))
	file := w.Path("c.h5")
	// Each of 2 ranks writes and reads 6 steps of 8 KiB. HDF5 adds its metadata.
	syscalls := trace.Calls.Ranked().File(file).Where(isSyscall)
	written, read := syscalls.Function("*write*").Sum(), syscalls.Function("*read*").Sum()

	t.Run("pprof", func(t *testing.T) {
		w.Render("pprof", "-o", "run.pprof", harness.ProfileName)
		for flags, want := range map[string]string{
			"-sample_index=calls -tagfocus=rank=1":          `(?m)^ +6 .* H5Dwrite$`,
			"-sample_index=bytes -unit=B -focus=^H5Dwrite$": fmt.Sprintf("accounting for %dB,", 12*8192),
			"-sample_index=bytes -unit=B -tagfocus=file=c[.]h5$": fmt.Sprintf("accounting for %dB,",
				written.Bytes+read.Bytes),
			"-sample_index=calls -tagfocus=object=step0 -show=H5Dread$": `(?m) H5Dread$`,
		} {
			top := w.Run("go", "run", "cmd/pprof", "-top", "-nodefraction=0", strings.Fields(flags), "run.pprof").Stdout
			if !regexp.MustCompile(want).MatchString(top) {
				t.Errorf("pprof %s lacks %q:\n%s", flags, want, top)
			}
		}
	})

	t.Run("darshan", func(t *testing.T) {
		log := readback.Darshan(t, []byte(w.Render("darshan", harness.ProfileName)))
		harness.Equal(t, "ranks", log.Ranks, 2)
		harness.Equal(t, "partial modules", log.Partial, nil)
		log.Want(t, file, -1,
			"H5F_OPENS=4 H5F_FLUSHES=4 H5F_USE_MPIIO=1 MPIIO_COLL_OPENS=4 MPIIO_COLL_WRITES=6 MPIIO_COLL_READS=6")
		log.Want(t, file, -1, fmt.Sprintf("POSIX_WRITES=%d POSIX_BYTES_WRITTEN=%d MPIIO_BYTES_WRITTEN=%[2]d",
			written.Calls, written.Bytes))
		for step := range 6 {
			log.Want(t, fmt.Sprint(file, ":/step", step), -1, fmt.Sprint(
				"H5D_OPENS=4 H5D_WRITES=2 H5D_READS=2 H5D_BYTES_WRITTEN=16384 H5D_SIZE_READ_AGG_1K_10K=2 "+
					"H5D_USE_MPIIO_COLLECTIVE=", 1-step%2))
		}
	})

	t.Run("windows", func(t *testing.T) { expectWindowsToAddUp(t, w) })

	t.Run("perfetto", func(t *testing.T) {
		got, want := map[string]int64{}, map[string]int64{}
		for _, row := range trace.Calls {
			track := "mpirun.openmpi"
			if row.Rank != nil {
				track = fmt.Sprint("rank ", *row.Rank)
			}
			want[fmt.Sprint(track, strings.Join(row.Path, " > "), row.File, row.Object)] += row.Calls
		}
		for _, slice := range readback.Perfetto(t, []byte(w.Render("perfetto", harness.ProfileName))) {
			if slice.PID != 0 {
				got[fmt.Sprint(slice.Track, slice.Path, slice.Args["file"], slice.Args["object"])]++
			}
			if strings.HasPrefix(slice.Path, "H5Dwrite > ") && (slice.Args["bytes"] == "" ||
				slice.Args["offset"] == "") && strings.Contains(slice.Path[len("H5Dwrite"):], "write") {
				t.Errorf("a write lacks its bytes or offset: %+v", slice)
			}
		}
		harness.Equal(t, "slices", got, want)
	})
}

func TestSimGridReplaysEveryPattern(t *testing.T) {
	testenv.RequireTools(t, "smpirun")
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		w := harness.NewWorkspace(t)
		w.Trace("--events", "--layers", "mpiio,posix,mpi", "--",
			stack.Launch(t, 4, stack.Compile(t, "programs/replay.c")))
		result := w.Run(harness.Iotrace(t), "report", "--format", "simgrid", "-o", "trace", harness.ProfileName)
		_, err := readback.Replay(w.Path("trace"), 4)
		harness.Check(t, err)

		scripts, err := readback.Scripts(w.Path("trace"))
		harness.Check(t, err)
		for rank, script := range scripts {
			script = slices.DeleteFunc(script, regexp.MustCompile("^(init|finalize|compute|sleep|wait)").MatchString)
			want := expectedActions(rank)
			// Wildcards match in any order.
			slices.Sort(script)
			slices.Sort(want)
			harness.Equal(t, fmt.Sprint("rank ", rank), script, want)
		}
		notes := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
		for _, note := range []string{
			"MPI_File_write_at_all 4 calls", "MPI_Alltoallv 4 calls", "MPI_Ibarrier 4 calls", "MPI_Start 4 calls",
			"not on all ranks MPI_Barrier 6 calls", "not in the trace MPI_Recv 4 calls",
		} {
			harness.Contains(t, notes, note)
		}
		if strings.Contains(notes, "deadlock") {
			t.Errorf("a correct program needed a repair: %s", notes)
		}
	})
}

// expectedActions follows replay.c. A message has its peer, tag, size and datatype.
func expectedActions(rank int) []string {
	next, previous := (rank+1)%4, (rank+3)%4
	actions := []string{
		"barrier", "bcast 1000 1 6", "reduce 10 0 2 6", "allreduce 20 0 6", "scan 30 0 6", "gather 40 40 3 6 6",
		"scatter 50 50 0 6 6", "allgather 60 60 6 6", "alltoall 70 70 6 6",
		fmt.Sprintf("gatherv %d 10 20 30 40 0 6 6", 10*rank+10),
		fmt.Sprintf("scatterv 10 20 30 40 %d 0 6 6", 10*rank+10),
	}
	add := func(when bool, action string, peer, tag, size int) {
		if when {
			actions = append(actions, fmt.Sprintf("%s %d %d %d 6", action, peer, tag, size))
		}
	}
	const small, large = 1000, 100000
	add(true, "send", next, 1, large)
	add(true, "recv", previous, 1, large)
	add(true, "isend", next, 2, large)
	add(true, "irecv", previous, 2, large)
	add(true, "send", next, 3, large)
	add(true, "irecv", previous, 3, large)
	add(rank < 3, "send", next, 4, small)
	add(rank > 0, "irecv", previous, 4, small)
	for worker := 1; worker < 4; worker++ {
		add(rank == worker, "send", 0, 5, worker*small)
		add(rank == 0, "recv", worker, 5, worker*small)
		add(rank == worker, "isend", 0, 6, large)
		add(rank == 0, "irecv", worker, 6, large)
	}
	add(true, "send", next, 7, small)
	add(true, "irecv", previous, 7, small)
	add(rank >= 2, "send", rank-2, 8, large)
	add(rank < 2, "recv", rank+2, 8, large)
	return actions
}

func TestTimelinesAskForEvents(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Trace("--", "true")
	for _, format := range []string{"perfetto", "simgrid"} {
		result := w.Try(harness.Iotrace(t), "report", "--format", format, "-o", "out", harness.ProfileName)
		if result.Status == 0 || !strings.Contains(result.Stderr, "--events") {
			t.Errorf("%s: %+v", format, result)
		}
	}
}

func TestEveryCommunicatorInTimelines(t *testing.T) {
	testenv.RequireTools(t, "smpirun")
	w, stack := harness.NewWorkspace(t), harness.MPICH
	w.Trace("--events", "--layers", "mpiio,posix,mpi", "--",
		stack.Launch(t, 4, stack.Compile(t, "programs/messages.c")))

	notes := w.Run(harness.Iotrace(t), "report", "--format", "simgrid", "-o", "trace", harness.ProfileName)
	_, err := readback.Replay(w.Path("trace"), 4)
	harness.Check(t, err)
	if all := notes.Stdout + notes.Stderr; strings.Contains(all, "MPI_Sendrecv") {
		t.Errorf("a ring was not replayed:\n%s", all)
	}
	harness.Contains(t, w.Render("json", "--from", "1ns", harness.ProfileName), "lack the sends of MPI_Start")
}
