package tests

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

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

func expectFindings(t *testing.T, report harness.Report, want ...string) {
	t.Helper()
	if got := findingIDs(report); !slices.Equal(got, want) {
		t.Fatalf("got the findings %q, want %q:\n%+v", got, want, report.Findings)
	}
}

// judge traces a faulty program and its cured twin, which prints the CPU time that it took. That time is of one machine,
// but the ratio of the two holds on any, so the cured program is given that share of the fault's work.
func judge(t *testing.T, costs harness.Costs, faulty, cured harness.Workspace, command []string,
	cure func(harness.Report) string,
) (before, after harness.Trace) {
	t.Helper()
	before.Result = faulty.Tracer("--", command).Start().Succeed()
	before.Report = faulty.Steady(costs)
	if len(before.Findings) == 0 {
		t.Fatalf("there is no finding in:\n%s", faulty.Render("summary", harness.SteadyName))
	}
	after.Result = cured.Tracer("--", command, cure(before.Report)).Start().Succeed()
	if costs.Work > 0 {
		costs.Work = time.Duration(float64(costs.Work) * cpuSeconds(t, after) / cpuSeconds(t, before))
	}
	after.Report = cured.Steady(costs)
	return before, after
}

func cpuSeconds(t *testing.T, trace harness.Trace) float64 {
	return harness.Number[float64](t, trace.Stdout)
}

func cured(harness.Report) string { return "cured" }

var workloadCosts = map[string]harness.Costs{
	"many_attributes": {Worker: "H5Awrite", Work: 300 * time.Millisecond},
	"lock_wait":       {Forced: "flock"},
	"straggler":       {Forced: "H5Dwrite"},
	"strides":         {Worker: "nc_get_vars_float", Work: time.Second},
	"high_level":      {Worker: "H5Dwrite", Work: 600 * time.Millisecond},
	"noise":           {Worker: "H5Dwrite", Work: 600 * time.Millisecond},
}

