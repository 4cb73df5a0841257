package main

import (
	"fmt"
	"slices"
)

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
