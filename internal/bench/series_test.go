package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestRoundsAlternateInDirection(t *testing.T) {
	var order []int
	err := interleave(3, 3, func(trial int) error {
		order = append(order, trial)
		return nil
	})
	if got := fmt.Sprint(order, err); got != "[0 1 2 2 1 0 0 1 2] <nil>" {
		t.Errorf("got %s", got)
	}
}

func TestVerdictsPairRounds(t *testing.T) {
	base, empty, own := series{4, 8, 5, 4}, series{14, 28, 15, 14}, series{15, 32, 16, 17}
	ratios := own.minus(base).over(empty.minus(base))
	for limit, want := range map[float64]string{
		1.3: "met    cost: 1.15 [1.10 to 1.30], limit 1.3\n",
		1.2: "met    cost: 1.15 [1.10 to 1.30], limit 1.2; the rounds disagree\n",
		1:   "MISSED cost: 1.15 [1.10 to 1.30], limit 1\n",
	} {
		var l lab
		if l.atMost(limit, "cost", ratios); l.verdicts[0] != want || l.missed != strings.HasPrefix(want, "MISSED") {
			t.Errorf("got %q and missed = %t, want %q", l.verdicts[0], l.missed, want)
		}
	}
}
