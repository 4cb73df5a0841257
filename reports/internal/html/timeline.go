package html

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

type timeline struct {
	BinWidth int64  `json:"binWidth"`
	Bins     int    `json:"bins"`
	HasKinds bool   `json:"hasKinds"`
	Bands    []band `json:"bands"`
}

type band struct {
	rankRange
	Bins    [][5]int64 `json:"bins"`
	Stalled *[2]int64  `json:"stalled,omitempty"`
}

// timelineOf has no bands if there is nothing to draw.
func timelineOf(d *digest.Digest) timeline {
	t := timeline{BinWidth: d.Timeline.BinWidth, Bins: len(d.Timeline.Bins), Bands: []band{}}
	var time, inTransfers, bytes int64
	for _, bin := range d.Timeline.Bins {
		time, inTransfers, bytes = time+bin.Time, inTransfers+bin.ReadTime+bin.WriteTime, bytes+bin.Read+bin.Written
	}
	// An older profile has bytes in its bins, but not the time of reading and writing them.
	t.HasKinds = inTransfers > 0 || bytes == 0
	if time == 0 && len(d.InFlight) == 0 {
		return t
	}
	first, bandOf := 0, map[*digest.Rank]int{}
	for i, source := range d.Timeline.Bands {
		b := band{rankRange: rangeOf(d, first, source.Ranks)}
		for _, bin := range source.Bins {
			b.Bins = append(b.Bins, [5]int64{bin.Time, bin.ReadTime, bin.WriteTime, bin.Read, bin.Written})
		}
		for _, rank := range d.Ranks[first:][:source.Ranks] {
			bandOf[rank] = i
		}
		t.Bands, first = append(t.Bands, b), first+source.Ranks
	}
	for _, open := range d.InFlight {
		i, ranked := bandOf[open.Rank]
		if !ranked || open.Path.Layer == profile.LayerRegion {
			continue
		}
		span := [2]int64{open.Start, open.Start + open.Age}
		if earlier := t.Bands[i].Stalled; earlier != nil {
			span = [2]int64{min(span[0], earlier[0]), max(span[1], earlier[1])}
		}
		t.Bands[i].Stalled = &span
	}
	return t
}
