package reports_test

import (
	"fmt"
	"io"
	"iter"
	"syscall"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/internal/synthetic"
	"iotrace/reports"
	"iotrace/reports/internal/sample"
)

func benchmarkSummary(b *testing.B, p profile.Profile) {
	for b.Loop() {
		if err := reports.Write(io.Discard, p, "summary", reports.Options{}); err != nil {
			b.Fatal(err)
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(usage.Maxrss)/1000, "peak-MB")
}

// BenchmarkSyntheticRanks includes the time to make up the parts.
func BenchmarkSyntheticRanks(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprintf("ranks=%d", nodes*100), func(b *testing.B) {
			benchmarkSummary(b, synthetic.Job{Nodes: nodes, RanksPerNode: 100, RowsPerRank: 200})
		})
	}
}

// filePerRank gives each rank a file of its own, so that no two rows share their names.
type filePerRank struct{ synthetic.Job }

func (j filePerRank) Parts() iter.Seq2[*profile.Part, error] {
	return func(yield func(*profile.Part, error) bool) {
		for node := range j.Nodes {
			part := j.Part(node)
			for _, process := range part.Processes {
				for i := range process.Rows {
					process.Rows[i].File = int32(len(part.Files))
				}
				part.Files = append(part.Files, profile.File{Name: fmt.Sprintf("/synthetic/%d.h5", process.Rank)})
			}
			if !yield(part, nil) {
				return
			}
		}
	}
}

func BenchmarkSyntheticFilePerRank(b *testing.B) {
	benchmarkSummary(b, filePerRank{synthetic.Job{Nodes: 1000, RanksPerNode: 100, RowsPerRank: 200}})
}

// BenchmarkSyntheticFiles has one rank open, write and close 100,000 files.
func BenchmarkSyntheticFiles(b *testing.B) {
	part := sample.NewPart("n")
	part.Rank(0).Call("openat", "", "", row{Time: 9 * us}).Call("write", "", "",
		row{Time: 7 * us, Bytes: 100}).Call("close", "", "", row{Time: us})
	benchmarkSummary(b, repeated(part, 100_000, func(built *profile.Part, call *row, i int) {
		if call.File = int32(i + 1); len(built.Files) == i+1 {
			built.Files = append(built.Files, profile.File{Name: fmt.Sprintf("/scratch/out/%06d.dat", i)})
		}
	}))
}

// BenchmarkSyntheticDatasets has one rank create, write and close 200,000 datasets.
func BenchmarkSyntheticDatasets(b *testing.B) {
	part := sample.NewPart("n")
	part.Rank(0).Call("H5Dcreate2", "/f", "", row{Time: 9 * us}).Call("H5Dwrite", "/f", "", row{Time: 7 * us}).
		Call("H5Dclose", "/f", "", row{Time: 2 * us, Bytes: 100}).Call("H5Dclose > pwrite64", "/f", "",
		row{Time: us, Bytes: 100})
	benchmarkSummary(b, repeated(part, 200_000, func(built *profile.Part, call *row, i int) {
		if call.Object = int32(i + 1); len(built.Objects) == i+1 {
			built.Objects = append(built.Objects, fmt.Sprintf("/d%06d", i))
		}
	}))
}

// repeated has the part's one process make its calls many times, under the names that rename gives them.
func repeated(part *sample.Part, times int, rename func(built *profile.Part, call *row, i int)) profile.Profile {
	built := part.Build()
	process := &built.Processes[0]
	calls := process.Rows
	process.Rows = nil
	for i := range times {
		for _, call := range calls {
			rename(built, &call, i)
			process.Packed.Add(&call)
		}
	}
	return profile.Of(built)
}
