package main

import (
	"fmt"
	"syscall"
	"time"

	"iotrace/aggregate/profile"
)

// Writes make events fastest, and messages take the most memory to export.
func (l *lab) measureWriteEvents() error   { return l.measureEvents(smallWrites, "writes", 3) }
func (l *lab) measureMessageEvents() error { return l.measureEvents(pingPong, "messages", 2) }

func (l *lab) measureEvents(w workload, kind string, eventsPerStep int) error {
	wanted := pick(l.quick, 500_000, 5_000_000)
	w.ranks, w.steps = 2, wanted/2/eventsPerStep+1
	if _, err := l.peakMB("tracing", traced("events", w.layers, "--events").wrap(w.job(l))...); err != nil {
		return err
	}
	report, err := l.report()
	if err != nil {
		return err
	}
	events, err := countEvents(l.path(profileName))
	if err != nil {
		return err
	}
	whole := report.Complete && events >= int64(wanted) && events == report.allCalls()
	l.judge(whole, "No event of "+kind+" dropped", "%d events of %d calls, warnings: %q", events, report.allCalls(),
		report.Warnings)

	var most float64
	for _, flags := range [][]string{
		{"--format=summary"}, {"--from=100ms"}, {"--format=perfetto", "-o", "trace.pftrace"},
		{"--format=simgrid", "-o", "replay"},
	} {
		peak, err := l.peakMB("report "+flags[0], append([]string{iotracePath, "report", profileName}, flags...)...)
		if err != nil {
			return err
		}
		most = max(most, peak)
	}
	l.atMost(300, "Peak MB to report the events of "+kind, series{most})
	return nil
}

func (l *lab) peakMB(what string, words ...string) (float64, error) {
	command, began := l.command(words...), time.Now()
	if err := command.Run(); err != nil {
		return 0, explain(command, err)
	}
	peak := float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
	fmt.Printf("%-26s%5.1f s %5.0f MB\n", what, time.Since(began).Seconds(), peak)
	return peak, nil
}

func countEvents(path string) (events int64, err error) {
	stored, err := profile.Open(path)
	if err != nil {
		return 0, err
	}
	for part, err := range stored.Parts() {
		if err != nil {
			return 0, err
		}
		for _, err := range part.Events {
			if err != nil {
				return 0, err
			}
			events++
		}
	}
	return events, nil
}
