package tests

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"iotrace/tests/internal/harness"
)

// These measure a fault's waste.

var workloadFile = regexp.MustCompile(`/(in|out)(\.\w+)?$`)

func transfers(trace harness.Trace) harness.Rows {
	return trace.Calls.Ranked().Where(func(r harness.Row) bool {
		name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(r.Function(), "p"), "64"), "v")
		return (name == "read" || name == "write") && workloadFile.MatchString(r.File)
	})
}

func bytesMoved(trace harness.Trace) float64 { return float64(transfers(trace).Sum().Bytes) }

func transfersMade(trace harness.Trace) float64 { return float64(transfers(trace).Sum().Calls) }

func misalignedWrites(trace harness.Trace) (calls float64) {
	for _, row := range transfers(trace) {
		if strings.Contains(row.Function(), "write") {
			calls += float64(row.Calls - row.Aligned)
		}
	}
	return calls
}

func callsOf(function string) func(harness.Trace) float64 {
	return func(trace harness.Trace) float64 { return float64(trace.Calls.Function(function).Sum().Calls) }
}

func secondsIn(function string) func(harness.Trace) float64 {
	return func(trace harness.Trace) float64 { return trace.Calls.Function(function).Sum().Seconds }
}

func failures(trace harness.Trace) float64 {
	return float64(trace.Calls.Where(func(r harness.Row) bool { return strings.Contains(r.File, "/out") }).Sum().Errors)
}

func failuresOf(function string) func(harness.Trace) float64 {
	return func(trace harness.Trace) float64 { return float64(trace.Calls.Function(function).Sum().Errors) }
}

// shortfall is for a program that writes 4 MiB.
func shortfall(trace harness.Trace) float64 {
	return 4<<20 - float64(transfers(trace).Within("MPI_File_write_at").Sum().Bytes)
}

// largestPart is what the busier of two ranks passed to MPI-IO.
func largestPart(trace harness.Trace) float64 {
	calls := trace.Calls.Function("MPI_File_*_at*")
	return float64(max(calls.Rank(0).Sum().Bytes, calls.Rank(1).Sum().Bytes))
}

// largestDatasetPart is what the busier of two ranks wrote through HDF5.
func largestDatasetPart(trace harness.Trace) float64 {
	calls := trace.Calls.Path("H5Dwrite")
	return float64(max(calls.Rank(0).Sum().Bytes, calls.Rank(1).Sum().Bytes))
}

// independentWrites counts those of values, through MPI-IO or past it.
func independentWrites(trace harness.Trace) float64 {
	return float64(trace.Calls.Path("H5Dwrite/MPI_File_write_at").Sum().Calls +
		trace.Calls.Path("H5Dwrite/*write*").Function("[pw]*").Sum().Calls)
}

// cpuSeconds is what the program has printed, or 0.
func cpuSeconds(trace harness.Trace) float64 {
	seconds, _ := strconv.ParseFloat(strings.TrimSpace(trace.Stdout), 64)
	return seconds
}

// On slowStorage, the default buffers are too small.
var slowStorage = harness.Costs{Latency: time.Millisecond}

func works(function string, milliseconds int) harness.Costs {
	return harness.Costs{Worker: function, Work: time.Duration(milliseconds) * time.Millisecond}
}

var (
	ompio = []harness.Stack{harness.OpenMPI}
	// ompio locks only where a file system needs locks.
	lockingOmpio = []harness.Stack{harness.OpenMPI.With("locking", "-x", "OMPI_MCA_fs_ufs_lock_algorithm=2")}
	// On one node, ompio would let each rank write for itself.
	gatheringOmpio = []harness.Stack{harness.OpenMPI.With("gathering", "--mca", "fcoll", "vulcan")}
	romio          = []harness.Stack{harness.MPICH, harness.ROMIO}
	// Debian builds parallel netCDF for Open MPI, whose ompio does not join the pieces of two ranks.
	openMPIROMIO = []harness.Stack{harness.ROMIO}
	mpich        = []harness.Stack{harness.MPICH}
)

const (
	h5pyCache  = `h5py\.File\(name, mode, rdcc.*?\)`
	h5pyInCore = `h5py\.File\(name, mode, driver.*?\)`
	h5repack   = `h5repack -l .* new\.h5`
	nccopy     = `nccopy -c .* new\.nc`
	fixLength  = `nccopy -u .* new\.nc`
	romioHints = `MPI_Info_set\(info, ".*\)`
)

func allFaults() []fault {
	return slices.Concat(plainFaults, mpiFaults, parallelHDF5Faults, hdf5Faults, h5pyFaults, netcdfFaults,
		fortranFaults, frameworkFaults)
}

