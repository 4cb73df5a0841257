package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/access"
	"iotrace/loader/internal/records"
)

// These bound a node's work on access patterns. Past them, the patterns are partial.
const (
	mostRuns = 1 << 18
	// Past mostPatternRows, only the rows with leastPatternTime count, up to twice as many.
	mostPatternRows  = 1 << 15
	leastPatternTime = time.Millisecond
	// mostPieces bounds the single transfers into which the strided runs are taken apart for one part.
	mostPieces = 1 << 20
)

// patternLimits says how much of those bounds is used.
type patternLimits struct{ runs, rows, pieces int }

// A transferRow is what one entry of the source's says of its transfers.
type transferRow struct {
	raw                   records.RowKey
	key                   rowKey
	tid                   int32
	latest                records.Transfers
	transfers, bytes, end int64
}

func runOf(run records.RunOfTransfers, tid int32) access.Run {
	return access.Run{Start: run.Start, Stride: run.Stride, Size: int64(run.Size), Count: int64(run.Count), Thread: tid}
}

func (l *Ledger) addRun(note records.RunNote) {
	p := l.process(note.Key.Process)
	if p.settled {
		return
	}
	if p.runs == nil {
		p.runs = map[records.RowKey]*access.Series{}
	}
	if p.runs[note.Key] == nil && l.used.runs < mostRuns {
		p.runs[note.Key] = &access.Series{}
	}
	switch series, run := p.runs[note.Key], runOf(note.Run, note.Tid); {
	case l.used.runs < mostRuns:
		series.Runs = append(series.Runs, run)
		l.used.runs++
	case series != nil:
		series.AddUnplaced(run.Size, run.Count)
	}
}

func (l *Ledger) forgetRuns(p *process) {
	for _, series := range p.runs {
		l.used.runs -= len(series.Runs)
	}
	p.runs = nil
}

// keepTransfers takes the entry of a system call or MPI-IO call that reads or writes.
func (l *Ledger) keepTransfers(d *draft, raw records.RowKey, row *profile.Row, counters *records.Row) {
	isCostly := row.Time >= int64(leastPatternTime)
	if row.Bytes == 0 && row.Sizes[0] == 0 || l.used.rows >= 2*mostPatternRows ||
		l.used.rows >= mostPatternRows && !isCostly {
		return
	}
	kept := transferRow{
		raw: raw, key: rowKey{row.Path, row.File, row.Object}, tid: int32(counters.Interval.Tid),
		latest: detailOf[records.Transfers](counters), bytes: row.Bytes, end: row.EndOffset,
	}
	for _, count := range row.Sizes {
		kept.transfers += count
	}
	d.transfers = append(d.transfers, kept)
	l.used.rows++
}

// seriesOf joins a process's entries, of which each thread can have its own, with the runs that they have sent.
func seriesOf(p *process, rows []transferRow) (all []*access.Series, keys []rowKey) {
	byKey := map[records.RowKey]*access.Series{}
	for i := range rows {
		row := &rows[i]
		series := byKey[row.raw]
		if series == nil {
			series = &access.Series{}
			if sent := p.runs[row.raw]; sent != nil {
				series.Runs, series.Unplaced = slices.Clip(sent.Runs), slices.Clone(sent.Unplaced)
			}
			byKey[row.raw], all, keys = series, append(all, series), append(keys, row.key)
		}
		if row.latest.Run.Count > 0 {
			series.Runs = append(series.Runs, runOf(row.latest.Run, row.tid))
		}
		for _, slot := range row.latest.Unplaced {
			series.AddUnplaced(int64(slot.Size), int64(slot.Count))
		}
		series.Transfers, series.Bytes = series.Transfers+row.transfers, series.Bytes+row.bytes
		series.End = max(series.End, row.end)
	}
	return all, keys
}

// patternsOf describes the transfers on each file, and those that move each dataset's values.
func (l *Ledger) patternsOf(p *process, d *draft) (patterns []profile.Pattern) {
	type stream struct {
		file, object int32
		layer, op    string
	}
	streams := map[stream][]*access.Series{}
	all, keys := seriesOf(p, d.transfers)
	for i, key := range keys {
		called := l.called(key.path)
		at := stream{key.file, 0, called.Layer, called.Op}
		streams[at] = append(streams[at], all[i])
		if at.object = key.object; at.object != 0 && (l.pathFacts[key.path].inData || l.paths[key.path].Data) {
			streams[at] = append(streams[at], all[i])
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(streams), func(a, b stream) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.object, b.object), cmp.Compare(a.layer, b.layer),
			cmp.Compare(a.op, b.op))
	}) {
		pattern := access.Describe(streams[at])
		pattern.File, pattern.Object, pattern.Layer, pattern.Op = at.file, at.object, at.layer, at.op
		file := &l.files[at.file]
		switch {
		case at.layer != profile.LayerPOSIX:
		case file.foldedFiles > 0 || file.Name == profile.Folded:
			// The offsets are those of several files.
			pattern.Strides, pattern.Gaps, pattern.Partial = nil, nil, true
		default:
			repeated, pieces, exact := access.Repeated(streams[at], mostPieces-l.used.pieces)
			pattern.Repeated, pattern.Partial, l.used.pieces = repeated, pattern.Partial || !exact, l.used.pieces+pieces
		}
		// Calls go unseen while their probes are switched off.
		pattern.Partial = pattern.Partial || len(l.turns) > 0
		patterns = append(patterns, pattern)
	}
	return patterns
}
