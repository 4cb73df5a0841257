package aggregate

import (
	"fmt"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/internal/synthetic"
)

// BenchmarkSyntheticMerge merges made-up parts of 100 ranks with 200 rows each,
// and then decodes every row of the merged file.
func BenchmarkSyntheticMerge(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		job := synthetic.Job{Nodes: nodes, RanksPerNode: 100, RowsPerRank: 200}
		b.Run(fmt.Sprintf("parts=%d", nodes), func(b *testing.B) {
			folder, _ := savedJob(b, job)
			out := filepath.Join(b.TempDir(), "out")
			before, _ := usage(b)
			for b.Loop() {
				must(b, profile.Save(out, merged(b, Options{}, folder)))
				rows := 0
				for part, err := range merged(b, Options{}, out).Parts() {
					must(b, err)
					for i := range part.Processes {
						rows += len(part.Processes[i].Rows)
					}
				}
				if want := nodes * job.RanksPerNode * job.RowsPerRank; rows != want {
					b.Fatalf("got %d rows, want %d", rows, want)
				}
			}
			after, peak := usage(b)
			b.ReportMetric((after-before)/float64(b.N), "cpu-s/op")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

func usage(b *testing.B) (cpuSeconds, peakMiB float64) {
	var self unix.Rusage
	must(b, unix.Getrusage(unix.RUSAGE_SELF, &self))
	return float64(self.Utime.Nano()+self.Stime.Nano()) / 1e9, float64(self.Maxrss) / 1024
}
