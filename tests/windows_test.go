package tests

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

// expectWindowsToAddUp cuts a run in two, and compares the sums of the halves with the tracer's own counters.
func expectWindowsToAddUp(t *testing.T, w harness.Workspace) {
	sums := func(windows ...string) (totals map[string]int64, middle float64) {
		totals = map[string]int64{}
		for _, window := range windows {
			var report struct{ Calls []map[string]any }
			harness.Check(t,
				json.Unmarshal([]byte(w.Render("json", strings.Fields(window), harness.ProfileName)), &report))
			rows := slices.DeleteFunc(report.Calls, func(row map[string]any) bool { return row["rank"] == nil })
			if len(rows) == 0 {
				t.Fatalf("the window %q is empty", window)
			}
			for _, row := range rows {
				addRow(totals, row)
			}
			middle = rows[len(rows)/4]["first_seconds"].(float64)
		}
		return totals, middle
	}
	whole, middle := sums("")
	halves, _ := sums(fmt.Sprint("--to ", middle), fmt.Sprint("--from ", middle))
	harness.Equal(t, "sums", halves, whole)
}

func addRow(totals map[string]int64, row map[string]any) {
	add := func(field string, value any, unit float64) {
		number, _ := value.(float64)
		totals[fmt.Sprintln(row["rank"], row["path"], row["file"], row["object"],
			field)] += int64(math.Round(number * unit))
	}
	for _, field := range []string{"calls", "errors", "bytes", "sequential_calls", "consecutive_calls",
		"aligned_calls"} {
		add(field, row[field], 1)
	}
	add("seconds", row["seconds"], 1e9)
	for _, field := range []string{"size_histogram", "latency_histogram"} {
		slots, _ := row[field].([]any)
		for slot, count := range slots {
			if count != 0.0 {
				add(fmt.Sprint(field, slot), count, 1)
			}
		}
	}
	// Hidden calls give their time back to a path, whichever file its row has.
	totals[fmt.Sprintln(row["rank"], row["path"], "self")] += int64(math.Round(row["self_seconds"].(float64) * 1e9))
}