func TestEachFaultHasOneFindingAndItsCureNone(t *testing.T) {
	serial := []harness.Stack{harness.Serial}
	parallel := []harness.Stack{harness.OpenMPI, harness.MPICH}
	for _, workload := range []struct {
		program, id string
		stacks      []harness.Stack
		// evidence is worked out from the workload's source.
		evidence, advice string
	}{
		{"small_transfers", "small-transfers", serial, "16,384 small writes of 64 B", "1 MiB"},
		{"random_access", "random-access", serial, "1,024 reads of 64.0 KiB", "Sort"},
		{"misaligned_access", "misaligned-access", serial, "1,000 writes of 32.0 KiB", "multiple of"},
		{"sync_time", "sync-time", serial, "fsync calls took", "fsync"},
		{"repeated_open", "repeated-open", serial, "H5Fopen opened the file 100 times", "keep the handle"},
		{"failing_calls", "failing-calls", serial, "20,000 of 20,000", "try once"},
		{"failed_writes", "failed-writes", serial, "2 of 3 write calls failed", "quota"},
		{"read_modify_write", "read-modify-write", serial, "16 H5Dwrite calls read 120 MiB", "H5Pset_chunk"},
		{"rereading", "amplification", serial, "32 H5Dread calls read 12", "H5Pset_chunk_cache"},
		{"filling", "amplification", serial, "H5Dcreate2 wrote 128 MiB of fill values", "H5D_FILL_TIME_NEVER"},
		{"many_small_files", "many-small-files", serial, "2,000 files, and moved 1.00 KiB", "one large file"},
		{"many_attributes", "many-attributes", serial, "6,000 H5Awrite calls", "H5F_LIBVER_LATEST"},
		{"lock_wait", "lock-wait", serial, "2 flock calls", "only while the file is written"},
		{"lock_failure", "lock-failure", serial, "H5Fopen failed at the file's lock", "HDF5_USE_FILE_LOCKING=FALSE"},
		{"short_write", "failed-writes", parallel, "1 MPI_File_write_at call", "quota"},
		{"amplification", "amplification", []harness.Stack{harness.ROMIO, harness.MPICH}, "asked for 8.00 MiB",
			"romio_ds_read=disable"},
		{"truncate_time", "truncate-time", parallel, "160 MPI_File_set_size calls", "final size"},
		{"independent_io", "independent-io", parallel, "512 independent writes of 64.0 KiB", "MPI_File_write_all"},
		{"single_rank_io", "single-rank-io", parallel, "Rank 0, one of 2", "MPI_File_write_at_all"},
		{"straggler", "straggler", parallel, "Rank 1 on ", "Even out"},
		{"overloaded_rank", "straggler", parallel[:1], "Rank 1 on ", "Divide the data evenly"},
		{"metadata_reads", "metadata-reads", parallel, "Each of 2 ranks", "H5Pset_all_coll_metadata_ops"},
	} {
		t.Run(workload.program, func(t *testing.T) {
			harness.Each(t, workload.stacks, func(t *testing.T, stack harness.Stack) {
				command := harness.Args(stack.Compile(t, "findings/"+workload.program+".c"))
				if stack.Launcher != nil {
					command = stack.Launch(t, 2, command)
				}
				w := harness.NewWorkspace(t)
				faulty, after := judge(t, workloadCosts[workload.program], w, harness.NewWorkspace(t),
					harness.Args(command, "out"), cured)
				expectFindings(t, faulty.Report, workload.id)
				if f := faulty.Findings[0]; !strings.Contains(f.Text, workload.evidence) ||
					!strings.Contains(f.Advice, workload.advice) ||
					!strings.HasPrefix(f.File, w.Path("out")) || f.Seconds <= 0 {
					t.Errorf("want %q and %q, got %+v", workload.evidence, workload.advice, f)
				}
				expectFindings(t, after.Report)
			})
		})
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

func TestOmpiosOwnSwitchStopsItsSieving(t *testing.T) {
	const asked = 2 << 20
	command := harness.OpenMPI.Launch(t, 1, harness.OpenMPI.Compile(t, "findings/ompio_sieving.c"), "out")
	faulty := harness.NewWorkspace(t).TraceSteady("--", command)
	expectFindings(t, faulty.Report, "amplification")
	harness.Contains(t, faulty.Findings[0].Advice, "OMPI_MCA_fbtl_posix_read_datasieving=0")
	cured := harness.NewWorkspace(t).TraceSteady("--", command, "cured")
	cured.Calls.Path("MPI_File_read/pread*").Expect(t, harness.Any, asked)
	if slices.Contains(findingIDs(cured.Report), "amplification") {
		t.Errorf("the finding stayed: %+v", cured.Findings)
	}
}

func TestTheFaultsOfClassicNetCDF(t *testing.T) {
	program := harness.OpenMPI.Compile(t, "findings/classic_netcdf.c", harness.NetCDF...)
	for fault, want := range map[string][2]string{
		"header":  {"header-growth", "nc__enddef(ncid, 65536, 4, 0, 4)"},
		"strides": {"strided-access", "without a stride"},
		"records": {"small-transfers", "fixed length"},
	} {
		t.Run(fault, func(t *testing.T) {
			slow, fast := harness.NewWorkspace(t), harness.NewWorkspace(t)
			slow.Run(program, "make", fault)
			fast.Run(program, "make", fault, "cured")
			before, after := judge(t, workloadCosts[fault], slow, fast, harness.Args(program, "use", fault), cured)
			expectFindings(t, before.Report, want[0])
			harness.Contains(t, before.Findings[0].Advice, want[1])
			expectFindings(t, after.Report)
		})
	}
}

func TestPythonAdviceWorksAsPrinted(t *testing.T) {
	for fault, id := range map[string]string{"rereading": "amplification", "tall_chunks": "small-transfers"} {
		t.Run(fault, func(t *testing.T) {
			command := harness.Args(debianPython, testenv.Path("testdata/findings/causes.py"), fault)
			faulty := harness.NewWorkspace(t).TraceSteady("--", command)
			expectFindings(t, faulty.Report, id)
			cured := harness.NewWorkspace(t).TraceSteady("--",
				command, regexp.MustCompile(`h5py\.File\(.*?\)`).FindString(faulty.Findings[0].Advice))
			expectFindings(t, cured.Report)
			before, after := faulty.Calls.Path("H5Dread/pread64").Sum(), cured.Calls.Path("H5Dread/pread64").Sum()
			if after.Calls == 0 || after.Calls > before.Calls/5 || after.Bytes > before.Bytes {
				t.Errorf("the reads went from %+v to %+v", before, after)
			}
		})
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
	t.Run("python", func(t *testing.T) {
		script := "import h5py, numpy; h5py.File('out.h5', 'w')['x'] = numpy.zeros(1000)"
		expectFindings(t, harness.NewWorkspace(t).TraceSteady("--", "/usr/bin/python3", "-c", script).Report)
	})
}
