package top

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"iotrace/reports/internal/text"
	"iotrace/reports/traffic"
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
	name, label   string
	recent        amounts
	moved, lately traffic.Traffic
	ranks         map[string]bool
	waiting       int64
	waitsIn       place
}

func (r *row) totalBytes() int64 { return r.moved.Read + r.moved.Written }

type column struct {
	name, heading string
	width         int
	value         func(*row) int64
	// write is given a value above 0, and the sample's length.
	write func(value, length int64) string
	// someUnknown, if set, says that the value leaves out transfers of unknown size.
	someUnknown func(*row) bool
}

var columns = []column{
	{
		name: "time", heading: "TIME", width: 6, value: func(r *row) int64 {
			return r.recent.time / int64(len(r.ranks))
		},
		write: func(time, length int64) string { return text.Percent(min(time, length), length) },
	},
	{
		name: "read", heading: "READ/s",
		width: 9, value: func(r *row) int64 { return r.lately.Read }, write: bytesPerSecond,
		someUnknown: func(r *row) bool { return r.lately.UnknownReads > 0 },
	},
	{
		name: "write", heading: "WRITE/s", width: 9, value: func(r *row) int64 { return r.lately.Written },
		write: bytesPerSecond, someUnknown: func(r *row) bool { return r.lately.UnknownWrites > 0 },
	},
	{name: "calls", heading: "CALLS/s",
		width: 9, value: func(r *row) int64 { return r.recent.Calls }, write: countPerSecond},
	{name: "errors", heading: "ERR/s",
		width: 7, value: func(r *row) int64 { return r.recent.errors }, write: countPerSecond},
	{
		name: "total", heading: "TOTAL", width: 9, value: (*row).totalBytes,
		write: func(bytes, _ int64) string {
			return text.Bytes(bytes)
		}, someUnknown: func(r *row) bool { return !r.moved.Exact() },
	},
	{
		name: "waiting", heading: "WAITING", width: 9, value: func(r *row) int64 { return r.waiting },
		write: func(age, _ int64) string { return text.Duration(age) },
	},
}

func (c column) figure(r *row, length int64) string {
	switch value, someUnknown := c.value(r), c.someUnknown != nil && c.someUnknown(r); {
	case someUnknown && value > 0:
		return "≥" + strings.ReplaceAll(c.write(value, length), " ", "")
	case someUnknown:
		return "unknown"
	case value > 0:
		return c.write(value, length)
	}
	return "-"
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

// rows groups the entries that pass the filters. A call path shows its own figures, and every other row counts each
// call and byte once.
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
		r, moved, lately := &rows[index[name]], e.moved, e.lately
		if isOnePath {
			moved, lately = e.call.own(e.total.Amount), e.call.own(e.recent.Amount)
		}
		if isOnePath || e.call.isOutermost() {
			r.recent.add(e.recent)
		}
		r.moved.Add(moved)
		r.lately.Add(lately)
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
		return cmp.Or(cmp.Compare(columns[at].value(&b), columns[at].value(&a)),
			cmp.Compare(b.totalBytes(), a.totalBytes()), strings.Compare(a.name, b.name))
	})
	return rows
}

func (s *sample) title() string {
	return fmt.Sprintf("iotrace top: %s, %s, last %s",
		text.Safe(s.host), s.end.Format(time.TimeOnly), text.Duration(s.length))
}
