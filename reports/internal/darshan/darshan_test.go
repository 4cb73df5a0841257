package darshan_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/internal/readback"
	"iotrace/reports/internal/darshan"
	"iotrace/reports/internal/sample"
)

func export(t *testing.T, parts ...*sample.Part) readback.DarshanLog {
	t.Helper()
	var out bytes.Buffer
	if err := darshan.Write(&out, sample.Profile(parts...)); err != nil {
		t.Fatal(err)
	}
	return readback.Darshan(t, out.Bytes())
}

func TestAFileOfAllRanksIsOneRecordInEachModule(t *testing.T) {
	parts := []*sample.Part{sample.NewPart("n1"), sample.NewPart("n2")}
	parts[1].ClockOffset = 1e9
	for rank, part := range parts {
		n := int64(rank + 1)
		part.Rank(rank).
			Call("H5Fcreate", "/c.h5", "", profile.Row{First: 1e9, Time: 3e6}).
			Call("H5Fcreate > MPI_File_open", "/c.h5", "", profile.Row{Calls: n, Time: 2e6}).
			Call("H5Fcreate > MPI_File_open > openat", "/c.h5", "", profile.Row{Calls: 2, Errors: 1}).
			Call("H5Oopen", "/c.h5", "/x", profile.Row{}).
			Call("H5Oopen", "/c.h5", "/group", profile.Row{}).
			Call("H5Dwrite_multi=H5Dwrite", "/c.h5", "/x", profile.Row{
				Calls: 4, Time: 9e9, Bytes: 8192 * n, CollectiveAsked: 4,
			}).
			Call("H5Dwrite > MPI_File_write_at_all", "/c.h5", "/x", profile.Row{Calls: 4, Time: 4e9, Bytes: 8192 * n}).
			Call("H5Dwrite > MPI_File_write_at_all > MPI_File_write_at", "/c.h5", "/x", profile.Row{Bytes: 999}).
			Call("H5Dwrite > MPI_File_write_at_all > pwrite64", "/c.h5", "/x",
				profile.Row{
					Calls: 4, First: 2e9, Time: n * 1e9, Bytes: 8192 * n, Sequential: 4, Consecutive: 3, Aligned: 1,
					EndOffset: 20000 * n,
				}).
			Call("MPI_File_iread_at", "/c.h5", "", profile.Row{Calls: 3, Bytes: 30}).
			Call("MPI_File_read", "/c.h5", "", profile.Row{Calls: 5, Bytes: 5 << 20}).
			Call("MPI_File_write_all_begin", "/c.h5", "", profile.Row{}).
			Call("MPI_File_set_view", "/c.h5", "", profile.Row{Calls: 7}).
			Call("fdatasync", "/c.h5", "", profile.Row{Time: 5e8}).
			Call("H5Idec_ref=H5Fclose", "/c.h5", "", profile.Row{First: 5e9, Time: 1e6})
	}
	log := export(t, parts...)
	log.Want(t, "/c.h5", -1, `
		POSIX_OPENS=2 POSIX_WRITES=8 POSIX_READS=0 POSIX_BYTES_WRITTEN=24576 POSIX_MAX_BYTE_WRITTEN=39999
		POSIX_FDSYNCS=2 POSIX_FSYNCS=0
		POSIX_SEQ_WRITES=8 POSIX_CONSEC_WRITES=6 POSIX_FILE_NOT_ALIGNED=6 POSIX_FILE_ALIGNMENT=4096
		POSIX_SIZE_WRITE_1K_10K=8
		POSIX_DUPS=-1 POSIX_MODE=-1 POSIX_RW_SWITCHES=-1 POSIX_STRIDE1_STRIDE=-1 POSIX_ACCESS4_COUNT=-1
		POSIX_F_WRITE_TIME=4 POSIX_F_WRITE_START_TIMESTAMP=2 POSIX_F_WRITE_END_TIMESTAMP=5 POSIX_F_MAX_WRITE_TIME=0.5
		POSIX_FASTEST_RANK=0 POSIX_SLOWEST_RANK=1 POSIX_SLOWEST_RANK_BYTES=16384 POSIX_F_SLOWEST_RANK_TIME=2.5
		POSIX_F_VARIANCE_RANK_TIME=0.25 POSIX_F_VARIANCE_RANK_BYTES=16777216
		MPIIO_COLL_OPENS=2 MPIIO_INDEP_OPENS=1 MPIIO_COLL_WRITES=8 MPIIO_INDEP_WRITES=0 MPIIO_SPLIT_WRITES=2
		MPIIO_NB_READS=6
		MPIIO_INDEP_READS=10 MPIIO_VIEWS=14 MPIIO_HINTS=-1 MPIIO_BYTES_WRITTEN=24576 MPIIO_SIZE_READ_AGG_100K_1M=10
		H5F_OPENS=2 H5F_USE_MPIIO=1 H5F_F_META_TIME=0.008 H5F_F_OPEN_START_TIMESTAMP=1 H5F_F_CLOSE_END_TIMESTAMP=6.001`)
	log.Want(t, "/c.h5:/x",
		-1, "H5D_OPENS=2 H5D_WRITES=8 H5D_BYTES_WRITTEN=24576 H5D_USE_MPIIO_COLLECTIVE=1 H5D_DATATYPE_SIZE=-1 "+
			"H5D_F_WRITE_TIME=18")
	if got := log.Counters[readback.Counter{Record: "/c.h5:/x",
		Rank: -1, Name: "H5D_FILE_REC_ID"}]; got != float64(log.IDs["/c.h5"]) {
		t.Errorf("the dataset points to file %v", got)
	}
	if log.Ranks != 2 || len(log.IDs) != 2 || log.Partial != nil || log.Trailer != "mpirun ./app\nlustre\t/" {
		t.Errorf("ranks %d, names %v, partial %v, trailer %q", log.Ranks, log.IDs, log.Partial, log.Trailer)
	}
}

