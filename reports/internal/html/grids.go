package html

import (
	"math"
	"slices"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A grid has at most maxGridRanks rows, each of which is a few pixels high.
const maxGridRanks = 64

// A grid is a heat map. A cell is a column, a row and a value above zero.
type grid struct {
	ColumnTitle string       `json:"columnTitle"`
	RowTitle    string       `json:"rowTitle"`
	Columns     []string     `json:"columns"`
	Rows        []string     `json:"rows"`
	Cells       [][3]float64 `json:"cells"`
	Most        float64      `json:"most"`
	MostLabel   string       `json:"mostLabel"`
	// RanksPerRow is above 1 where neighbouring ranks were joined.
	RanksPerRow int `json:"-"`
}

func (g *grid) set(column, row int, value float64) {
	if value > 0 {
		g.Cells = append(g.Cells, [3]float64{float64(column), float64(row), value})
		g.Most = max(g.Most, value)
	}
}

func perRow(items int) int { return max(items-1, 0)/maxGridRanks + 1 }

func rankRange(d *digest.Digest, first, last digest.RankID) string {
	if first == last {
		return d.RankName(first)
	}
	return d.RankName(first) + "–" + d.RankName(last)
}

// heatOf gives the percentage of each interval that a row's ranks spent in I/O.
func heatOf(d *digest.Digest) *grid {
	t := d.Timeline
	g := &grid{ColumnTitle: "time since the start", RowTitle: "rank"}
	for i := range t.Bins {
		g.Columns = append(g.Columns, text.Duration(int64(i)*t.BinWidth))
	}
	for bands := range slices.Chunk(t.Bands, perRow(len(t.Bands))) {
		ranks, times := 0, make([]int64, len(t.Bins))
		for _, band := range bands {
			ranks += band.Ranks
			for i, bin := range band.Bins {
				times[i] += bin.Time
			}
		}
		for i, time := range times {
			// Tenths of a percent, rounded up so that any I/O shows.
			g.set(i, len(g.Rows), math.Ceil(1000*float64(time)/float64(t.BinWidth)/float64(ranks))/10)
		}
		g.Rows = append(g.Rows, rankRange(d, bands[0].First, bands[len(bands)-1].Last))
		g.RanksPerRow = max(g.RanksPerRow, ranks)
	}
	if len(g.Cells) == 0 {
		return nil
	}
	g.Most = math.Ceil(min(g.Most, 100))
	g.MostLabel = text.Percent(int64(g.Most), 100)
	return g
}

// matrixOf gives the bytes sent between the ranks in the profile.
func matrixOf(d *digest.Digest) *grid {
	g := &grid{ColumnTitle: "receiver", RowTitle: "sender", RanksPerRow: perRow(len(d.Ranks))}
	rowOf := map[digest.RankID]int{}
	for ranks := range slices.Chunk(d.Ranks, g.RanksPerRow) {
		for _, rank := range ranks {
			rowOf[rank.RankID] = len(g.Rows)
		}
		g.Rows = append(g.Rows, rankRange(d, ranks[0].RankID, ranks[len(ranks)-1].RankID))
	}
	var sent [maxGridRanks][maxGridRanks]int64
	for _, pair := range d.Messages.Pairs {
		if to, known := rowOf[digest.RankID{Job: pair.From.Job, Rank: pair.To}]; known {
			sent[rowOf[pair.From.RankID]][to] += pair.Bytes
		}
	}
	for from := range g.Rows {
		for to := range g.Rows {
			g.set(to, from, float64(sent[from][to]))
		}
	}
	if len(g.Cells) == 0 {
		return nil
	}
	g.Columns, g.MostLabel = g.Rows, text.Bytes(int64(g.Most))
	return g
}
