package profile

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestUniteIsExactBelowTheBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var united Intervals
		busy := map[int64]bool{}
		for range 1 + random.IntN(6) {
			var list Intervals
			for at := random.Int64N(50); at < 500; at += random.Int64N(60) {
				length := 1 + random.Int64N(20)
				list = append(list, Interval{at, at + length, length})
				for end := at + length; at < end; at++ {
					busy[at] = true
				}
			}
			var doubt int64
			if united, doubt = united.Unite(list); doubt != 0 {
				t.Fatalf("doubt %d about exact intervals", doubt)
			}
		}
		if got := united.Total(); got != int64(len(busy)) {
			t.Fatalf("united %v: total %d, want %d", united, got, len(busy))
		}
	}
}

func TestUniteOfLongRuns(t *testing.T) {
	const ranks, steps, period, length = 8, 20000, 100000, 5000
	for name, c := range map[string]struct{ stagger, want int64 }{
		"in step":      {0, steps * length},
		"taking turns": {length + 500, ranks * steps * length},
		"half apart":   {length / 2, steps * (length + (ranks-1)*length/2)},
	} {
		random := rand.New(rand.NewPCG(3, 4))
		var united Intervals
		for rank := range int64(ranks) {
			var list Intervals
			for step := range int64(steps) {
				start := step*period + rank*c.stagger + random.Int64N(100)
				list = append(list, Interval{start, start + length, length})
			}
			if list = list.Bounded(MaxIntervals); len(list) != MaxIntervals || list.Total() != steps*length {
				t.Fatalf("%s: bounded to %d intervals with %d ns", name, len(list), list.Total())
			}
			united, _ = united.Unite(list)
		}
		if got := united.Total(); math.Abs(float64(got)/float64(c.want)-1) > 0.1 {
			t.Errorf("%s: total %d, want about %d", name, got, c.want)
		}
	}
}