var plainFaults = []fault{
	{
		program: "small_transfers.c", id: "small-transfers",
		evidence: "16,384 small writes of 64 B", cure: "collect neighbouring records",
		waste: transfersMade, share: 0.01,
	},
	{
		program: "random_access.c", id: "random-access",
		evidence: "1,024 reads of 64.0 KiB", cure: "Sort", waste: transfersMade, share: 0.1,
	},
	{
		program: "misaligned_access.c", id: "misaligned-access",
		evidence: "1,000 writes of 32.0 KiB", cure: "Pad headers", waste: misalignedWrites, share: 0,
	},
	{
		program: "sync_time.c", id: "sync-time",
		evidence: "21 fsync calls took", cure: "only where the data must survive", waste: callsOf("fsync"), share: 0.05,
	},
	{
		program: "failing_calls.c", id: "failing-calls",
		evidence: "20,000 of 20,000", cure: "try once", waste: failures, share: 0.01,
	},
	{
		program: "failed_writes.c", id: "failed-writes", traits: sited,
		evidence: "2 of 3 write calls failed", cure: "quota", waste: failures, share: 0,
	},
	{
		program: "many_small_files.c", id: "many-small-files",
		evidence: "2,000 files, and moved 1.00 KiB", cure: "one large file", waste: callsOf("openat"), share: 0.01,
	},
	{
		program: "lock_wait.c", id: "lock-wait", evidence: "2 flock calls", cure: "only while the file is written",
		waste: secondsIn("flock"), share: 0.5, costs: harness.Costs{Forced: "flock"},
	},
	{
		program: "text.c small_buffer", id: "small-transfers",
		evidence: "small writes of 4.00 KiB", cure: `setvbuf\(.*\)`, waste: transfersMade, share: 0.01,
		costs: slowStorage,
	},
	{
		program: "text.c printing", id: "formatted-io", traits: inProcess,
		evidence: "and text", cure: `fwrite\(.*\)`, waste: cpuSeconds, share: 0.5, costs: works("*printf*", 500),
	},
	{
		program: "text.c parsing", id: "formatted-io", traits: inProcess | reads | slow,
		evidence: "and text", cure: `fread\(.*\)`, waste: cpuSeconds, share: 0.5, costs: works("*scanf*", 500),
	},
	{
		program: "text.cpp printing", id: "formatted-io", traits: inProcess | slow,
		evidence: "and text", cure: `stream\.write\(.*\)`,
		waste: cpuSeconds, share: 0.5, costs: works("*stream*", 500),
	},
	{
		program: "text.cpp flushing", id: "small-transfers", traits: inProcess | slow,
		evidence: "20,000 ostream::flush calls wrote 5 B", cure: "in place of std::endl", waste: transfersMade,
		share: 0.01,
	},
	{
		program: "text.cpp small_buffer", id: "small-transfers", traits: inProcess | slow,
		evidence: "small writes", cure: `stream\.rdbuf.*\)`, waste: transfersMade, share: 0.02,
		costs: slowStorage,
	},
	{
		program: "h5py_work.py small_buffer", id: "small-transfers", traits: slow,
		evidence: "small writes of 8.00 KiB", cure: `open\(name.*\)`, waste: transfersMade, share: 0.05,
		costs: slowStorage,
	},
	{
		program: "random_access.c", id: "random-access", traits: slow,
		evidence: "1,024 reads of 64.0 KiB", cure: "whole range at once", waste: transfersMade, share: 0.01,
	},
	{
		program: "lock_wait.c", id: "lock-wait", traits: slow, evidence: "2 flock calls", cure: "a file of its own",
		waste: secondsIn("flock"), share: 0.5, costs: harness.Costs{Forced: "flock"},
	},
	{
		program: "flushing.c", id: "small-transfers", traits: slow,
		evidence: "20,000", cure: "Take fflush out", waste: transfersMade, share: 0.01,
	},
	{
		program: "records.c seeking", id: "amplification", traits: slow | streams,
		evidence: "asked for 4.00 MiB", cure: "Read with pread", waste: bytesMoved, share: 0.07,
	},
	{
		program: "records.c growing", id: "truncate-time", traits: slow,
		evidence: "64 ftruncate calls", cure: "Set the final size", waste: callsOf("ftruncate"), share: 0.02,
	},
	{
		program: "text.c printing", id: "formatted-io", traits: inProcess | slow,
		evidence: "and text", cure: "fewer lines", waste: cpuSeconds, share: 0.5, costs: works("*printf*", 500),
	},
	{
		program: "parsing.cpp", id: "formatted-io", traits: inProcess | reads | slow,
		evidence: "and text", cure: `stream\.read\(.*\)`,
		waste: cpuSeconds, share: 0.5, costs: works("*stream*", 500),
	},
}

