package simgrid_test

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"

	"iotrace/aggregate/profile"
	"iotrace/internal/testenv"
)

var (
	sends    = []string{"MPI_Send", "MPI_Ssend", "MPI_Bsend", "MPI_Isend", "MPI_Isend", "MPI_Sendrecv"}
	receives = []string{"MPI_Recv", "MPI_Irecv"}
	waits    = []string{"MPI_Wait", "MPI_Wait", "MPI_Waitall", "MPI_Waitany", "MPI_Probe", "MPI_File_write"}
	meetings = []string{
		"MPI_Barrier", "MPI_Bcast", "MPI_Reduce", "MPI_Allreduce", "MPI_Scan", "MPI_Exscan", "MPI_Allgather",
		"MPI_Alltoall",
		"MPI_Gather", "MPI_Scatter", "MPI_Reduce_scatter_block", "MPI_Allgatherv", "MPI_Gatherv", "MPI_Scatterv",
		"MPI_Alltoallv",
	}
	sizes = rapid.SampledFrom([]int64{8, 0, 65535, 65536, 1 << 20, -1})
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// The calls have their counterparts, but are lost, shuffled and mistimed at random.
func TestAnyTraceReplaysToItsEnd(t *testing.T) {
	testenv.RequireTools(t, "smpirun")
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		ranks := make([][]call, rapid.IntRange(1, 5).Draw(t, "ranks"))
		anyRank := rapid.Int32Range(0, int32(len(ranks)-1))
		jitter := rapid.SampledFrom([]int64{1, 30, 1000}).Draw(t, "jitter")
		var clock int64
		add := func(rank int32, paths []string, peer, tag int32) {
			c := message(rapid.SampledFrom(paths).Draw(t, "function"), peer, tag, sizes.Draw(t, "bytes"),
				rapid.Uint64Range(1, 3).Draw(t, "request"))
			c.Start, c.Duration = clock+rapid.Int64Range(0, jitter).Draw(t, "delay"),
				rapid.Int64Range(1, jitter).Draw(t, "duration")
			c.Source = rapid.Int32Range(profile.NullPeer, int32(len(ranks))).Draw(t, "source")
			if rapid.IntRange(0, 30).Draw(t, "loss") != 17 {
				ranks[rank] = append(ranks[rank], c)
			}
		}
		for range 60 {
			clock += 10
			from, to, tag := anyRank.Draw(t, "from"), anyRank.Draw(t, "to"), rapid.Int32Range(0, 2).Draw(t, "tag")
			switch rapid.IntRange(0, 3).Draw(t, "kind") {
			case 0, 1:
				add(from, sends, to, tag)
				add(to, receives, rapid.SampledFrom([]int32{from, anyone}).Draw(t, "asked"),
					rapid.SampledFrom([]int32{tag, -1}).Draw(t, "asked tag"))
			case 2:
				add(from, waits, anyone, -1)
			default:
				meeting := rapid.SampledFrom(meetings).Draw(t, "collective")
				for rank := range ranks {
					add(int32(rank), []string{meeting}, from, -1)
				}
			}
		}
		replay(t, folder, job(ranks...))
	})
}
