package html

import (
	"cmp"
	"slices"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// A table keeps the maxRows rows with most time.
const maxRows = 250

type tables struct{ Files, Datasets, Calls, Ranks table }

type table struct {
	ID string
	// Names head the columns of text, and Figures those that follow.
	Names, Figures []string
	Rows           []row
	// Of is the number of rows before the cut.
	Of int
}

type row struct {
	Names   []string
	Figures []figure
}

// A figure is shown as Text and sorted by Value.
type figure struct {
	Text  string
	Value int64
}

func tableOf[T any](id string, names, figures []string, items []T, rowOf func(T) row) table {
	t := table{ID: id, Names: names, Figures: figures, Of: len(items)}
	for _, item := range items[:min(len(items), maxRows)] {
		t.Rows = append(t.Rows, rowOf(item))
	}
	return t
}

func tablesOf(d *digest.Digest) tables {
	usage := []string{"Time", "Ranks", "Reads", "Read", "Writes", "Written", "Bandwidth"}
	ranks := slices.SortedStableFunc(slices.Values(d.Ranks), func(a, b *digest.Rank) int { return cmp.Compare(b.IO, a.IO) })
	return tables{
		Files: tableOf("files", []string{"File", "Type"}, usage, d.Files, func(f *digest.File) row {
			return row{[]string{f.Name, f.FSType}, usageFigures(&f.Usage)}
		}),
		Datasets: tableOf("datasets", []string{"Dataset", "File"}, usage, d.Datasets, func(s *digest.Dataset) row {
			return row{[]string{s.Name, s.File}, usageFigures(&s.Usage)}
		}),
		Calls: tableOf("calls", []string{"Call path"}, []string{"Time", "Self", "Calls", "Errors", "Bytes", "Slowest"},
			slices.SortedStableFunc(slices.Values(d.Paths), func(a, b *digest.Path) int { return cmp.Compare(b.Time, a.Time) }),
			func(p *digest.Path) row {
				return row{[]string{p.String()}, marked(p.Estimated,
					duration(p.Time), duration(p.SelfTime), count(p.Calls), count(p.Errors), size(p.Bytes, p.UnknownSizes), duration(p.Slowest),
				)}
			}),
		Ranks: tableOf("ranks", []string{"Rank", "Host"}, []string{"I/O", "MPI", "Compute", "Wall", "Read", "Written"}, ranks, func(r *digest.Rank) row {
			return row{[]string{d.RankName(r.RankID), r.Host}, marked(d.Estimated,
				duration(r.IO), duration(r.MPI), duration(r.Compute), duration(r.Wall), size(r.Read, r.UnknownReads), size(r.Written, r.UnknownWrites),
			)}
		}),
	}
}

func usageFigures(u *digest.Usage) []figure {
	bandwidth := figure{Text: "-"}
	if rate, known := u.Bandwidth(); known {
		bandwidth = figure{text.Rate(u.Read+u.Written, u.Busy), int64(rate)}
	}
	return marked(u.Estimated,
		duration(u.Time), count(int64(u.Spread.Ranks)),
		count(u.Reads), size(u.Read, u.UnknownReads), count(u.Writes), size(u.Written, u.UnknownWrites), bandwidth,
	)
}

func marked(estimated bool, figures ...figure) []figure {
	for i := range figures {
		figures[i].Text = page.Mark(estimated, figures[i].Text)
	}
	return figures
}

func duration(time int64) figure { return figure{text.Duration(time), time} }

func count(n int64) figure { return figure{text.Count(n), n} }

// size marks bytes that leave out transfers of unknown size.
func size(bytes, unknown int64) figure {
	switch {
	case unknown == 0:
		return figure{text.Bytes(bytes), bytes}
	case bytes == 0:
		return figure{Text: "unknown"}
	}
	return figure{"≥ " + text.Bytes(bytes), bytes}
}
