package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/tests/internal/harness"
)

// amounts is what some rows moved and asked for, and how many of their calls have an unknown size.
type amounts struct{ Bytes, Asked, Unknown int64 }

// amountsBy adds up the ranks' rows under the keys that a function gives them. It leaves out those with the key "".
func amountsBy(part *profile.Part, key func(function profile.Function, row *profile.Row) string) map[string]amounts {
	sums := map[string]amounts{}
	for _, process := range part.Processes {
		for _, row := range process.Rows {
			if name := key(part.Functions[part.Paths[row.Path].Function], &row); name != "" {
				sum := sums[name]
				sums[name] = amounts{sum.Bytes + row.Bytes, sum.Asked + row.Asked, sum.Unknown + row.UnknownSizes}
			}
		}
	}
	return sums
}

// datasetBytes gives the bytes of each "file object" that moved any.
func datasetBytes(part *profile.Part) map[string]int64 {
	bytes := map[string]int64{}
	for name, sum := range amountsBy(part, func(_ profile.Function, row *profile.Row) string {
		if !part.Paths[row.Path].Data || row.Object == 0 || row.Bytes == 0 {
			return ""
		}
		return filepath.Base(part.Files[row.File].Name) + " " + part.Objects[row.Object]
	}) {
		bytes[name] = sum.Bytes
	}
	return bytes
}

func TestBytesAreWhatMoved(t *testing.T) { harness.Each(t, allMPIIO, checkShortTransfers) }

func checkShortTransfers(t *testing.T, stack harness.Stack) {
	const asked = 1 << 20
	w := harness.NewWorkspace(t)
	command := stack.Launch(t, 2, stack.Compile(t, "programs/short_transfers.c"))
	nonblocking := int64(2000)
	if strings.HasPrefix(stack.Name, "openmpi") && stack.Name != harness.ROMIO.Name {
		command, nonblocking = append(command, "ompio"), 2*asked
	}
	w.Trace("--layers", "mpiio,posix,mpi", "--", command).ExpectComplete(t)
	part := w.Part()
	got := amountsBy(part, func(function profile.Function, row *profile.Row) string {
		switch {
		case part.Paths[row.Path].Parent != profile.NoPath:
		case function.Op == profile.OpReceive:
			return function.Name
		case function.Layer == profile.LayerMPIIO && (function.Op == profile.OpRead || function.Op == profile.OpWrite):
			return function.Op + " " + strings.TrimRight(filepath.Base(part.Files[row.File].Name), ".01")
		}
		return ""
	})
	want := map[string]amounts{
		"read ignored": {2000, 2 * asked, 0}, "read status": {2000, 2 * asked, 0},
		"read nonblocking": {nonblocking, 2 * asked, 0},
		"write sieved":     {10000, 10000, 0}, "read sieved": {10000, 10000, 0}, "write full": {asked, 2 * asked, 0},
		"read strided": {0, 1200, 2}, "read collective": {0, 2 * asked, 2},
		"MPI_Recv": {8, 2 * asked / 4, 1}, "MPI_Irecv": {40, 6 * asked / 4, 1},
	}
	// Where each rank reads for itself, its share is known.
	if exact := (amounts{1600, 2 * asked, 0}); got["read collective"] == exact {
		want["read collective"] = exact
	}
	harness.Equal(t, "bytes", got, want)
}

func TestWithoutThePOSIXLayerSystemCallsStillTellTheBytes(t *testing.T) {
	w, stack := harness.NewWorkspace(t), harness.MPICH
	rows := w.Trace("--layers", "mpiio", "--", stack.Launch(t, 2, stack.Compile(t, "programs/short_transfers.c"))).Calls
	rows.File(w.Path("ignored.0")).Function("*read*").Expect(t, 1, 1000)
	rows.File(w.Path("full.0")).Function("*write*").Expect(t, 1, 1<<19)
}

func TestDatasetsHaveTheirOwnBytesAndNames(t *testing.T) { checkIndirectDatasets(t, harness.Serial) }

