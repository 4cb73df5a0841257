package tests

import (
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"iotrace/tests/internal/harness"
)

var benchmarkedFaults = []string{
	"small_transfers.c", "sync_time.c", "many_small_files.c", "text.c printing", "text.F90 printing", "repeated_open.c",
	"hdf5.c rereading", "hdf5.c rewriting", "hdf5.c empty_chunks", "hdf5.c filling", "hdf5.c attributes",
	"hdf5.c listing", "hdf5.c selecting", "hdf5.c many_groups", "h5py_chunks.py images", "h5py_chunks.py tall_chunks",
	"h5py_chunks.py reopening", "h5py_chunks.py series", "h5py_chunks.py broadcast", "h5py_chunks.py high_level",
	"h5py_work.py every_other_row", "h5py_work.py converting_reads", "netcdf.c header", "netcdf.c strides",
	"netcdf.c records", "netcdf.c record_filling", "netcdf4.py time_axis", "netcdf.F90 steps", "netcdf.F90 levels",
	"parallel_hdf5.c shared_chunks",
}

var benchmarkedCures = flag.String("cures", "", "a pattern for the programs that BenchmarkCures runs")

// BenchmarkCures prints the time that each finding claims in a traced run, beside the time that its cure saves in
// runs without tracing.
func BenchmarkCures(b *testing.B) {
	fmt.Printf("%-32s %-18s %9s %9s %9s\n", "program", "finding", "run ms", "claimed", "saved")
	faults := allFaults()
	for _, program := range benchmarkedFaults {
		f := faults[slices.IndexFunc(faults, func(f fault) bool { return f.program == program })]
		if regexp.MustCompile(*benchmarkedCures).MatchString(program) {
			f.each(func(_ string, stack harness.Stack) { trial{f, b, stack, harness.NewWorkspace(b)}.measure() })
		}
	}
}

func (tr trial) measure() {
	faulty := tr.command("")
	report := tr.w.Trace("--", faulty).Report
	at := slices.IndexFunc(report.Findings, func(f harness.Finding) bool { return f.ID == tr.id })
	before := tr.quickest(faulty)
	// A cheap fault can be no finding on a fast machine.
	claimed := "none"
	if at >= 0 {
		claimed = fmt.Sprintf("%.0f", 1e3*report.Findings[at].Seconds/float64(len(report.Ranks)))
	}
	after := tr.quickest(tr.command(tr.find(tr.w.Steady(tr.costs))))
	fmt.Printf("%-32s %-18s %9.0f %9s %9.0f\n", strings.TrimSpace(tr.program), tr.id, before, claimed, before-after)
}

// quickest is the least of three wall times, in milliseconds.
func (tr trial) quickest(command []string) float64 {
	least := math.Inf(1)
	for range 3 {
		tr.removeOutputs()
		began := time.Now()
		tr.w.Run(command)
		least = min(least, 1e3*time.Since(began).Seconds())
	}
	return least
}
