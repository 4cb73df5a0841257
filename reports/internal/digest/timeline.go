package digest

import (
	"slices"

	"iotrace/aggregate/profile"
)

const (
	timelineBins  = 128
	timelineBands = 256
)

// A Timeline is I/O over time. Bin i covers BinWidth from i*BinWidth.
type Timeline struct {
	BinWidth int64
	// Bins adds up all ranks.
	Bins []profile.Bin
	// Bands has one rank each, or neighbouring ones where there are over 256.
	Bands []Band
	order jobOrder
}

// A Band adds up the Ranks ranks from First to Last.
type Band struct {
	First, Last RankID
	Ranks       int
	Bins        []profile.Bin
}

func newTimeline(ranks []RankID, duration int64) Timeline {
	t := Timeline{BinWidth: roundUp(max(duration-1, 0)/timelineBins + 1)}
	t.Bins = make([]profile.Bin, max(duration-1, 0)/t.BinWidth+1)
	for band := range slices.Chunk(ranks, (len(ranks)-1)/timelineBands+1) {
		t.Bands = append(t.Bands, Band{
			First: band[0], Last: band[len(band)-1], Ranks: len(band), Bins: make([]profile.Bin, len(t.Bins)),
		})
	}
	return t
}

// roundUp gives the least of 1, 2, 5, 10, 20 and so on that is at least n.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, round := range []int64{power, 2 * power, 5 * power} {
			if round >= n {
				return round
			}
		}
	}
}

func (t *Timeline) add(id RankID, process *profile.Process, shift int64) {
	band, _ := slices.BinarySearchFunc(t.Bands, id, func(band Band, id RankID) int {
		return t.order.compare(band.Last, id)
	})
	for i, bin := range process.Bins {
		if bin == (profile.Bin{}) {
			continue
		}
		start := int64(int(process.FirstBin)+i)*process.BinWidth + shift
		t.spread(t.Bins, bin, start, start+process.BinWidth)
		if band < len(t.Bands) {
			t.spread(t.Bands[band].Bins, bin, start, start+process.BinWidth)
		}
	}
}

// spread divides rest evenly over the time from start to end, and loses nothing to rounding.
func (t *Timeline) spread(bins []profile.Bin, rest profile.Bin, start, end int64) {
	last := int64(len(bins) - 1)
	end = min(end, (last+1)*t.BinWidth)
	for i := min(max(start/t.BinWidth, 0), last); rest != (profile.Bin{}); i++ {
		share := 1.0
		if edge := (i + 1) * t.BinWidth; edge < end {
			share, start = float64(edge-start)/float64(end-start), edge
		}
		move := func(to, from *int64) {
			part := *from
			if share != 1 {
				part = int64(share * float64(part))
			}
			*to, *from = *to+part, *from-part
		}
		move(&bins[i].Time, &rest.Time)
		move(&bins[i].Read, &rest.Read)
		move(&bins[i].Written, &rest.Written)
		move(&bins[i].ReadTime, &rest.ReadTime)
		move(&bins[i].WriteTime, &rest.WriteTime)
	}
}

// keepBandsOf fits the bands to the ranks that are there, which a filter makes
// fewer than the headers list.
func (t *Timeline) keepBandsOf(ranks []*Rank) {
	kept := t.Bands[:0]
	for _, band := range t.Bands {
		count := 0
		for count < len(ranks) && t.order.compare(ranks[count].RankID, band.Last) <= 0 {
			count++
		}
		if count > 0 {
			kept = append(kept, Band{ranks[0].RankID, ranks[count-1].RankID, count, band.Bins})
		}
		ranks = ranks[count:]
	}
	t.Bands = kept
}
