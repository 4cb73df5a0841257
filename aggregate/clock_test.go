package aggregate

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"iotrace/aggregate/profile"
)

// skewedPart is one rank on a host whose clock is ahead by skew. Its job meets at true moments 1 s and 9 s.
func skewedPart(t *rapid.T, node int, job string, skew int64) *profile.Part {
	const epoch, second, slack = int64(1e18), int64(time.Second), int64(20 * time.Millisecond)
	around := func(moment int64) profile.Span {
		return profile.Span{Start: moment - rapid.Int64Range(0, slack).Draw(t, "early"),
			End: moment + rapid.Int64Range(0, slack).Draw(t, "late")}
	}
	return &profile.Part{
		Header: profile.Header{
			Host: fmt.Sprint("n", node), Start: epoch + skew, Duration: 10 * second, ClockUncertainty: -1,
			Jobs: []profile.Job{{ID: job, Ranks: []int{node}}},
		},
		Processes: []profile.Process{{Job: job, Rank: node, Init: around(second), Finalize: around(9 * second)}},
	}
}

func TestClocksAreRightWithinTheStatedUncertainty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		skews := rapid.SliceOfN(rapid.OneOf(rapid.Just[int64](0), rapid.Int64Range(-1e12, 1e12)), 4, 4).Draw(t, "skews")
		// The last host meets the first only through the third.
		var parts []*profile.Part
		for node, job := range []string{"x", "x", "x", "y"} {
			parts = append(parts, skewedPart(t, node, job, skews[node]))
		}
		parts = append(parts, skewedPart(t, 2, "y", skews[2]))
		p, err := alignClocks(profile.Of(parts...))
		must(t, err)
		first := p.Headers()[0]
		for part, err := range p.Parts() {
			must(t, err)
			// All parts began at the same true moment.
			wrong := part.Start + part.ClockOffset - first.Start - first.ClockOffset
			if max(wrong, -wrong) > part.ClockUncertainty || part.ClockUncertainty > int64(170*time.Millisecond) {
				t.Fatalf("%s is off by %d, and claims %d", part.Host, wrong, part.ClockUncertainty)
			}
			if part.Start == first.Start && part.ClockOffset != 0 {
				t.Fatalf("the right clock of %s was moved by %d", part.Host, part.ClockOffset)
			}
		}
	})
}

func TestClocksThatNeverMetStayUnknown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, err := alignClocks(profile.Of(skewedPart(t, 0, "x", 0), skewedPart(t, 1, "y", 5e9)))
		must(t, err)
		if h := p.Headers()[1]; h.ClockUncertainty != -1 || h.ClockOffset != 0 {
			t.Fatalf("got offset %d within %d", h.ClockOffset, h.ClockUncertainty)
		}
	})
}