func checkIndirectDatasets(t *testing.T, stack harness.Stack) {
	w, program := harness.NewWorkspace(t), stack.Compile(t, "programs/indirect.c")
	w.Trace("--", program, "write").ExpectComplete(t)
	harness.Equal(t, "bytes written", datasetBytes(w.Part()), map[string]int64{
		"source.h5 /group/closed": 4000, "source.h5 /group/flushed": 8000, "source.h5 /group/also flushed": 12000,
		"source.h5 /part": 16000,
	})

	trace := w.Trace("--", program, "read")
	trace.ExpectComplete(t)
	got := datasetBytes(w.Part())
	// A read also moves a few KiB of the index of chunks, and of the source file's metadata.
	for name, values := range map[string]int64{
		"front.h5 /virtual": 16000, "front.h5 /external": 16000, "source.h5 /part": 16000,
		"source.h5 /group/closed": 4000, "source.h5 /group/flushed": 8000, "source.h5 /group/also flushed": 12000,
	} {
		if got[name] < values || got[name] >= values+6000 {
			t.Errorf("%s has %d bytes, want %d and its metadata", name, got[name], values)
		}
		delete(got, name)
	}
	harness.Equal(t, "other datasets", got, map[string]int64{})
	for _, object := range []string{"/virtual", "/external"} {
		trace.Calls.File(w.Path("source.h5")).Object(object).Function("pread64").Expect(t, 0, 0)
	}
}

func TestVariablesUsedByNumberHaveNames(t *testing.T) {
	w, program := harness.NewWorkspace(t), harness.OpenMPI.Compile(t, "programs/by_number.c", harness.NetCDF...)
	w.Run(program, "write")
	trace := w.Trace("--", program, "read")
	trace.ExpectComplete(t)
	for _, file := range []string{"cdf1.nc", "cdf2.nc", "cdf5.nc", "hdf5.nc"} {
		trace.Calls.File(w.Path(file)).Object("/rainfall").Path("nc_get_var_float").Expect(t, 1, harness.Any)
	}

	trace = w.Trace("--", "sh", "-c", `"$0" read; rm cdf1.nc`, program)
	trace.Calls.Object("(variable 1)").Path("nc_get_var_float").Expect(t, 1, harness.Any)
	if trace.Complete || !trace.Warns("cdf1.nc") {
		t.Errorf("a name that could not be read has the warnings %q", trace.Warnings)
	}
}

func TestTwoCopiesOfHDF5KeepTheirHandles(t *testing.T) {
	w := harness.NewWorkspace(t)
	libraries, _ := filepath.Glob("/usr/lib/*/libhdf5_serial.so")
	w.Run("cp", libraries, "copy.so")
	w.Trace("--", harness.Serial.Compile(t, "programs/two_copies.c"), libraries, "./copy.so").ExpectComplete(t)
	harness.Equal(t, "bytes", datasetBytes(w.Part()),
		map[string]int64{"first.h5 /one": 100000, "second.h5 /two": 200000})
}

