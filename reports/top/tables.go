package top

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"iotrace/reports/internal/text"
)

// A table groups the entries by one of their names.
type table int

const (
	byJob table = iota
	byRank
	byFile
	byPath
	tableCount
)

var tableNames = [tableCount]string{"job", "rank", "file", "path"}

// A filter keeps the entries that have a name in a table.
type filter struct {
	table       table
	name, label string
}

type row struct {
	name, label string
	recent      amounts
	totalBytes  int64
	ranks       map[string]bool
	waiting     int64
	waitsIn     place
}

type column struct {
	name, heading string
	width         int
	value         func(*row) int64
	// write is given a value above 0, and the sample's length.
	write func(value, length int64) string
}

var columns = []column{
	{"time", "TIME", 6, func(r *row) int64 { return r.recent.time / int64(len(r.ranks)) }, func(time, length int64) string { return text.Percent(min(time, length), length) }},
	{"read", "READ/s", 9, func(r *row) int64 { return r.recent.read }, bytesPerSecond},
	{"write", "WRITE/s", 9, func(r *row) int64 { return r.recent.written }, bytesPerSecond},
	{"calls", "CALLS/s", 9, func(r *row) int64 { return r.recent.calls }, countPerSecond},
	{"errors", "ERR/s", 7, func(r *row) int64 { return r.recent.errors }, countPerSecond},
	{"total", "TOTAL", 9, func(r *row) int64 { return r.totalBytes }, func(bytes, _ int64) string { return text.Bytes(bytes) }},
	{"waiting", "WAITING", 9, func(r *row) int64 { return r.waiting }, func(age, _ int64) string { return text.Duration(age) }},
}

func bytesPerSecond(bytes, length int64) string {
	return strings.TrimSuffix(text.Rate(bytes, length), "/s")
}

func countPerSecond(count, length int64) string {
	rate := float64(count) / text.Seconds(length)
	if rate < 9.95 {
		return fmt.Sprintf("%.1f", max(rate, 0.1))
	}
	return text.Count(int64(math.Round(rate)))
}

func sortNames() (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return append(names, "name")
}

// rows groups the entries that pass the filters. A call path has its own figures, and the rest those of all layers, once.
func (s *sample) rows(t table, filters []filter, sortBy string) (rows []row) {
	// Any busy job is in some call at any moment.
	const briefWait = int64(100 * time.Millisecond)
	isOnePath := t == byPath || slices.ContainsFunc(filters, func(f filter) bool { return f.table == byPath })
	index := map[string]int{}
	for _, e := range s.entries {
		name := e.names[t]
		if name == "" || slices.ContainsFunc(filters, func(f filter) bool { return e.names[f.table] != f.name }) {
			continue
		}
		if _, known := index[name]; !known {
			index[name], rows = len(rows), append(rows, row{name: name, ranks: map[string]bool{}})
		}
		r, recent := &rows[index[name]], e.recent
		if !isOnePath && !e.call.isOutermost {
			recent.calls, recent.errors, recent.time = 0, 0, 0
		}
		if isOnePath || e.call.movesBytes {
			r.totalBytes += e.total.read + e.total.written
		} else {
			recent.read, recent.written = 0, 0
		}
		r.recent.add(recent)
		r.label, r.ranks[e.names[byRank]] = cmp.Or(r.label, e.labels[t]), true
		if e.waiting > max(r.waiting, briefWait) {
			r.waiting, r.waitsIn = e.waiting, e.waitsIn
		}
	}
	at := slices.Index(sortNames(), sortBy)
	slices.SortFunc(rows, func(a, b row) int {
		if at == len(columns) {
			return strings.Compare(a.name, b.name)
		}
		return cmp.Or(cmp.Compare(columns[at].value(&b), columns[at].value(&a)), cmp.Compare(b.totalBytes, a.totalBytes), strings.Compare(a.name, b.name))
	})
	return rows
}

func (s *sample) title() string {
	return fmt.Sprintf("iotrace top: %s, %s, last %s", text.Safe(s.host), s.end.Format(time.TimeOnly), text.Duration(s.length))
}
