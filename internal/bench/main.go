// Bench measures what tracing costs, and judges it against the targets in docs/internals/benchmarks.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

type measurement struct {
	name, about string
	run         func(*lab) error
}

const soakName = "soak"

var measurements = []measurement{
	{"small-writes", "4 KiB writes, against the floor, bpftrace and Darshan", (*lab).measureSmallWrites},
	{"1m-writes", "1 MiB writes", mediumWrites.measure},
	{"16m-writes", "16 MiB writes", largeWrites.measure},
	{"metadata", "groups and attributes", (*lab).measureMetadata},
	{"ping-pong", "8-byte messages, with the mpi layer", (*lab).measurePingPong},
	{"compute", "an application that mostly computes", compute.measure},
	{"peers", "IOR with 4 KiB transfers, and mdtest, in process and under Darshan", (*lab).measurePeers},
	{"scaling", "a call's cost in process with 16 threads and 128 ranks", (*lab).measureScaling},
	{"rank-memory", "the memory that the in-process engine adds to a rank", (*lab).measureRankMemory},
	{"traps", "traps per small H5Dwrite", (*lab).measureTraps},
	{"start-stop", "start and stop with the full catalog", (*lab).measureStartAndStop},
	{"crowd", "a call's cost with 128 traced processes against 1", (*lab).measureCrowd},
	{"bystander", "a system call of an untraced process", (*lab).measureBystander},
	{"memory", "the tracer's memory with 128 ranks", (*lab).measureMemory},
	{"loads", "memory and time with very many files, datasets and processes", (*lab).measureLoads},
	{"cpu", "the tracer's own CPU time", (*lab).measureCPU},
	{"write-events", "5 million events from 2 ranks that write", (*lab).measureWriteEvents},
	{"send-events", "5 million events from 2 ranks that send", (*lab).measureMessageEvents},
	{"max-overhead", "20 s of 4 KiB writes with --max-overhead 2%", (*lab).measureMaxOverhead},
	{"long-writes", "30 s of 16 MiB writes", largeWrites.measureLong},
	{"long-compute", "30 s of the computing application", compute.measureLong},
	{soakName, "exact totals and flat memory in a long run; only if named", (*lab).soak},
}

func main() {
	log.SetFlags(0)
	l := &lab{darshan: os.Getenv("DARSHAN_LIB"), pace: firstNumber}
	flag.BoolVar(&l.quick, "quick", false, "make short runs, which show a trend but do not test the targets as stated")
	flag.IntVar(&l.rounds, "rounds", 0, "run each variant `N` times (default: each measurement's own number)")
	flag.IntVar(&l.ranks, "ranks", 1, "run the writing and computing workloads on `N` ranks")
	flag.DurationVar(&l.soakTime, "soak", 10*time.Minute, "the length of the soak")
	flag.Func("variants", "compare only this `list` in the workloads' tables, as in bare,bpf,inprocess",
		func(list string) error {
			l.only = strings.Split(list, ",")
			return nil
		})
	parent := flag.String("dir", "build", "work in this `folder`, which must be on a disk")
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err == nil {
		err = l.measure(*parent, chosen)
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func usage() {
	log.Print("Usage: bench [flags] [MEASUREMENT...]\n\nMeasurements:")
	for _, m := range measurements {
		log.Printf("  %-14s%s", m.name, m.about)
	}
	log.Print("\nFlags:")
	flag.PrintDefaults()
}

func choose(names []string) (chosen []measurement, err error) {
	for _, name := range names {
		at := slices.IndexFunc(measurements, func(m measurement) bool { return m.name == name })
		if at < 0 {
			return nil, fmt.Errorf("unknown measurement %q: put flags first, and see -help for the names", name)
		}
		chosen = append(chosen, measurements[at])
	}
	if chosen == nil {
		chosen = slices.DeleteFunc(slices.Clone(measurements), func(m measurement) bool { return m.name == soakName })
	}
	return chosen, nil
}

// measure goes on after a failure, as the other figures are still of use.
func (l *lab) measure(parent string, chosen []measurement) error {
	err := l.open(parent)
	defer os.RemoveAll(l.dir)
	if err != nil {
		return err
	}
	describeMachine(l.dir)
	for _, m := range chosen {
		fmt.Printf("\n== %s: %s\n", m.name, m.about)
		began := time.Now()
		if err := errors.Join(m.run(l), l.tidy()); err != nil {
			fmt.Println(err)
			l.judge(false, m.name, "could not be measured")
		}
		fmt.Printf("(%.0f s)\n", time.Since(began).Seconds())
	}
	fmt.Printf("\n== Verdicts%s\n%s", pick(l.quick, ", from short runs", ""), strings.Join(l.verdicts, ""))
	if l.missed {
		return errors.New("a target was missed")
	}
	return nil
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