var mpiFaults = []fault{
	{
		program: "short_write.c", stacks: bothMPIs, id: "failed-writes",
		evidence: "1 MPI_File_write_at call", cure: "quota", waste: shortfall, share: 0,
	},
	{
		program: "truncate_time.c", stacks: bothMPIs, id: "truncate-time",
		evidence: "160 MPI_File_set_size calls", cure: "MPI_File_set_size once",
		waste: callsOf("MPI_File_set_size"), share: 0.02,
	},
	{
		program: "independent_io.c", stacks: bothMPIs, id: "independent-io",
		evidence: "512 independent writes of 64.0 KiB", cure: "under a view",
		waste: callsOf("MPI_File_write*"), share: 0.01,
	},
	{
		program: "collective_rows.c", stacks: mpich, id: "small-transfers", traits: slow,
		evidence: "4,000 small writes of 1.00 KiB", cure: "under a view", waste: transfersMade, share: 0.01,
	},
	{
		program: "single_rank_io.c", stacks: bothMPIs, id: "single-rank-io",
		evidence: "Rank 0, one of 2", cure: "its own part, with", waste: largestPart, share: 0.5,
	},
	{
		program: "overloaded_rank.c", stacks: ompio, id: "straggler",
		evidence: "Rank 1 (host ", cure: "Divide the data evenly", waste: largestPart, share: 0.5,
	},
	{
		program: "sieving.c reading_finely", stacks: ompio, id: "amplification", traits: oneRank,
		evidence: "asked for 2.00 MiB", cure: `OMPI_\w+read\w+=0`,
		waste: bytesMoved, share: 0.07, remains: "small-transfers",
	},
	{
		program: "sieving.c reading", stacks: romio, id: "amplification", traits: oneRank,
		evidence: "asked for 2.00 MiB", cure: romioHints, waste: bytesMoved, share: 0.07,
	},
	{
		program: "sieving.c writing", stacks: romio, id: "read-modify-write", traits: oneRank | slow,
		evidence: "1 MPI_File_write call read ", cure: romioHints, waste: bytesMoved, share: 0.14,
	},
	{
		program: "sieving.c locking", stacks: lockingOmpio, id: "lock-wait", traits: oneRank | slow,
		evidence: "fcntl calls", cure: `OMPI_\w+=1`,
		waste: callsOf("fcntl"), share: 0.5, costs: harness.Costs{Forced: "fcntl"},
	},
	{
		program: "sieving.c locking", stacks: romio, id: "lock-wait", traits: oneRank | slow,
		evidence: "fcntl calls", cure: romioHints,
		waste: callsOf("fcntl"), share: 0.5, costs: harness.Costs{Forced: "fcntl"},
	},
	{
		program: "sieving.c writing", stacks: mpich, id: "read-modify-write", traits: slow,
		evidence: "2 MPI_File_write calls read", cure: "collective calls in which", waste: bytesMoved, share: 0.3,
	},
	{
		program: "sieving.c writing_finely", stacks: gatheringOmpio, id: "read-modify-write", traits: slow,
		evidence: "2 MPI_File_write_all calls read", cure: `OMPI_\w+write\w+=0`, waste: bytesMoved, share: 0.1,
		remains: "small-transfers",
	},
	{
		program: "sieving.c writing_finely", stacks: ompio, id: "small-transfers", traits: oneRank | slow,
		evidence: "8,192 small writes of 256 B", cure: "Lay the file out", waste: transfersMade, share: 0.01,
	},
	{
		program: "sieving.c writing_together", stacks: romio, id: "read-modify-write", traits: oneRank | slow,
		evidence: "1 MPI_File_write_all call read", cure: romioHints, waste: bytesMoved, share: 0.04,
	},
	{
		program: "sieving.c writing_together", stacks: mpich, id: "read-modify-write", traits: oneRank | slow,
		evidence: "1 MPI_File_write_all call read", cure: "Lay the file out", waste: bytesMoved, share: 0.04,
	},
	{
		program: "h5py_work.py sieving", stacks: openMPIROMIO, id: "amplification", traits: oneRank | slow,
		evidence: "asked for 2.00 MiB", cure: `info\.Set\(.*\)`, waste: bytesMoved, share: 0.07,
	},
	{
		program: "parallel.F90 sieving", stacks: openMPIROMIO, id: "amplification", traits: oneRank | slow | inProcess,
		evidence: "asked for 2.00 MiB", cure: `call MPI_Info_set\(.*\)`, waste: bytesMoved, share: 0.07,
	},
}