func TestOtherFilesHaveARecordForEachRank(t *testing.T) {
	part := sample.NewPart("n1")
	part.Rank(0).Call("openat", "/absent", "", profile.Row{Errors: 1})
	part.Rank(1).Call("read", "/a", "", profile.Row{Bytes: 1}).Call("MPI_File_open", "/b", "", profile.Row{})
	part.Rank(2).Call("read", "/a", "", profile.Row{Bytes: 2})
	part.Process("", profile.NoRank).Call("read", "/launcher", "", profile.Row{Bytes: 3})
	log := export(t, part)
	log.Want(t, "/a", 1, "POSIX_BYTES_READ=1 POSIX_MAX_BYTE_READ=-1")
	log.Want(t, "/a", 2, "POSIX_BYTES_READ=2")
	log.Want(t, "/b", 1, "MPIIO_INDEP_OPENS=1 MPIIO_COLL_OPENS=0")
	if len(log.IDs) != 2 {
		t.Errorf("names: %v", log.IDs)
	}
}

// darshan-parser refuses a log with a partial module, and blames a lack of memory.
func TestOnlyALackOfRoomMakesAModulePartial(t *testing.T) {
	part := sample.NewPart("n1")
	part.Rank(0).Call("MPI_File_write", "/a", "", profile.Row{UnknownSizes: 1}).
		Call("write", "/a", "", profile.Row{Bytes: 9})
	log := export(t, part)
	log.Want(t, "/a", 0, "MPIIO_BYTES_WRITTEN=-1 POSIX_BYTES_WRITTEN=9")
	if log.Partial != nil || !strings.Contains(log.Metadata, "iotrace_complete=false") {
		t.Errorf("with an unknown size: partial %v, metadata %s", log.Partial, log.Metadata)
	}
	part.Warnings = []profile.Warning{{Text: "a file\nwas mapped", Incomplete: true}}
	if log := export(t, part); log.Partial != nil ||
		!strings.Contains(log.Metadata, `=Incomplete: a file\nwas mapped`) {
		t.Errorf("with a warning: partial %v, metadata %s", log.Partial, log.Metadata)
	}
	part.Rank(0).Call("write", "/d/"+profile.Folded, "", profile.Row{Bytes: 9})
	if log := export(t, part); !slices.Equal(log.Partial, []string{"POSIX"}) {
		t.Errorf("with folded names: partial %v", log.Partial)
	}
}

func TestTheJobHasTheSchedulersNumber(t *testing.T) {
	const pid = 1000
	for id, want := range map[string]int64{"": pid, "4711": 4711, "12[3].pbs01": 12, "ƒ2bXk": pid} {
		part := sample.NewPart("n1")
		part.Rank(0)
		if part.SchedulerJob = id; export(t, part).JobID != want {
			t.Errorf("the job %q has not the number %d", id, want)
		}
	}
}

