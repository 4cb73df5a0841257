package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"iotrace/internal/testenv"
	"iotrace/symbols/catalog"
)

// measureStartAndStop runs a program that ends at once, but needs every library of the catalog.
func (l *lab) measureStartAndStop() error {
	if err := l.compile(testenv.Path("testdata", "bench", "crowd.c"), "everything", "-lnetcdf_mpi",
		"-lpnetcdf"); err != nil {
		return err
	}
	variants := []variant{bare, traced("default", defaultLayers), traced("all", strings.Join(catalog.Layers(), ",")),
		inProcess(defaultLayers)}
	results, err := l.compare(pick(l.quick, 3, 21), []string{"./everything"}, variants...)
	if err != nil {
		return err
	}
	base := results[bare.name].whole
	fmt.Println("Added seconds with the default layers:", results["default"].whole.minus(base))
	l.atMost(0.3, "Seconds to start and stop, all layers", results["all"].whole.minus(base))
	l.atMost(0.05, "In process, seconds to start and stop", results[inProcessName].whole.minus(base))
	return nil
}

func (w workload) measureLong(l *lab) error {
	w, err := w.lasting(l, pick(l.quick, 3*time.Second, 30*time.Second))
	if err != nil {
		return err
	}
	variants := []variant{bare, w.exact(l, "bpf", w.layers)}
	results, err := l.compare(pick(l.quick, 1, 2), w.job(l), variants...)
	if err != nil {
		return err
	}
	what := pick(w.bytes > 0, "Whole job of 16 MiB writes, % above bare", "Whole computing job, % above bare")
	defer l.atMost(2, what, results["bpf"].whole.percentAbove(results[bare.name].whole))
	return printTable(variants, results)
}

func (l *lab) measureMaxOverhead() error {
	w, err := smallWrites.lasting(l, pick(l.quick, 4*time.Second, 20*time.Second))
	if err != nil {
		return err
	}
	var deviations series
	variants := []variant{bare, traced("bounded", w.layers, "--max-overhead", "2%").checking(func(string) error {
		report, err := l.report()
		deviations = append(deviations, 100*report.worstDeviation(int64(w.steps*l.ranks), int64(w.bytes)))
		return err
	})}
	if l.darshan != "" {
		variants = append(variants, l.underDarshan())
	}
	results, err := l.compare(pick(l.quick, 1, 2), w.job(l), variants...)
	if err == nil {
		err = printTable(variants, results)
	}
	if err != nil {
		return err
	}
	l.atMost(3, "Whole job with --max-overhead 2%, % above bare",
		results["bounded"].whole.percentAbove(results[bare.name].whole))
	l.atMost(5, "Worst error of its estimated calls and bytes, %", deviations)
	if l.darshan != "" {
		l.atMost(1, "Its whole job against Darshan's", results["bounded"].whole.over(results["darshan"].whole))
	}
	return nil
}

// worstDeviation compares the calls and bytes of each layer with those of so many writes of one size.
func (r report) worstDeviation(writes, size int64) (worst float64) {
	path := []string{"H5Dwrite", "MPI_File_write_at", "pwrite64"}
	for depth := range path {
		calls, bytes := r.total(path[:depth+1]...)
		worst = max(worst, math.Abs(float64(calls-writes))/float64(writes),
			math.Abs(float64(bytes-writes*size))/float64(writes*size))
	}
	return worst
}