func TestRenamedFilesHaveTheirFinalNames(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", "sh", "-ec", `
for step in 1 2 3; do head -c $step /dev/zero >tmp; mv tmp step$step; done
head -c 4 /dev/zero >tmp
mkdir new; head -c 5 /dev/zero >new/part; mv new/part new/whole; mv new done
for i in $(seq 20); do echo >next; mv next latest; done`)
	got := map[string]int64{}
	for _, row := range trace.Calls.Function("write") {
		got[strings.TrimPrefix(row.File, w.Dir+"/")] += row.Bytes
	}
	harness.Equal(t, "bytes", got,
		map[string]int64{"step1": 1, "step2": 2, "step3": 3, "tmp": 4, "done/whole": 5, "latest": 20})
}

func TestOnlyTheFileThatWasRenamedTakesTheNewName(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Write("stale", nil)
	trace := w.Trace("--", "sh", "-ec", `
put() { head -c $1 /dev/zero >$2; }
put 1 deleted; rm deleted; put 2 deleted; mv deleted moved
mkdir folder; put 4 folder/gone; rm -r folder; mkdir folder; put 5 folder/kept; mv folder other
put 6 replaced; put 7 new; mv new replaced; mv replaced old
rm stale; put 8 stale; mv stale fresh
for size in 10 20 30; do put $size next; [ ! -e last ] || mv last before; mv next last; done`)
	got := map[string]int64{}
	for _, row := range trace.Calls.Function("write") {
		got[strings.TrimPrefix(row.File, w.Dir+"/")] += row.Bytes
	}
	harness.Equal(t, "bytes", got, map[string]int64{
		"deleted": 1 + 2, "folder/gone": 4, "other/kept": 5, "replaced": 6, "old": 7, "fresh": 8, "before": 10 + 20,
		"last": 30,
	})
}

func TestProcessesThatRaceForOneNameKeepTheirBytes(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.Serial.Compile(t, "programs/racing_renames.c"))
	got := map[string]int64{}
	for _, row := range trace.Calls.Function("write") {
		got[row.File] += row.Bytes
	}
	// The files that cannot be told apart keep the name that they shared.
	if delete(got, w.Path("shared")); len(got) == 0 {
		t.Error("no file has its final name")
	}
	for name, bytes := range got {
		harness.Equal(t, name, bytes, int64(len(w.Read(filepath.Base(name)))))
	}
}

func TestALinkThatChangesLeadsNoCallAstray(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Run("sh", "-ec", "mkdir one two; touch one/a one/b two/a two/b; ln -s one fixed; ln -s one current")
	trace := w.Trace("--", "sh", "-ec", "rm current/a fixed/b; ln -sfn two current; rm current/a")
	got := map[string]int64{}
	for _, row := range trace.Calls.Function("unlink*") {
		got[strings.TrimPrefix(row.File, w.Dir+"/")] += row.Calls
	}
	harness.Equal(t, "the deleted files", got, map[string]int64{"current/a": 1, "one/b": 1, "two/a": 1})
}

func TestRareSystemCallsAreTraced(t *testing.T) {
	w := harness.NewWorkspace(t)
	rows := w.Trace("--", harness.Serial.Compile(t, "programs/file_calls.c")).Calls.File(w.Path("data"))
	for call := range strings.FieldsSeq(
		"fcntl flock *access* fchmod fchown utimensat readlink* fstatfs fadvise64 readahead sync_file_range " +
			"flistxattr getxattr") {
		rows.Function(call).Expect(t, 1, 0)
	}
	rows.Function("ioctl").Expect(t, 0, 0)
	part := w.Part()
	harness.Equal(t, "transfers", amountsBy(part, func(function profile.Function, row *profile.Row) string {
		if row.Bytes == 0 {
			return ""
		}
		return strings.Join([]string{function.Name, function.Op, filepath.Base(part.Files[row.File].Name)}, " ")
	}), map[string]amounts{
		"write write data": {100, 100, 0}, "preadv read data": {100, 400, 0}, "sendfile read data": {30, 30, 0},
		"copy_file_range write copy": {70, 70, 0}, "copy_file_range (source) read data": {70, 70, 0},
	})
}

func TestCallsThatAreLeftOutCountNowhere(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Write(".ncrc", []byte("settings\n"))
	w.Trace("--layers", "posix", "--", "env", "LC_ALL=C.UTF-8", "sh", "-c",
		"cat .ncrc /etc/nsswitch.conf >/dev/null; /bin/echo data >out")
	part := w.Part()
	var rows, threads, bins, busy profile.Bin
	for _, process := range part.Processes {
		for _, row := range process.Rows {
			rows.Time, rows.Read, rows.Written = rows.Time+row.Time, rows.Read+row.Bytes-row.Written,
				rows.Written+row.Written
		}
		for _, thread := range process.Threads {
			threads.Time += thread.IOTime
		}
		for _, bin := range process.Bins {
			bins.Time, bins.Read, bins.Written = bins.Time+bin.Time, bins.Read+bin.Read, bins.Written+bin.Written
		}
		busy.Time += process.Busy.Total()
	}
	harness.Equal(t, "bytes of the rows", []int64{rows.Read, rows.Written}, []int64{0, 5})
	harness.Equal(t, "timeline", bins, rows)
	harness.Equal(t, "threads' and busy time", []int64{threads.Time, busy.Time}, []int64{rows.Time, rows.Time})
}
