package tests

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestJobsListsTheCostliestFirst(t *testing.T) {
	t.Parallel()
	w, iotrace := harness.NewWorkspace(t), harness.Iotrace(t)
	program := harness.Serial.Compile(t, "findings/small_transfers.c")
	harness.Check(t, os.MkdirAll(w.Path("jobs/deeper"), 0o777))
	w.TraceSteady("--", program, "out", "cured")
	harness.Check(t, os.Rename(w.Path(harness.SteadyName), w.Path("jobs/cured.iotrace")))
	w.TraceSteady("--", program, "out")
	w.Write("jobs/deeper/slow.iotrace", w.Read(harness.SteadyName))
	w.Write("jobs/cut.iotrace", w.Read(harness.ProfileName)[:100])

	var report struct{ Findings []struct{ Seconds float64 } }
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", harness.SteadyName)), &report))
	var list struct {
		Jobs []struct {
			User     string
			Nodes    int
			Written  int     `json:"written_bytes"`
			Stake    float64 `json:"seconds_at_stake"`
			Finding  string  `json:"top_finding"`
			Profiles []string
		}
	}
	result := w.Run(iotrace, "jobs", "jobs", "--since", "1h", "--format", "json")
	harness.Contains(t, result.Stderr, `skipped "jobs/cut.iotrace"`)
	harness.Check(t, json.Unmarshal([]byte(result.Stdout), &list))
	owner := strings.TrimSpace(w.Run("stat", "--format", "%U", harness.ProfileName).Stdout)
	if len(list.Jobs) != 2 || len(report.Findings) != 1 {
		t.Fatalf("the jobs are %+v, and the slow one's findings %+v", list.Jobs, report.Findings)
	}
	if slow := list.Jobs[0]; slow.User != owner || slow.Nodes != 1 || slow.Written != 1<<20 ||
		slow.Stake != report.Findings[0].Seconds || slow.Finding != "small-transfers" ||
		slow.Profiles[0] != "jobs/deeper/slow.iotrace" || list.Jobs[1].Stake != 0 {
		t.Errorf("the jobs are %+v", list.Jobs)
	}

	for _, test := range []struct {
		args   string
		status int
		says   string
	}{
		{"jobs --by user", 0, "Tell " + owner},
		{"jobs --by filesystem --format csv", 0, "filesystem,jobs,users,"},
		{"jobs --until 1h", 0, "No job matches."},
		{"jobs --since 1h --until 2h", 125, "swap them"},
		{"jobs --since monday", 125, "such as 12h or 7d"},
		{"jobs -o jobs/cured.iotrace", 125, "would overwrite a profile"},
		{"", 125, "needs a folder"},
	} {
		result := w.Try(iotrace, "jobs", strings.Fields(test.args))
		if result.Status != test.status || !strings.Contains(result.Stdout+result.Stderr, test.says) {
			t.Errorf("jobs %s: want status %d and %q, got %+v", test.args, test.status, test.says, result)
		}
	}
}