func TestSizesStridesShapesAndStripes(t *testing.T) {
	part := sample.NewPart("n1")
	for rank := range 2 {
		part.Rank(rank).Call("H5Dwrite", "/f", "/x", profile.Row{Calls: 2, Bytes: 70, Selected: 800, Selections: 2}).
			Call("H5Dwrite > pwrite64", "/f", "/x", profile.Row{Calls: 9, Bytes: 70, EndOffset: 3 << 20}).
			Patterns = []profile.Pattern{
			{
				File: 1, Layer: profile.LayerPOSIX, Op: profile.OpWrite, Transfers: 9,
				Sizes: []profile.Frequency{{Value: 0, Count: 5}, {Value: 10, Count: 3}, {Value: 40, Count: 1}},
				Gaps:  []profile.Frequency{{Value: 64, Count: 2}},
			},
			{File: 1, Object: 1, Layer: profile.LayerPOSIX, Op: profile.OpWrite,
				Sizes: []profile.Frequency{{Value: 1, Count: 99}}},
		}
	}
	part.Datasets = []profile.Dataset{{File: "/f", Object: "/x", Shape: []int64{20, 10}, ElementSize: 8,
		Chunk: []int64{5, 2}}}
	part.Files[1].Layout = &profile.Layout{Components: []profile.Component{
		{End: 1 << 20, StripeSize: 1 << 20, Pattern: profile.PatternMDT, Flags: profile.FlagInit},
		{Start: 1 << 20, End: 1 << 30, StripeSize: 1 << 17, Targets: []int64{7, 3}, Pool: "a b",
			Flags: profile.FlagInit},
		{Start: 1 << 30, End: -1, StripeSize: 1 << 22, StripeCount: -1},
	}}
	log := export(t, part)
	log.Want(t, "/f", -1, `
		POSIX_ACCESS1_ACCESS=10 POSIX_ACCESS1_COUNT=6 POSIX_ACCESS2_ACCESS=40 POSIX_ACCESS2_COUNT=2
		POSIX_ACCESS3_COUNT=0
		POSIX_STRIDE1_STRIDE=64 POSIX_STRIDE1_COUNT=4 POSIX_STRIDE2_STRIDE=0 POSIX_FILE_ALIGNMENT=131072
		LUSTRE_NUM_COMPONENTS=2 LUSTRE_NUM_STRIPES=2 LUSTRE_COMP1_STRIPE_COUNT=0 LUSTRE_COMP1_EXT_END=1048576
		LUSTRE_COMP2_STRIPE_SIZE=131072 LUSTRE_COMP2_EXT_START=1048576 LUSTRE_COMP2_OST_ID_0=7 LUSTRE_COMP2_OST_ID_1=3`)
	log.Want(t, "/f:/x", -1, `H5D_BYTES_WRITTEN=1600 H5D_DATASPACE_NDIMS=2 H5D_DATASPACE_NPOINTS=200 H5D_DATATYPE_SIZE=8
		H5D_CHUNK_SIZE_D1=2 H5D_CHUNK_SIZE_D2=5 H5D_CHUNK_SIZE_D3=0`)
}

func TestHostileAndLongNamesStayText(t *testing.T) {
	part := sample.NewPart("n1")
	part.Command = []string{"app\nnfs\t/forged", strings.Repeat("é", 5000)}
	part.Warnings = []profile.Warning{{Text: strings.Repeat("é", 5000)}}
	part.Rank(0).Call("write", "/a\tb\n\x1b[2J\x00\xff", "", profile.Row{Bytes: 1})
	part.Files[1].Mount = "/my disk"
	log := export(t, part)
	log.Want(t, `/a\tb\n\x1b[2J\x00\xff`, 0, "POSIX_WRITES=1")
	if _, mounts, _ := strings.Cut(log.Trailer, "\n"); mounts != "lustre\t"+`/my\x20disk` {
		t.Errorf("mounts: %q", mounts)
	}
}

func TestAProfileWithoutIOIsAValidLog(t *testing.T) {
	if log := export(t, sample.NewPart("n1")); log.Ranks != 1 || len(log.Counters) != 0 {
		t.Errorf("%+v", log)
	}
}

// The IDs are what the hash function of Darshan 3.5.0 returns.
func TestRecordIDsAreDarshans(t *testing.T) {
	want := map[string]uint64{
		"/a":                       8012015261227253218,
		"/scratch/run/checkpoint":  7870333617551929892,
		"/scratch/run/checkpoints": 15005229597085113790,
		"/scratch/project/run-0017/checkpoint-000400.h5:/fields/density": 3749572294079473952,
	}
	part := sample.NewPart("n1")
	for name := range want {
		part.Rank(0).Call("write", name, "", profile.Row{})
	}
	if got := export(t, part).IDs; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestADatasetHasTheBytesThatItsCloseWrote(t *testing.T) {
	part := sample.NewPart("n1")
	part.Rank(0).Call("H5Dwrite", "/f", "/x", profile.Row{Bytes: 100}).Call("H5Dclose", "/f", "/x",
		profile.Row{Bytes: 900})
	export(t, part).Want(t, "/f:/x", 0, "H5D_WRITES=1 H5D_BYTES_WRITTEN=1000 H5D_BYTES_READ=0")
}
