package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"iotrace/reports"
)

// A load is a job that has very many of something, and writes 100 bytes for each.
type load struct {
	kind  string
	count int
	// call is the path of the calls that move the bytes. HDF5 writes a small dataset when it is closed.
	call     string
	limitMiB float64
}

// The first load of each kind shows whether time grows in proportion.
var loads = []load{
	{"files", 100_000, "write", 200}, {"files", 1_000_000, "write", 500},
	{"datasets", 20_000, "H5Dclose", 500}, {"datasets", 200_000, "H5Dclose", 500},
	{"processes", 1000, "write", 100}, {"processes", 10_000, "write", 100},
}

// A cost is the peak of the largest process of a command, and the CPU time of all of them.
type cost struct{ peakMiB, seconds float64 }

func (l *lab) measureLoads() error {
	for _, engine := range []string{"bpf", inProcessName} {
		if l.only != nil && !slices.Contains(l.only, engine) {
			continue
		}
		for pair := range slices.Chunk(loads, 2) {
			smaller, err := l.measureLoad(engine, pair[0])
			if err != nil {
				return err
			}
			larger, err := l.measureLoad(engine, pair[1])
			if err != nil {
				return err
			}
			var worst float64
			for step := range larger {
				worst = max(worst, larger[step].seconds/smaller[step].seconds)
			}
			l.atMost(15, fmt.Sprintf("%s, ten times the %s, most growth of a step's CPU time", engine, pair[0].kind),
				series{worst})
		}
	}
	return nil
}

// measureLoad returns the cost of tracing, of each format, and of comparing the run with itself.
func (l *lab) measureLoad(engine string, job load) (map[string]cost, error) {
	job.count /= pick(l.quick, 10, 1)
	what := fmt.Sprintf("%s, %d %s", engine, job.count, job.kind)
	steps := [][]string{{"--engine", engine, "-o", profileName, "--", "./load", job.kind, strconv.Itoa(job.count)}}
	names := []string{"tracer"}
	for _, format := range reports.Formats() {
		// These need events or messages, which the loads do not record.
		if !slices.Contains([]string{"phases", "messages", "perfetto", "simgrid"}, format.Name) {
			names = append(names, format.Name)
			steps = append(steps,
				[]string{"report", profileName, "--format", format.Name, "-o", "report." + format.Name})
		}
	}
	for _, format := range []string{"summary", "json", "html"} {
		names = append(names, "diff "+format)
		steps = append(steps, []string{"diff", profileName, profileName, "--format", format, "-o", "diff." + format})
	}
	costs, most := map[string]cost{}, 0.0
	for i, step := range steps {
		// A child's peak starts from its parent's size, so the parent is the small program peak.
		command := l.command(slices.Concat([]string{"./peak", iotracePath}, step)...)
		output, err := command.Output()
		if err != nil {
			return nil, explain(command, err)
		}
		state := command.ProcessState
		used := cost{firstNumber(string(output)) / 1024, (state.UserTime() + state.SystemTime()).Seconds()}
		fmt.Printf("%-30s%-14s%5.0f MiB %6.1f CPU s\n", what, names[i], used.peakMiB, used.seconds)
		costs[names[i]] = used
		// The target for many processes is the tracer's alone.
		if i == 0 || job.kind != "processes" {
			most = max(most, used.peakMiB)
		}
	}
	l.atMost(job.limitMiB, what+", highest peak in MiB", series{most})
	calls, bytes, err := sumRows(l.path("report.csv"), job.call)
	l.judge(calls == job.count && bytes == 100*job.count, what+", exact totals", "%d calls, %d bytes", calls, bytes)
	return costs, errors.Join(err, l.tidy())
}

// sumRows adds up the rows of a CSV report that have one call path.
func sumRows(name, path string) (calls, bytes int, err error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	rows := csv.NewReader(file)
	heads, err := rows.Read()
	for err == nil {
		var row []string
		if row, err = rows.Read(); err == nil && row[slices.Index(heads, "path")] == path {
			number := func(head string) int { return int(firstNumber(row[slices.Index(heads, head)])) }
			calls, bytes = calls+number("calls"), bytes+number("bytes")
		}
	}
	return calls, bytes, pick(errors.Is(err, io.EOF), nil, err)
}
