package main

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A steadyRun is a job of 4 KiB writes, with the tracer's footprint over time.
type steadyRun struct {
	samples []footprint
	writes  int64
	report  report
}

func (l *lab) runSteadily(v variant, ranks int, length, pause time.Duration) (run steadyRun, err error) {
	const samples = 40
	seconds := max(1, int(length.Seconds()))
	tracer, err := l.start(v.wrap(launch(ranks, "steady", seconds+1, int(pause.Microseconds())))...)
	if err != nil {
		return run, err
	}
	for end := time.Now().Add(length); err == nil && time.Now().Before(end); time.Sleep(length / samples) {
		var used footprint
		used, err = footprintOf(tracer.Process.Pid)
		run.samples = append(run.samples, used)
	}
	output, ended := tracer.finish()
	if err := errors.Join(err, ended); err != nil {
		return run, err
	}
	run.writes = int64(firstNumber(output))
	if run.report, err = l.report(); err == nil && len(run.samples) < 4 {
		err = errors.New("too few samples were taken: use a longer run or a quieter machine")
	}
	return run, err
}

// judgeMemory calls it flat if the last quarter's peak is within 5% or 2 MB of the first half's.
// The heap saws up and down with each snapshot, so only peaks can be compared.
func (l *lab) judgeMemory(what string, run steadyRun) (peak float64) {
	var total series
	for _, used := range run.samples {
		total = append(total, used.userMB+used.inKernelMB)
	}
	last := run.samples[len(total)-1]
	fmt.Printf("MB at the end: %.1f in the processes, %.1f in the kernel. Over time: %.0f\n", last.userMB,
		last.inKernelMB, []float64(total))
	early, late := slices.Max(total[:len(total)/2]), slices.Max(total[len(total)*3/4:])
	l.judge(late <= early+max(2, early/20), what, "peaks of %.1f MB in the first half and %.1f MB in the last quarter",
		early, late)
	return slices.Max(total)
}

func (l *lab) judgeTotals(what string, run steadyRun) {
	calls, _ := run.report.total("H5Dwrite")
	exact := run.writes > 0 && run.report.worstDeviation(run.writes, 4096) == 0
	l.judge(exact && run.report.Complete, what, "%d of %d writes counted, all three layers exact: %t, warnings: %q",
		calls, run.writes, exact, run.report.Warnings)
}

func (l *lab) measureMemory() error {
	run, err := l.runSteadily(traced("bpf", defaultLayers), 128, pick(l.quick, 4*time.Second, 32*time.Second),
		20*time.Millisecond)
	if err != nil {
		return err
	}
	l.judgeTotals("Exact totals with 128 ranks", run)
	l.atMost(100, "Peak MB with 128 ranks, maps included", series{l.judgeMemory("Flat memory with 128 ranks", run)})
	return nil
}

// measureCPU spans two of the periodic snapshots.
func (l *lab) measureCPU() error {
	run, err := l.runSteadily(traced("bpf", defaultLayers), 2, pick(l.quick, 4*time.Second, 20*time.Second), 0)
	if err != nil {
		return err
	}
	first, last := run.samples[0], run.samples[len(run.samples)-1]
	l.atMost(0.5, "The tracer's CPU, % of a core",
		series{100 * (last.cpu - first.cpu).Seconds() / last.at.Sub(first.at).Seconds()})
	return nil
}

func (l *lab) soak() error {
	run, err := l.runSteadily(traced("bpf", defaultLayers), 2, l.soakTime, 0)
	if err != nil {
		return err
	}
	calls := run.report.allCalls()
	l.judge(float64(calls) > 5e6*l.soakTime.Minutes(), "Over 50 million calls in each 10 minutes", "%d in %v", calls,
		l.soakTime)
	l.judgeTotals("Exact totals in the soak", run)
	l.judgeMemory("Flat memory in the soak", run)
	return nil
}
