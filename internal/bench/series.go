package main

import (
	"fmt"
	"math"
	"slices"
)

// A series holds one figure from each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s series) minus(other series) series {
	return s.each(func(round int) float64 { return s[round] - other[round] })
}

func (s series) over(other series) series {
	return s.each(func(round int) float64 { return s[round] / other[round] })
}

func (s series) percentAbove(other series) series {
	return s.each(func(round int) float64 { return 100 * (s[round]/other[round] - 1) })
}

func (s series) each(figure func(round int) float64) series {
	result := make(series, len(s))
	for round := range s {
		result[round] = figure(round)
	}
	return result
}

// String gives at least three significant digits of the largest figure.
func (s series) String() string {
	least, most := slices.Min(s), slices.Max(s)
	digits := int(min(3, max(0, 2-math.Floor(math.Log10(max(-least, most))))))
	if len(s) == 1 {
		return fmt.Sprintf("%.*f", digits, most)
	}
	return fmt.Sprintf("%.*f [%.*f to %.*f]", digits, s.median(), digits, least, digits, most)
}

// interleave runs every trial once in each round. Every other round runs backwards, which cancels a steady drift.
func interleave(rounds, trials int, run func(trial int) error) error {
	for round := range rounds {
		for step := range trials {
			if err := run(pick(round%2 == 0, step, trials-1-step)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lab) judge(met bool, what, format string, args ...any) {
	line := fmt.Sprintf("%-7s%s: %s\n", pick(met, "met", "MISSED"), what, fmt.Sprintf(format, args...))
	l.verdicts, l.missed = append(l.verdicts, line), l.missed || !met
	fmt.Print(line)
}

// atMost judges the median, and says so if the rounds disagree.
func (l *lab) atMost(limit float64, what string, figures series) {
	doubt := pick(slices.Min(figures) <= limit && slices.Max(figures) > limit, "; the rounds disagree", "")
	l.judge(figures.median() <= limit, what, "%v, limit %g%s", figures, limit, doubt)
}
