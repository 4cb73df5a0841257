package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// applyTool runs a printed command that turns old.EXT into new.EXT on the program's input.
func applyTool(t *testing.T, w harness.Workspace, command string) {
	t.Helper()
	extension := filepath.Ext(command)
	harness.Check(t, os.Rename(w.Path("in"+extension), w.Path("old"+extension)))
	w.Run("sh", "-c", command)
	harness.Check(t, os.Rename(w.Path("new"+extension), w.Path("in"+extension)))
}

func TestChunkCuresWorkAsPrinted(t *testing.T) {
	transfers := func(trace harness.Trace) harness.Total { return trace.Calls.Within("H5*").Function("p*64").Sum() }
	bytes := func(trace harness.Trace) float64 { return float64(transfers(trace).Bytes) }
	calls := func(trace harness.Trace) float64 { return float64(transfers(trace).Calls) }
	seconds := func(trace harness.Trace) float64 { return cpuSeconds(t, trace) }
	script := testenv.Path("testdata/findings/chunks.py")
	for _, fault := range []struct {
		name, id string
		// evidence is worked out from the program, and cure finds the code in the advice.
		evidence, cure string
		// The cure must leave at most a share of the waste.
		waste func(harness.Trace) float64
		share float64
	}{
		{"reopening", "dropped-cache", "opened 200 times", `dataset = file\[name\]`, bytes, 0.02},
		{"tiny_chunks", "small-transfers", "chunks of 2x4 values (64 B)", `h5repack .* new\.h5`, calls, 0.01},
		{"series", "chunk-shape", "selected 100x1x1 values (400 B)", `nccopy .* new\.nc`, bytes, 0.02},
		{"small_variable_cache", "amplification", "fetched about 8 times", `variable\.set.*\)`, bytes, 0.13},
		{"rewriting", "read-modify-write", "16x131072 values (2.00 MiB)", `h5py\.File\(.*\)`, bytes, 0.1},
		{"empty_chunks", "empty-chunks", "10x3 values (240 B)", `chunks=\(.*\)`, bytes, 0.01},
		{"broadcast", "small-transfers", "3,600 small writes", `dataset\[\.\.\.\] = .*\)`, calls, 0.01},
		{"high_level", "compression-time", "deflate at level 9", `compression_opts=\d`, seconds, 0.5},
		{"noise", "compression-time", "turns 24.0 MiB into 24.0 MiB", `compression=None`, seconds, 0.5},
		{"columns", "amplification", "10 H5Dread calls", `read whole rows`, bytes, 0.4},
		{"filling", "amplification", "The dataset has 40.0 MiB", `dataset\.set_fill_off\(\)`, bytes, 0.51},
	} {
		t.Run(fault.name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			w.Run(debianPython, script, "make")
			var cure string
			command := harness.Args(debianPython, script, fault.name)
			faulty, cured := judge(t, workloadCosts[fault.name], w, w, command, func(faulty harness.Report) string {
				expectFindings(t, faulty, fault.id)
				found := faulty.Findings[0]
				harness.Contains(t, found.Text+found.Advice, fault.evidence)
				if cure = regexp.MustCompile(fault.cure).FindString(found.Advice); strings.Contains(cure, " old.") {
					applyTool(t, w, cure)
				}
				return cure
			})
			expectFindings(t, cured.Report)
			if before, after := fault.waste(faulty), fault.waste(cured); after <= 0 || after > fault.share*before {
				t.Errorf("with %q, the waste went from %g to %g", cure, before, after)
			}
		})
	}
}

func TestWellMadeChunksHaveNoFinding(t *testing.T) {
	w, script := harness.NewWorkspace(t), testenv.Path("testdata/findings/chunks.py")
	w.Run(debianPython, script, "make")
	expectFindings(t, w.TraceSteady("--", debianPython, script, "well_made").Report)
}

// The library's small buffer remains as a finding of its own.
func TestClassicFillingStopsAsAdvised(t *testing.T) {
	const cure, size = "dataset.set_fill_off()", 40 << 20
	command := harness.Args(debianPython, testenv.Path("testdata/findings/chunks.py"), "classic_filling")
	faulty, cured := harness.NewWorkspace(t).TraceSteady("--", command), harness.NewWorkspace(t).TraceSteady("--", command, cure)
	harness.Contains(t, fmt.Sprint(faulty.Findings), "wrote 40.0 MiB of fill values", cure)
	written := func(rows harness.Rows) float64 { return float64(rows.Within("nc_*").Function("write").Sum().Bytes) }
	harness.Near(t, "the bytes with filling", written(faulty.Calls), 2*size)
	harness.Near(t, "the bytes without", written(cured.Calls), size)
	if strings.Contains(fmt.Sprint(cured.Findings), "fill") {
		t.Errorf("the finding stayed: %+v", cured.Findings)
	}
}

func TestALargeBufferDoesNotHideInterleavedRecords(t *testing.T) {
	program, w := harness.OpenMPI.Compile(t, "findings/buffered_records.c", harness.NetCDF...), harness.NewWorkspace(t)
	w.Run(program, "make")
	faulty := w.TraceSteady("--", program)
	expectFindings(t, faulty.Report, "amplification")
	harness.Contains(t, faulty.Findings[0].Text+faulty.Findings[0].Advice, "only 15.6 KiB", "nccopy -u")
	applyTool(t, w, "nccopy -u old.nc new.nc")
	cured := w.TraceSteady("--", program)
	expectFindings(t, cured.Report)
	before, after := faulty.Calls.Path("nc_get*").Sum(), cured.Calls.Path("nc_get*").Sum()
	if after.Bytes > before.Bytes/10 {
		t.Errorf("the reads went from %+v to %+v", before, after)
	}
}

func TestChunkCuresInC(t *testing.T) { checkChunkCures(t, harness.Serial) }

func checkChunkCures(t *testing.T, stack harness.Stack) {
	for fault, want := range map[string][2]string{
		"cache": {"amplification", `H5Pset_chunk_cache\(.*\)`},
		"empty": {"empty-chunks", `H5Pset_chunk\(.*\)`},
	} {
		faulty := harness.NewWorkspace(t).TraceSteady("--", stack.Compile(t, "findings/chunks.c"), fault)
		expectFindings(t, faulty.Report, want[0])
		cure := regexp.MustCompile(want[1]).FindString(faulty.Findings[0].Advice)
		cured := harness.NewWorkspace(t).TraceSteady("--", stack.Compile(t, "findings/chunks.c", "-DCURE="+cure), fault)
		expectFindings(t, cured.Report)
		before, after := faulty.Calls.Function("p*64").Sum(), cured.Calls.Function("p*64").Sum()
		if after.Bytes > before.Bytes/10 {
			t.Errorf("with %q, the transfers went from %+v to %+v", cure, before, after)
		}
	}
}

func TestHowDatasetsAreStored(t *testing.T) { checkStorage(t, harness.Serial) }

func checkStorage(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	said := w.Trace("--", stack.Compile(t, "cases/storage.c")).Stdout
	var report struct {
		Datasets []struct {
			File    string
			Storage any
		}
	}
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", harness.ProfileName)), &report))
	got := map[string]any{}
	for _, dataset := range report.Datasets {
		got[filepath.Base(dataset.File)] = dataset.Storage
	}
	var want map[string]any
	harness.Check(t, json.Unmarshal([]byte(said), &want))
	harness.Equal(t, "the storage", got, want)
}
