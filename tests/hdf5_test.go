package tests

import (
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestFileAndDatasetNames(t *testing.T) { checkNames(t, harness.Serial) }

func checkNames(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", stack.Compile(t, "programs/names.c"))
	trace.ExpectComplete(t)
	rows := trace.Calls.Rank(0)
	want, got := map[string]int64{}, map[string]int64{}
	for _, line := range w.Ledger() {
		want[w.Path(line[0])+" "+line[1]] = harness.Number[int64](t, line[2])
	}
	for _, r := range rows.Path("H5Dwrite") {
		got[r.File+" "+r.Object] += r.Bytes
	}
	harness.Equal(t, "bytes written", got, want)
	rows.Object("/outer/inner/reopened").Path("H5Awrite").Expect(t, 1, harness.Any)

	for file, closer := range map[string]string{"first.h5": "H5Idec_ref", "below/second.h5": "H5Fclose",
		"leaked.h5": "H5*"} {
		rows.File(w.Path(file)).Within(closer).Function("close").Where(func(r harness.Row) bool {
			return r.Path[0] != "H5Fcreate"
		}).Expect(t, 1, harness.Any)
	}
}

func TestChunkVariants(t *testing.T) { traceVariants(t, harness.Serial) }

func traceVariants(t *testing.T, stack harness.Stack) harness.Rows {
	w := harness.NewWorkspace(t)
	rows := w.Trace("--", stack.Compile(t, "programs/variants.c")).Calls.Rank(0).File(w.Path("variants.h5"))
	rows.Object("/chunk").Path("H5Dwrite_chunk").Expect(t, 1, 100000)
	rows.Object("/chunk").Path("H5Dread_chunk*").Expect(t, 1, 100000)
	return rows
}

// HDF5 1.10 refuses a collective write that needs a type conversion, which is cause 2.
func TestRefusedCollectiveWritesAreNamed(t *testing.T) {
	stack, w := harness.OpenMPI, harness.NewWorkspace(t)
	trace := w.TraceSteady("--", stack.Launch(t, 2, stack.Compile(t, "cases/fallback.c"), "f.h5"))
	trace.Calls.Object("/converted").Path("H5Dwrite/MPI_File_write_at_all").Expect(t, 0, 0)

	type outcome struct{ Asked, Refused, Causes int64 }
	got, part := map[string]outcome{}, w.Part()
	for _, process := range part.Processes {
		for _, r := range process.Rows {
			if part.Functions[part.Paths[r.Path].Function].Name == "H5Dwrite" {
				sum := got[part.Objects[r.Object]]
				got[part.Objects[r.Object]] = outcome{sum.Asked + r.CollectiveAsked, sum.Refused + r.CollectiveRefused,
					sum.Causes | int64(r.RefusalCauses)}
			}
		}
	}
	harness.Equal(t, "collective requests", got, map[string]outcome{"/native": {2, 0, 0}, "/converted": {2, 2, 2}})

	var named []string
	for _, finding := range trace.Findings {
		if finding.ID == "collective-fallback" {
			named = append(named, strings.TrimPrefix(finding.File, w.Dir)+" "+finding.Object)
		}
	}
	harness.Equal(t, "fallback findings", named, []string{"/f.h5 /converted"})
}
