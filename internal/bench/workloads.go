package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"
)

// A workload repeats a step, and prints the nanoseconds that one took.
type workload struct {
	program      string
	steps, bytes int
	// ranks is 0 where any number will do.
	ranks  int
	layers string
	// functions are those that it calls often. The first is called once in each step.
	functions []string
}

const dataName = "data.h5"

var (
	writing     = []string{"H5Dwrite", "MPI_File_write_at"}
	smallWrites = workload{program: "small_writes", steps: 60_000, bytes: 4 << 10, layers: defaultLayers,
		functions: writing}
	mediumWrites = workload{program: "small_writes", steps: 1500, bytes: 1 << 20, layers: defaultLayers,
		functions: writing}
	largeWrites = workload{program: "small_writes", steps: 80, bytes: 16 << 20, layers: defaultLayers,
		functions: writing}
	compute  = workload{program: "compute", steps: 25, layers: defaultLayers, functions: writing}
	pingPong = workload{program: "ping_pong", steps: 200_000, ranks: 2, layers: defaultLayers + ",mpi",
		functions: []string{"MPI_Send", "MPI_Recv"}}
	metadata = workload{
		program: "metadata", steps: 2000, layers: defaultLayers,
		functions: []string{"H5Awrite", "H5Acreate2", "H5Aclose", "H5Gcreate2", "H5Gclose", "H5Fclose",
			"MPI_File_write_at"},
	}
)

func launcher(ranks int) []string {
	return []string{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n",
		strconv.Itoa(ranks)}
}

func launch(ranks int, program string, args ...int) []string {
	job := append(launcher(ranks), "./"+program, dataName)
	for _, arg := range args {
		job = append(job, strconv.Itoa(arg))
	}
	return job
}

func (w workload) job(l *lab) []string { return launch(w.ranksIn(l), w.program, w.steps, w.bytes) }

func (w workload) ranksIn(l *lab) int { return pick(w.ranks > 0, w.ranks, l.ranks) }

// lasting returns the workload with as many steps as take the given time untraced.
func (w workload) lasting(l *lab, length time.Duration) (workload, error) {
	w.steps *= 4
	output, err := l.output(w.job(l)...)
	w.steps = int(float64(length) / firstNumber(output))
	return w, err
}

// exact is iotrace, with a check that it counted every step.
func (w workload) exact(l *lab, name, layers string, flags ...string) variant {
	return traced(name, layers, flags...).checking(func(string) error {
		report, err := l.report()
		if calls, _ := report.total(w.functions[0]); err == nil &&
			(calls != int64(w.steps*w.ranksIn(l)) || !report.Complete) {
			err = fmt.Errorf("%s counted %d calls of %s in %d steps, with the warnings %q", name, calls, w.functions[0],
				w.steps, report.Warnings)
		}
		return err
	})
}

func (w workload) measure(l *lab) error {
	_, err := w.table(l, pick(l.quick, 1, 3))
	return err
}

// table compares all the tools.
func (w workload) table(l *lab, rounds int, more ...variant) (map[string]timings, error) {
	variants := slices.Concat([]variant{
		bare, floor(w.layers), w.exact(l, "bpf", w.layers), w.exact(l, "events", w.layers, "--events"),
		w.exactInProcess(l),
	}, more, []variant{l.underBpftrace(w.functions)})
	if l.darshan != "" {
		variants = append(variants, l.underDarshan())
	}
	variants = slices.DeleteFunc(variants, func(v variant) bool {
		return l.only != nil && v.name != bare.name && !slices.Contains(l.only, v.name)
	})
	results, err := l.compare(rounds, w.job(l), variants...)
	if err != nil {
		return nil, err
	}
	return results, printTable(variants, results)
}

func printTable(variants []variant, results map[string]timings) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tns per step\tadded ns\ttimes bare\twhole job, s")
	for _, v := range variants {
		own, base := results[v.name], results[bare.name].step
		fmt.Fprintf(table, "%s\t%v\t%.0f\t%v\t%v\n", v.name, own.step, own.step.minus(base).median(),
			own.step.over(base), own.whole)
	}
	return table.Flush()
}
