package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

func (l *lab) measureSmallWrites() error {
	results, err := smallWrites.table(l, pick(l.quick, 3, 7), smallWrites.exact(l, "two-layers", "hdf5,mpiio"))
	if err != nil {
		return err
	}
	base := results[bare.name].step
	if own, empty := results["bpf"].step, results["floor"].step; own != nil && empty != nil {
		l.atMost(1.15, "Added time per call, in floors", own.minus(base).over(empty.minus(base)))
	}
	l.againstDarshan(0.6, "In process, added time per call against Darshan's", results, true)
	if own, other := results["two-layers"].whole, results["bpftrace"].whole; own != nil && other != nil {
		l.atMost(1, "Whole job of 4 KiB writes on two layers, against bpftrace", own.over(other))
	}
	return nil
}

// measureTraps has the kernel count the runs of the probes' programs. Two jobs' difference leaves out their start.
func (l *lab) measureTraps() error {
	counting, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	if err != nil {
		return err
	}
	defer counting.Close()
	w := smallWrites
	var runs [2]float64
	for i := range runs {
		w.steps = (i + 1) * smallWrites.steps
		tracer, err := l.hold(traced("bpf", w.layers), w.job(l)...)
		if err != nil {
			return err
		}
		runs[i], err = probeRuns(tracer.Process.Pid)
		if _, ended := tracer.finish(); err != nil || ended != nil {
			return errors.Join(err, ended)
		}
	}
	if runs[0] == 0 {
		return errors.New("the kernel counted no run of a probe")
	}
	l.atMost(5, "Traps per small H5Dwrite",
		series{math.Round(100*(runs[1]-runs[0])/float64(smallWrites.steps*l.ranks)) / 100})
	return nil
}

func (l *lab) measureCrowd() error {
	among := func(processes int, v variant) variant {
		return variant{name: fmt.Sprint(v.name, processes), check: v.check, wrap: func(job []string) []string {
			return v.wrap(slices.Concat([]string{"./crowd", fmt.Sprint(processes - 1)}, job))
		}}
	}
	own := smallWrites.exact(l, "bpf", defaultLayers)
	variants := []variant{among(1, bare), among(1, own), among(128, own), among(128, bare)}
	results, err := l.compare(pick(l.quick, 2, 5), smallWrites.job(l), variants...)
	if err != nil {
		return err
	}
	alone, crowded := results["bpf1"].step.minus(results["bare1"].step),
		results["bpf128"].step.minus(results["bare128"].step)
	fmt.Printf("Added ns per H5Dwrite: %v with 1 process, %v with 128\n", alone, crowded)
	l.atMost(10, "Cost per call with 128 processes, % above 1", crowded.percentAbove(alone))
	return nil
}

// measureBystander times a process that the tracer did not start.
func (l *lab) measureBystander() error {
	variants := []variant{bare, floor(defaultLayers), traced("bpf", defaultLayers)}
	times := make([]series, len(variants))
	err := interleave(cmp.Or(l.rounds, pick(l.quick, 3, 7)), len(variants), func(trial int) error {
		tracer, err := l.hold(variants[trial], "true")
		if err != nil {
			return err
		}
		output, err := l.output("./bystander", "1000000")
		times[trial] = append(times[trial], firstNumber(output))
		_, ended := tracer.finish()
		return errors.Join(err, ended)
	})
	if err != nil {
		return err
	}
	fmt.Printf("ns per write: bare %v, floor %v, iotrace %v\n", times[0], times[1], times[2])
	what := fmt.Sprintf("Added ns per system call of an untraced process (empty tracepoints add %.0f)",
		times[1].minus(times[0]).median())
	l.atMost(150, what, times[2].minus(times[0]))
	return nil
}
