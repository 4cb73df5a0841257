// Package csvreport writes one line for each process, call path, file and object.
package csvreport

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/rows"
	"iotrace/reports/internal/text"
)

type line struct {
	rows.Process
	rows.Row
	run *digest.Digest
}

// columns gives an empty cell for what is unknown or does not apply.
var columns = []struct {
	name string
	cell func(*line) string
}{
	{"rank", func(l *line) string { return when(l.Rank != profile.NoRank, strconv.Itoa(l.Rank)) }},
	{"path", func(l *line) string { return Name(strings.Join(l.Path, " > ")) }},
	{"file", func(l *line) string { return Name(l.File.Name) }},
	{"object", func(l *line) string { return Name(l.Object) }},
	{"calls", func(l *line) string { return number(l.Row.Calls) }},
	{"seconds", func(l *line) string { return l.seconds(l.Time) }},
	{"self_seconds", func(l *line) string { return l.seconds(l.SelfTime) }},
	{"bytes", func(l *line) string { return when(l.BytesKnown(), number(l.Bytes)) }},
	{"errors", func(l *line) string { return number(l.Errors) }},
	{"unknown_size_calls", func(l *line) string { return number(l.UnknownSizes) }},
	{"slowest_seconds", func(l *line) string { return l.seconds(l.Slowest) }},
	{"layer", func(l *line) string { return Name(l.Function.Layer) }},
	{"job", func(l *line) string { return Name(l.Job) }},
	{"host", func(l *line) string { return Name(l.Host) }},
	{"pid", func(l *line) string { return strconv.Itoa(l.PID) }},
	{"mount", func(l *line) string { return Name(l.File.Mount) }},
	{"fs_type", func(l *line) string { return Name(l.File.FSType) }},
	{"sequential_calls", func(l *line) string { return when(l.HasOffsets(), number(l.Sequential)) }},
	{"consecutive_calls", func(l *line) string { return when(l.HasOffsets(), number(l.Consecutive)) }},
	{"aligned_calls", func(l *line) string { return when(l.HasOffsets(), number(l.Aligned)) }},
	{"collective_asked", func(l *line) string { return number(l.CollectiveAsked) }},
	{"collective_refused", func(l *line) string { return number(l.CollectiveRefused) }},
	{"overhead_seconds", func(l *line) string {
		return when(l.run.OverheadKnown() && !l.Estimated, seconds(l.Row.Overhead))
	}},
	{"estimated", func(l *line) string { return strconv.FormatBool(l.Estimated) }},
	{"complete", func(l *line) string { return strconv.FormatBool(l.run.Complete) }},
	{"asked_bytes", func(l *line) string {
		asked, known := l.AskedBytes()
		return when(known, number(asked))
	}},
}

// Write streams the rows of p, whose digest is d, after a line of column names.
func Write(w io.Writer, p profile.Profile, d *digest.Digest) error {
	out := csv.NewWriter(w)
	record := make([]string, len(columns))
	for i, column := range columns {
		record[i] = column.name
	}
	if err := out.Write(record); err != nil {
		return err
	}
	l := &line{run: d}
	for process, err := range rows.Processes(p) {
		if err != nil {
			return err
		}
		for row := range process.Calls() {
			l.Process, l.Row = process, row
			for i, column := range columns {
				record[i] = column.cell(l)
			}
			if err := out.Write(record); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

// Name keeps a terminal from acting on a name, and a spreadsheet from taking it for a formula.
func Name(s string) string {
	s = text.Safe(s)
	if start := strings.TrimLeft(s, " "); start != "" && strings.IndexByte("=+-@", start[0]) >= 0 {
		return "'" + s
	}
	return s
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func seconds(nanoseconds int64) string {
	return strconv.FormatFloat(text.Seconds(nanoseconds), 'f', 9, 64)
}

func (l *line) seconds(nanoseconds int64) string {
	return when(!l.Untimed || l.Time > 0, seconds(nanoseconds))
}

func when(known bool, cell string) string {
	if !known {
		return ""
	}
	return cell
}
