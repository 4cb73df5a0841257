package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"iotrace/internal/testenv"
)

const inProcessName = "inprocess"

// inProcess is the second engine, whose default layers include stdio. The last --engine counts.
func inProcess(layers string) variant {
	return traced(inProcessName, layers+",stdio", "--engine", inProcessName)
}

func (w workload) exactInProcess(l *lab) variant {
	return inProcess(w.layers).checking(w.exact(l, inProcessName, w.layers).check)
}

// againstDarshan judges the in-process engine's added time, or its whole time, as a multiple of Darshan's.
func (l *lab) againstDarshan(limit float64, what string, results map[string]timings, onlyAdded bool) {
	own, other, base := results[inProcessName].step, results["darshan"].step, results[bare.name].step
	if own == nil || other == nil {
		fmt.Println("Not judged without Darshan:", what)
		return
	}
	if onlyAdded {
		own, other = own.minus(base), other.minus(base)
	}
	l.atMost(limit, what, own.over(other))
}

func (l *lab) measureMetadata() error {
	results, err := metadata.table(l, pick(l.quick, 3, 11))
	if err == nil {
		l.againstDarshan(1, "In process, a metadata step against Darshan's", results, false)
	}
	return err
}

func (l *lab) measurePingPong() error {
	results, err := pingPong.table(l, pick(l.quick, 3, 7))
	if own := results[inProcessName].step; own != nil {
		l.atMost(200, "In process, ns added to a round trip", own.minus(results[bare.name].step))
	}
	return err
}

var (
	iorRates    = regexp.MustCompile(`(?m)^(?:write|read) +[\d.]+ +([\d.]+)(?: +[\d.]+){8} *$`)
	mdtestRates = regexp.MustCompile(`(?m)^ +File (?:creation|stat|read|removal) +([\d.]+) `)
)

// measurePeers runs the field's own benchmarks. A step is one operation of each kind that they time.
func (l *lab) measurePeers() error {
	ior := func(api string) []string {
		return []string{"ior", "-a", api, "-t", "4k", "-b", "128m", "-w", "-r", "-o", dataName}
	}
	for _, peer := range []struct {
		name    string
		command []string
		rates   *regexp.Regexp
	}{
		{"IOR, POSIX", ior("POSIX"), iorRates}, {"IOR, MPI-IO", ior("MPIIO"), iorRates},
		{"IOR, HDF5", ior("HDF5"), iorRates},
		{"mdtest", []string{"mdtest", "-F", "-n", "5000", "-d", dataName}, mdtestRates},
	} {
		if _, err := exec.LookPath(peer.command[0]); err != nil {
			fmt.Printf("Not measured, as it is not on PATH: %s\n", peer.name)
			continue
		}
		l.pace = func(output string) (nanoseconds float64) {
			for _, rate := range peer.rates.FindAllStringSubmatch(output, -1) {
				nanoseconds += 1e9 / firstNumber(rate[1])
			}
			return nanoseconds
		}
		variants := []variant{bare, inProcess(defaultLayers).checking(l.isComplete)}
		if l.darshan != "" {
			variants = append(variants, l.underDarshan())
		}
		if l.darshan != "" && peer.rates == mdtestRates {
			full, err := l.underFullDarshan()
			if err != nil {
				return err
			}
			variants = append(variants, full)
		}
		results, err := l.compare(pick(l.quick, 3, 11), slices.Concat(launcher(l.ranks), peer.command), variants...)
		if l.pace = firstNumber; err != nil {
			return err
		}
		fmt.Println(peer.name)
		if err := printTable(variants, results); err != nil {
			return err
		}
		l.againstDarshan(1, "In process, "+peer.name+" against Darshan", results, false)
	}
	return nil
}

func (l *lab) isComplete(string) error {
	report, err := l.report()
	if err == nil && !report.Complete {
		err = fmt.Errorf("the report is incomplete: %q", report.Warnings)
	}
	return err
}

// measureScaling goes by CPU time, as many ranks or threads share the machine's cores.
func (l *lab) measureScaling() error {
	const calls = 16_000_000
	shapes := []struct {
		name           string
		ranks, threads int
	}{{"1 thread", 1, 1}, {"16 threads", 1, 16}, {"128 ranks", 128, 1}}
	var variants []variant
	for _, shape := range shapes {
		job := launch(shape.ranks, "threads", calls/shape.ranks/shape.threads, shape.threads)
		for _, v := range []variant{bare, inProcess(defaultLayers).checking(l.isComplete)} {
			variants = append(variants,
				variant{v.name + shape.name, func([]string) []string { return v.wrap(job) }, v.check})
		}
	}
	results, err := l.compare(pick(l.quick, 1, 5), nil, variants...)
	if err != nil {
		return err
	}
	added := func(shape string) series {
		return results[inProcessName+shape].step.minus(results[bare.name+shape].step)
	}
	for _, shape := range shapes {
		fmt.Printf("Added ns of CPU time per fputc with %s: %v\n", shape.name, added(shape.name))
	}
	for _, shape := range shapes[1:] {
		l.atMost(10, "In process, cost per call with "+shape.name+", % above 1",
			added(shape.name).percentAbove(added(shapes[0].name)))
	}
	return nil
}

// measureRankMemory takes the peak of a rank, shared counters included, and then watches a long job's ranks.
func (l *lab) measureRankMemory() error {
	if err := l.compile(testenv.Path("testdata", "cases", "checkpoint.c"), "checkpoint"); err != nil {
		return err
	}
	job := slices.Concat(launcher(2), strings.Fields("./peak ./checkpoint "+dataName))
	results, err := l.compare(pick(l.quick, 3, 7), job, bare, inProcess(defaultLayers).checking(l.isComplete))
	if err != nil {
		return err
	}
	added := results[inProcessName].step.minus(results[bare.name].step)
	l.atMost(4, "In process, MiB added to a rank", added.each(func(round int) float64 { return added[round] / 1024 }))

	run, err := l.runSteadily(inProcess(defaultLayers), 2, pick(l.quick, 4*time.Second, 40*time.Second), 0)
	if err != nil {
		return err
	}
	for i := range run.samples {
		run.samples[i].userMB += run.samples[i].jobMB
	}
	l.judgeTotals("In process, exact totals", run)
	l.judgeMemory("In process, flat memory of the job and the tracer", run)
	return nil
}
