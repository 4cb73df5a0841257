package tests

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"iotrace/internal/synthetic"
	"iotrace/tests/internal/harness"
)

// BenchmarkSyntheticMergeAndSummary runs `iotrace merge` and then `iotrace report`
// on made-up parts of 100 ranks with 200 rows each.
func BenchmarkSyntheticMergeAndSummary(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprintf("ranks=%d", 100*nodes), func(b *testing.B) {
			iotrace, w := harness.Iotrace(b), harness.NewWorkspace(b)
			job := synthetic.Job{Nodes: nodes, RanksPerNode: 100, RowsPerRank: 200}
			harness.Check(b, os.Mkdir(w.Path("parts"), 0o700))
			harness.Check(b, job.Save(w.Path("parts")))
			var cpuSeconds, peakMiB float64
			run := func(args ...any) string {
				p := w.Command(iotrace, harness.Args(args...)).Start()
				output := p.Succeed().Stdout
				cpuSeconds += (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
				peakMiB = max(peakMiB, float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
				return output
			}
			for b.Loop() {
				run("merge", "-o", "merged", "parts")
				harness.Contains(b, run("report", "merged"), fmt.Sprint(nodes/10, ",000 ranks"))
			}
			b.ReportMetric(cpuSeconds/float64(b.N), "cpu-s/op")
			b.ReportMetric(peakMiB, "peak-MiB")
		})
	}
}
