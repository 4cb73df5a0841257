package tests

import (
	"fmt"
	"testing"

	"iotrace/tests/internal/guest"
	"iotrace/tests/internal/harness"
)

// Debian's kernels, and the method that iotrace must choose on each.
var olderKernels = map[string]string{"6.1": "perf", "6.12": "multi"}

// The guest's /run is its own, and open to all users.
const throughTheService = `
cp "$1" /run/iotrace-copy; cp "$2" /run/checkpoint; shift 2
chmod a+rwx .
/run/iotrace-copy serve &
trap "kill $!; wait" EXIT
until [ -S /run/iotrace/iotrace.sock ]; do kill -0 $!; sleep 0.1; done
"$@"
`

// The job starts its I/O once iotrace has said that it is attached.
const attachFirst = `
iotrace=$1; shift
mkfifo go
(read -r _ <go; exec "$@") &
"$iotrace" attach --pid $! -o run.iotrace 2>log &
until grep -q attached log; do kill -0 $! || { cat log; exit 1; }; sleep 0.1; done
echo >go
wait $!
`

func TestOlderKernels(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for series, method := range olderKernels {
		t.Run(series, func(t *testing.T) {
			t.Parallel()
			checkKernel(t, series, method)
		})
	}
}

func checkKernel(t *testing.T, series, method string) {
	g := guest.New(t, series)
	trace := harness.Args(harness.Iotrace(t), "-o", harness.ProfileName)
	checkpoint := harness.OpenMPI.Compile(t, checkpointSource)
	// Nothing that can be seen before this job starts names HDF5 or MPI.
	late := harness.Args(harness.Serial.Compile(t, "programs/load.c"),
		harness.MPICH.Compile(t, checkpointSource, "-shared", "-fPIC"), "c.h5")
	traced := func(method string, ranks int) guest.Check {
		return func(t *testing.T, w harness.Workspace, _ string) {
			harness.Equal(t, "method", w.Part().Method, method)
			expectCheckpointArithmetic(t, w, ranks)
		}
	}

	g.Step("defaults", traced(method, 2), trace, "--", harness.OpenMPI.Launch(t, 2, checkpoint, "c.h5"))
	// Events bring in code that the verifier otherwise drops.
	g.Step("dlopen", traced(method, 1), trace, "--events", "--", late)
	g.Step("inprocess", func(t *testing.T, w harness.Workspace, _ string) {
		harness.Equal(t, "engine", w.Part().Engine, harness.InProcess)
		expectCheckpointArithmetic(t, w, 1)
	}, trace, "--engine", harness.InProcess, "--", late)
	if *long {
		addMemorySteps(t, g)
		queues, mappings := harness.Serial.Compile(t, "programs/queues.c"),
			harness.Serial.Compile(t, "programs/mappings.c")
		g.Step("queues", func(t *testing.T, w harness.Workspace, _ string) { expectQueues(t, w) }, trace, "--", queues)
		g.Step("mappings", func(t *testing.T, w harness.Workspace, _ string) { expectMappings(t, w) }, trace, "--",
			mappings)
		g.Step("service", traced(method, 2), "sh", "-ec", throughTheService, "sh", harness.Iotrace(t), checkpoint,
			asNobody, "/run/iotrace-copy", "-o", harness.ProfileName, "--events", "--", harness.OpenMPI.Launch(t, 2,
				"/run/checkpoint", "c.h5"))
		g.Step("attach", traced(method, 1), "sh", "-ec", attachFirst, "sh", harness.Iotrace(t), late)
		g.Step("doctor", func(t *testing.T, _ harness.Workspace, output string) {
			expectDiagnosis(t, harness.Result{Stdout: output}, 0,
				"ok attach "+method+" counted 100 of 100 calls (the default)",
				"ok attach perf-nocookie")
		}, harness.Iotrace(t), "doctor", "true")
		if method == "perf" {
			g.Step("nocookie", traced("perf-nocookie", 1), trace, "--attach-method", "perf-nocookie", "--", late)
		}
	}
	g.Step("kernel", func(t *testing.T, _ harness.Workspace, output string) {
		// Any warning of the kernel's would taint it.
		harness.Contains(t, output, "osrelease = "+series+".", "tainted = 0\n")
	}, "busybox", "sysctl", "kernel.osrelease", "kernel.tainted")
	g.Run()
}

// expectCheckpointArithmetic checks the profile of cases/checkpoint.c, run with its defaults on c.h5.
func expectCheckpointArithmetic(t *testing.T, w harness.Workspace, ranks int) {
	t.Helper()
	const steps, slab = 6, 8192
	report := w.Report(harness.ProfileName)
	report.ExpectComplete(t)
	harness.Equal(t, "ranks", len(report.Ranks), ranks)
	rows := report.Calls.File(w.Path("c.h5"))
	for rank := range ranks {
		rows.Rank(rank).Path("H5Fcreate").Expect(t, 1, harness.Any)
		rows.Rank(rank).Path("H5Fclose").Expect(t, 2, harness.Any)
		for step := range steps {
			dataset, collective := rows.Rank(rank).Object(fmt.Sprint("/step", step)), []string{"_all", ""}[step%2]
			dataset.Path("H5Dwrite").Expect(t, 1, slab)
			dataset.Path("H5Dread").Expect(t, 1, slab)
			dataset.Path("H5Dwrite/MPI_File_write_at"+collective).Expect(t, 1, slab)
			dataset.Path("H5Dread/MPI_File_read_at"+collective).Expect(t, 1, slab)
		}
	}
	rows.Within("H5Dwrite").Function("*write*").Where(isSyscall).Expect(t, harness.Any, int64(ranks*steps*slab))
	expectTimesNest(t, report.Calls)
}
