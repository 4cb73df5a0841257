package jobs

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"iotrace/reports/internal/csvreport"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/text"
)

// A field is a column of the CSV and a key of the JSON. Its value is nil where there is none.
type field struct {
	name  string
	value func(*row) any
}

var jobFields = []field{
	{"job", func(r *row) any { return r.example.run }},
	{"user", func(r *row) any { return r.example.User }},
	{"uid", func(r *row) any { return r.example.uid }},
	{"program", func(r *row) any { return r.example.program }},
	{"start", func(r *row) any { return moment(r.example.start) }},
	{"end", func(r *row) any { return moment(r.example.end) }},
	{"nodes", func(r *row) any { return r.example.nodes }},
	{"ranks", func(r *row) any { return r.example.ranks }},
}

var sharedFields = []field{
	{"seconds_at_stake", func(r *row) any { return text.Seconds(r.stake) }},
	{"io_seconds", func(r *row) any { return text.Seconds(r.io) }},
	{"wall_seconds", func(r *row) any { return text.Seconds(r.wall) }},
	{"io_share", func(r *row) any { return known(r.wall > 0, float64(r.io)/float64(r.wall)) }},
	{"read_bytes", func(r *row) any { return known(r.traffic.ReadKnown(), r.traffic.Read) }},
	{"written_bytes", func(r *row) any { return known(r.traffic.WrittenKnown(), r.traffic.Written) }},
	{"unknown_size_calls", func(r *row) any { return unknownSizes(r) }},
	{"top_finding", ofTop(func(f *findings.Finding) string { return f.ID })},
	{"file", ofTop(func(f *findings.Finding) string { return f.File })},
	{"text", ofTop(func(f *findings.Finding) string { return f.Text })},
	{"advice", ofTop(func(f *findings.Finding) string { return f.Advice })},
	{"complete", func(r *row) any { return !r.incomplete }},
	{"estimated", func(r *row) any { return r.estimated }},
}

func (t *table) fields() []field {
	if t.by == "" {
		return append(jobFields[:len(jobFields):len(jobFields)], sharedFields...)
	}
	return append([]field{
		{t.by, func(r *row) any { return r.name }},
		{"jobs", func(r *row) any { return r.jobs }},
		{"users", func(r *row) any { return len(r.users) }},
		{"worst_job", func(r *row) any { return r.example.run }},
		{"worst_job_user", func(r *row) any { return r.example.User }},
	}, sharedFields...)
}

func moment(unixNanoseconds int64) string {
	return time.Unix(0, unixNanoseconds).UTC().Format(time.RFC3339)
}

func unknownSizes(r *row) int64 { return r.traffic.UnknownReads + r.traffic.UnknownWrites }

func known(is bool, value any) any {
	if !is {
		return nil
	}
	return value
}

func ofTop(value func(*findings.Finding) string) func(*row) any {
	return func(r *row) any {
		if r.top == nil {
			return nil
		}
		return value(r.top)
	}
}

func writeCSV(w io.Writer, t *table) error {
	fields := append(t.fields(), field{"profiles", func(r *row) any { return arguments(r.example) }})
	records := make([][]string, 1+len(t.rows))
	for _, f := range fields {
		records[0] = append(records[0], f.name)
		for i, r := range t.rows {
			records[i+1] = append(records[i+1], csvCell(f.value(r)))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

func csvCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return csvreport.Name(value)
	case float64:
		return strconv.FormatFloat(value, 'f', 9, 64)
	}
	return fmt.Sprint(value)
}

func writeJSON(w io.Writer, t *table) error {
	rows, fields := []map[string]any{}, t.fields()
	for _, r := range t.rows {
		object := map[string]any{"profiles": valid(r.example.Profiles)}
		for _, f := range fields {
			object[f.name] = f.value(r)
			if name, isText := object[f.name].(string); isText {
				object[f.name] = text.Valid(name)
			}
		}
		if t.by == "" {
			object["findings"] = append([]findings.Finding{}, r.example.whole.findings...)
		}
		rows = append(rows, object)
	}
	key := "groups"
	if t.by == "" {
		key = "jobs"
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{"format_version": 1, key: rows, "unreadable": valid(t.unreadable)})
}

func valid(names []string) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = text.Valid(name)
	}
	return all
}
