package tests

import (
	"slices"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func findingIDs(report harness.Report) []string {
	var ids []string
	for _, finding := range report.Findings {
		ids = append(ids, finding.ID)
	}
	slices.Sort(ids)
	return ids
}

func expectFindings(t testing.TB, report harness.Report, want ...string) {
	t.Helper()
	if got := findingIDs(report); !slices.Equal(got, want) {
		t.Fatalf("got the findings %q, want %q:\n%+v", got, want, report.Findings)
	}
}

func TestFlushingIsNamedWithAndWithoutStdio(t *testing.T) {
	program := harness.Serial.Compile(t, "findings/flushing.c")
	for layers, evidence := range map[string]string{"stdio,posix": "20,000 fflush calls wrote 16 B",
		"posix": "20,000 small writes of 16 B"} {
		faulty := harness.NewWorkspace(t).TraceSteady("--layers", layers, "--", program, "out").Report
		expectFindings(t, faulty, "small-transfers")
		harness.Contains(t, faulty.Findings[0].Text+faulty.Findings[0].Advice, evidence, "fflush")
		expectFindings(t, harness.NewWorkspace(t).TraceSteady("--layers", layers, "--", program, "out", "cured").Report)
	}
}

func TestFallbackIsNamedWithItsReason(t *testing.T) {
	harness.Each(t, []harness.Stack{harness.OpenMPI, harness.MPICH}, func(t *testing.T, stack harness.Stack) {
		command := stack.Launch(t, 2, stack.Compile(t, "cases/fallback.c"), "out.h5")
		w := harness.NewWorkspace(t)
		faulty := w.TraceSteady("--", command)
		expectFindings(t, faulty.Report, "collective-fallback", "metadata-writes")
		if faulty.Findings[0].Seconds < faulty.Findings[1].Seconds {
			t.Errorf("not ranked by seconds: %+v", faulty.Findings)
		}
		summary := w.Render("summary", harness.SteadyName)
		for _, f := range faulty.Findings {
			right := strings.Contains(f.Text, "H5Fclose made 2,126 independent writes") &&
				strings.Contains(f.Advice, "H5Pset_coll_metadata_write")
			if f.ID == "collective-fallback" {
				right = f.Object == "/converted" && strings.Contains(f.Text, "datatype conversion")
			}
			if !right || f.File != w.Path("out.h5") || !strings.Contains(summary, f.ID) {
				t.Errorf("got %+v, and the summary:\n%s", f, summary)
			}
		}
		expectFindings(t, harness.NewWorkspace(t).TraceSteady("--", command, "cured").Report)
	})
}

func TestTheTutorialsProgram(t *testing.T) {
	trace := func(flags ...string) harness.Report {
		program := harness.OpenMPI.Compile(t, "tutorial/heat.c", flags...)
		return harness.NewWorkspace(t).TraceSteady("--", harness.OpenMPI.Launch(t, 4, program)).Report
	}
	expectFindings(t, trace(), "collective-fallback")
	expectFindings(t, trace("-DFIXED"))
}

func TestHealthyRunsHaveNoFindings(t *testing.T) {
	harness.Each(t, []harness.Stack{harness.OpenMPI, harness.MPICH}, func(t *testing.T, stack harness.Stack) {
		for _, command := range [][]string{
			harness.Args(stack.Compile(t, "cases/small_writes.c"), "out.h5", 8, 16<<20),
			harness.Args(stack.Compile(t, "cases/checkpoint.c"), "out.h5"),
		} {
			expectFindings(t, harness.NewWorkspace(t).TraceSteady("--", stack.Launch(t, 2, command)).Report)
		}
	})
	for script, traits := range map[string]traits{"h5py_chunks.py": 0, "netcdf4.py": reads} {
		t.Run(script, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			command := trial{fault{program: script + " well_made", traits: traits}, t, harness.Serial, w}.command("")
			expectFindings(t, w.TraceSteady("--", command).Report)
		})
	}
	t.Run("python", func(t *testing.T) {
		script := "import h5py, numpy; h5py.File('out.h5', 'w')['x'] = numpy.zeros(1000)"
		expectFindings(t, harness.NewWorkspace(t).TraceSteady("--", "/usr/bin/python3", "-c", script).Report)
	})
}

func TestTheLastOfManyFilesDoesNotStandForTheOthers(t *testing.T) {
	t.Parallel()
	script := testenv.Path("testdata/findings/h5py_chunks.py")
	expectFindings(t, harness.NewWorkspace(t).TraceSteady("--", debianPython, "-B", script, "shrinking").Report)
}

func TestFillingStaysOnWhereValuesAreLeftOut(t *testing.T) {
	t.Parallel()
	script := testenv.Path("testdata/findings/netcdf4.py")
	trace := harness.NewWorkspace(t).TraceSteady("--", debianPython, "-B", script, "missing_rows")
	for _, finding := range trace.Findings {
		if strings.Contains(finding.Advice, "filling off") {
			t.Errorf("the advice would turn missing values into zeros: %s", finding.Advice)
		}
	}
}

// traceChunkReader makes one of the inputs of h5py_chunks.py, and traces one of its readers in process.
func traceChunkReader(t *testing.T, input, reader string) harness.Trace {
	t.Helper()
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	w := harness.NewWorkspace(t)
	script := harness.Args(debianPython, "-B", testenv.Path("testdata/findings/h5py_chunks.py"))
	w.Run(script, "make", input)
	return w.TraceSteady("--", script, reader)
}

// Chunks would make each value a read of its own.
func TestAStridedReadIsNotToldToUseChunks(t *testing.T) {
	trace := traceChunkReader(t, "every_other", "every_other")
	expectFindings(t, trace.Report, "amplification")
	harness.Equal(t, "the advice", trace.Findings[0].Advice, "Read whole rows at once, and pick from them in memory.")
}

// The two parts of this cure work only together.
func TestChunksForReadsComeWithACacheForTheProgramsOwnWrites(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	w := harness.NewWorkspace(t)
	job := harness.Args(debianPython, "-B", testenv.Path("testdata/findings/h5py_chunks.py"), "maps_then_series")
	before := w.TraceSteady("--", job)
	expectFindings(t, before.Report, "chunk-shape")
	after := w.TraceSteady("--", job, before.Findings[0].Advice)
	expectFindings(t, after.Report)
	if was, is := bytesMoved(before), bytesMoved(after); is > was/8 {
		t.Errorf("with %q, the bytes went from %g to %g", before.Findings[0].Advice, was, is)
	}
}

func TestNoCureRepacksAFileWithAPluginsFilter(t *testing.T) {
	trace := traceChunkReader(t, "lzf_series", "series")
	expectFindings(t, trace.Report, "chunk-shape")
	harness.Contains(t, trace.Findings[0].Advice, "would drop the datasets that use lzf", "chunks=(100, 1, 256)")
}
