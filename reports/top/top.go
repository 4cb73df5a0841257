// Package top shows how a running tracer's part changes, by job, rank, file and call path.
package top

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

// Settings say what to show.
type Settings struct {
	// Next returns all that has been recorded. It may leave out processes whose end it has given.
	Next func() *profile.Part
	// Warnings, if set, says what the caller knows to be missing from that.
	Warnings func() []profile.Warning
	// Owner says whose a process is.
	Owner    func(pid int) string
	Interval time.Duration
	// Iterations, if not 0, is the number of refreshes.
	Iterations int
	// By is job, rank, file or path, or empty for all four tables. Sort names a column.
	By, Sort string
	// Rows, if not 0, bounds each table of Print.
	Rows int
}

// Check says what is wrong with the settings.
func (s Settings) Check() error {
	const shortest = 100 * time.Millisecond
	switch {
	case s.By != "" && !slices.Contains(tableNames[:], s.By):
		return fmt.Errorf("unknown table %q: choose from %s", s.By, strings.Join(tableNames[:], ", "))
	case !slices.Contains(sortNames(), s.Sort):
		return fmt.Errorf("unknown column %q: choose from %s", s.Sort, strings.Join(sortNames(), ", "))
	case s.Interval < shortest:
		return fmt.Errorf("the interval is too short: give %v or more", shortest)
	case s.Iterations < 0 || s.Rows < 0:
		return errors.New("a number of refreshes or rows is negative: give 0 for no limit")
	}
	return nil
}

// watch passes on a sample each interval until show declines, and a last one when ctx ends.
func (s Settings) watch(ctx context.Context, show func(*sample) bool) {
	m := newMeter(s.Owner)
	m.measure(s.Next())
	tick := time.NewTicker(s.Interval)
	defer tick.Stop()
	for count := 1; ; count++ {
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
		isLast, latest := ctx.Err() != nil || count == s.Iterations, m.measure(s.Next())
		if s.Warnings != nil {
			latest.warn(s.Warnings())
		}
		if !show(latest) || isLast {
			return
		}
	}
}

// Print writes plain tables for each interval, with whole names, until ctx ends.
func Print(ctx context.Context, w io.Writer, s Settings) (err error) {
	const unbounded = 1 << 20
	warned, plain := map[string]bool{}, newLayout(unbounded, "")
	s.watch(ctx, func(current *sample) bool {
		lines := []string{current.title()}
		for t, name := range tableNames {
			if s.By != "" && s.By != name {
				continue
			}
			rows := current.rows(table(t), nil, s.Sort)
			lines = append(lines, plain.heading(table(t)))
			for i := range rows {
				if i == s.Rows && i > 0 {
					lines = append(lines, fmt.Sprintf("and %s more", text.Count(len(rows)-i)))
					break
				}
				lines = append(lines, plain.line(table(t), &rows[i], current.length))
			}
		}
		earlier := warned
		warned = map[string]bool{}
		for _, warning := range current.warnings {
			if warned[warning] = true; !earlier[warning] {
				lines = append(lines, "Warning: "+text.Safe(warning))
			}
		}
		_, err = io.WriteString(w, strings.Join(lines, "\n")+"\n\n")
		return err == nil
	})
	return err
}
