package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestEveryMPIFileForm(t *testing.T) { harness.Each(t, allMPIIO, checkMPIFileForms) }

func checkMPIFileForms(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	command := stack.Launch(t, 2, stack.Compile(t, "programs/mpiio_forms.c"))
	if stack.Name == harness.ROMIO.Name {
		command = append(command, "without-nonblocking-collectives")
	}
	trace := w.Trace("--", command)
	trace.ExpectComplete(t)

	want, got := map[string]harness.Total{}, map[string]harness.Total{}
	add := func(totals map[string]harness.Total, key string, calls, bytes int64) {
		totals[key] = harness.Total{Calls: totals[key].Calls + calls, Bytes: totals[key].Bytes + bytes}
	}
	for _, line := range w.Ledger() {
		add(want, line[0]+" "+line[1], 1, harness.Number[int64](t, line[2]))
	}
	for _, r := range trace.Calls.Ranked().File(w.Path("forms.dat")).Path("MPI_File_*") {
		add(got, fmt.Sprint(*r.Rank, " ", r.Function()), r.Calls, r.Bytes)
	}
	harness.Equal(t, "calls", got, want)
}

func TestDatatypeSizes(t *testing.T) { harness.Each(t, allMPIIO, checkDatatypeSizes) }

func checkDatatypeSizes(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", stack.Launch(t, 1, stack.Compile(t, "programs/datatypes.c")))
	trace.ExpectComplete(t)
	files, _ := filepath.Glob(w.Path("*.dat"))
	harness.Equal(t, "number of files", len(files), 19)
	for _, file := range files {
		info, err := os.Stat(file)
		harness.Check(t, err)
		trace.Calls.File(file).Path("MPI_File_write_at").Expect(t, 1, info.Size())
	}
}

func TestEmptySelectionsAndFailures(t *testing.T) { harness.Each(t, bothMPIs, checkMishaps) }

func checkMishaps(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", stack.Launch(t, 2, stack.Compile(t, "programs/mishaps.c")))
	dataset := trace.Calls.File(w.Path("sparse.h5")).Object("/data")
	dataset.Rank(0).Path("H5Dwrite").Expect(t, 1, 8000)
	dataset.Rank(1).Path("H5Dwrite").Expect(t, 1, 0)
	dataset.Rank(1).Path("H5Dwrite/MPI_File_write_at_all").Expect(t, 1, 0)

	failures := map[string]int64{}
	for _, r := range trace.Calls.Ranked().Path("[HM]*") {
		if r.Errors > 0 {
			failures[r.Function()+" "+strings.TrimPrefix(r.File, w.Dir)] += r.Errors
			harness.Equal(t, "bytes of a failed "+r.Function(), r.Bytes, 0)
		}
	}
	harness.Equal(t, "failures", failures, map[string]int64{
		"H5Dread /sparse.h5": 2, "H5Fopen /missing.h5": 2, "MPI_File_open /missing.dat": 2,
		"MPI_File_write_at /sparse.h5": 2,
	})
}
