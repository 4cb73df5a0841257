package tests

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestRequestsOfIOUringAndAIO(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	program := harness.Serial.Compile(t, "programs/queues.c")
	result := w.Tracer("--events", "--", program).Start().Wait()
	testenv.Require(t, result.Status != 77, "this kernel does not allow io_uring or Linux AIO")
	harness.Equal(t, "status", result.Status, 0)
	expectQueues(t, w)
	harness.Contains(t, w.Render("perfetto", harness.ProfileName), "io_uring write", "latency_ns")

	w = harness.NewWorkspace(t)
	w.Trace("--", program, "pipe").Calls.Function("io_uring*").Expect(t, 0, 0)
}

// expectQueues checks the profile of programs/queues.c.
func expectQueues(t *testing.T, w harness.Workspace) {
	t.Helper()
	report := w.Report(harness.ProfileName)
	expectCompleteBut(t, report, w.Part().Engine == harness.InProcess)
	rows := report.Calls.File(w.Path("data"))
	rows.Path("aio write").Expect(t, 4, 4000)
	rows.Path("aio read").Expect(t, 1, 4000)
	rows.Path("io_uring write").Expect(t, 2, 500)
	rows.Path("io_uring sync").Expect(t, 1, 0)
	rows.Path("io_uring read").Expect(t, 1, 4000)
	writes := rows.Path("io_uring write").Sum()
	if writes.Errors != 1 || writes.Seconds < 0.19 || writes.SelfSeconds != 0 {
		t.Errorf("got the writes %+v, want one error, the timer's 0.2 s and no self time", writes)
	}
	// The write and the sync both waited for the timer, but the program waited once.
	calls := report.Calls.Rank(0).Where(func(r harness.Row) bool { return !strings.Contains(r.Function(), " ") })
	rank := report.Ranks[0]
	harness.Near(t, "the time in I/O", rank.WallSeconds-rank.ComputeSeconds, calls.Sum().Seconds)
}

// A result that arrives between two system calls is seen in time only by BPF, and only if it is io_uring's.
func expectCompleteBut(t *testing.T, report harness.Report, mayBeLate bool) {
	t.Helper()
	if !mayBeLate || len(report.Warnings) != 1 || !report.Warns("latency is too high") {
		report.ExpectComplete(t)
	}
}

type fioDirection struct {
	Requests int64 `json:"total_ios"`
	Bytes    int64 `json:"io_bytes"`
}

func TestRequestsAgreeWithFio(t *testing.T) {
	testenv.RequireTools(t, "fio")
	for name, flags := range map[string]string{
		"io_uring":         "--ioengine=io_uring --iodepth_batch=70 --iodepth_batch_complete_max=70",
		"io_uring/polling": "--ioengine=io_uring --registerfiles --fixedbufs --sqthread_poll",
		"aio":              "--ioengine=libaio --iodepth_batch=70 --iodepth_batch_complete_max=70",
		"aio/reaping":      "--ioengine=libaio --userspace_reap --iodepth_batch_complete=0",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			w.Run("sh", "-c", "head -c 2M /dev/zero >data; chmod a+rw data")
			trace := w.Trace("--", "fio", "--name=job", "--filename=data", "--size=2M", "--bs=4k", "--rw=randrw",
				"--iodepth=100", "--clocksource=clock_gettime", "--output-format=json", "--output=fio.json",
				strings.Fields(flags))
			if name == "io_uring/polling" && *harness.Engine == harness.InProcess {
				harness.Equal(t, "admitted", !trace.Complete && trace.Warns("in a way that is not measured"), true)
				return
			}
			var own struct {
				Jobs []struct {
					Read  fioDirection `json:"read"`
					Write fioDirection `json:"write"`
				} `json:"jobs"`
			}
			harness.Check(t, json.Unmarshal(w.Read("fio.json"), &own))
			prefix, _, _ := strings.Cut(name, "/")
			rows, job := trace.Calls.File(w.Path("data")), own.Jobs[0]
			rows.Path(prefix+" read").Expect(t, job.Read.Requests, job.Read.Bytes)
			rows.Path(prefix+" write").Expect(t, job.Write.Requests, job.Write.Bytes)
			harness.Equal(t, "bytes", job.Read.Bytes+job.Write.Bytes, 2<<20)
			expectCompleteBut(t, trace.Report,
				name == "aio/reaping" || name == "io_uring" && *harness.Engine == harness.InProcess)
		})
	}
}

func TestMappedFiles(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.Serial.Compile(t, "programs/mappings.c"))
	if *harness.Engine == harness.BPF && runtime.GOARCH == "amd64" {
		expectMappings(t, w)
	} else if trace.Complete || !trace.Warns("mmap is not measured") {
		t.Errorf("complete is %v, and the warnings are %q", trace.Complete, trace.Warnings)
	}
}

// expectMappings checks the profile of programs/mappings.c.
func expectMappings(t *testing.T, w harness.Workspace) {
	t.Helper()
	const size = 8<<20 + 100
	report := w.Report(harness.ProfileName)
	if report.Complete || len(report.Warnings) != 1 || !report.Warns("estimated from page faults") {
		t.Errorf("complete is %v, and the warnings are %q", report.Complete, report.Warnings)
	}
	data, source := report.Calls.File(w.Path("data")), report.Calls.File(w.Path("source"))
	harness.Near(t, "the bytes written", float64(data.Path("*page fault (write)").Sum().Bytes), size)
	harness.Near(t, "the bytes that both children read", float64(data.Path("*page fault (read)").Sum().Bytes), size)
	harness.Near(t, "the bytes that the kernel read", float64(source.Path("*page fault (read)").Sum().Bytes), size)

	// A file system in memory has no major faults, and the program's own code may take a few.
	var counted int64
	for _, words := range w.Ledger() {
		counted += harness.Number[int64](t, words[0])
	}
	major := data.Path("major page fault (read)").Sum()
	if major.Calls > counted || major.Calls < counted-4 || (major.Seconds > 0) != (major.Calls > 0) {
		t.Errorf("got the major faults %+v, and the kernel counted %d", major, counted)
	}
}
