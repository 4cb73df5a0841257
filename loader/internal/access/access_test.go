package access

import (
	"math/rand/v2"
	"slices"
	"testing"

	"iotrace/aggregate/profile"
)

// randomSeries also returns what a walk over the single transfers finds.
func randomSeries(random *rand.Rand) (series *Series, strides []profile.Frequency, repeated int64) {
	series = &Series{}
	seen, before := map[int64]bool{}, int64(-1)
	for range 1 + random.IntN(6) {
		run := Run{
			Start: 200 + random.Int64N(300), Stride: random.Int64N(41) - 20,
			Size: 1 + random.Int64N(12), Count: 1 + random.Int64N(9),
		}
		series.Runs = append(series.Runs, run)
		for i := range run.Count {
			start := run.Start + i*run.Stride
			if before >= 0 {
				strides = append(strides, profile.Frequency{Value: start - before, Count: 1})
			}
			for offset := start; offset < start+run.Size; offset++ {
				seen[offset] = true
			}
			series.Transfers, series.Bytes = series.Transfers+1, series.Bytes+run.Size
			series.End, before = max(series.End, start+run.Size), start
		}
	}
	return series, profile.MostCommon(strides), series.Bytes - int64(len(seen))
}

func TestRunsAgreeWithTheirSingleTransfers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		series, strides, want := randomSeries(random)
		all := []*Series{series}
		if pattern := Describe(all); !slices.Equal(pattern.Strides, strides) || pattern.Partial {
			t.Fatalf("%v has the pattern %v, want the strides %v", series.Runs, pattern, strides)
		}
		if got, _, exact := Repeated(all, 1000); got != want || !exact {
			t.Fatalf("%v repeats %d bytes (exact: %v), want %d", series.Runs, got, exact, want)
		}
		if got, _, exact := Repeated(all, 0); got > want || exact && got != want {
			t.Fatalf("without room, %v repeats %d bytes (exact: %v), want %d", series.Runs, got, exact, want)
		}
	}
}

func TestARunThatWasReadTwiceRepeatsNothing(t *testing.T) {
	run := Run{Stride: 10, Size: 10, Count: 5}
	all := []*Series{{Runs: []Run{run, run}, Transfers: 5, Bytes: 50, End: 50}}
	if got, _, exact := Repeated(all, 1000); got != 0 || exact || !Describe(all).Partial {
		t.Errorf("got %d bytes (exact: %v) and %v, want a lower bound of 0", got, exact, Describe(all))
	}
}
