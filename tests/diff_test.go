package tests

import (
	"encoding/json"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestDiffOfASlowRunAndItsCure(t *testing.T) {
	program := harness.Serial.Compile(t, "findings/small_transfers.c")
	w, elsewhere := harness.NewWorkspace(t), harness.NewWorkspace(t)
	w.Trace("--", program, "out")
	elsewhere.Trace("--", program, "out", "cured")
	slow, cured := w.Path(harness.ProfileName), elsewhere.Path(harness.ProfileName)

	var diff struct {
		Files []struct {
			File          string
			FileBefore    string `json:"file_before"`
			Before, After struct{ Calls, Bytes int }
		}
		Went []struct{ ID string } `json:"findings_went"`
		Came []struct{ ID string } `json:"findings_came"`
	}
	harness.Check(t,
		json.Unmarshal([]byte(w.Run(harness.Iotrace(t), "diff", "--format", "json", slow, cured).Stdout), &diff))
	if f := diff.Files[0]; f.File != elsewhere.Path("out") || f.FileBefore != w.Path("out") ||
		f.Before.Calls != 16384 || f.After.Calls != 1 || f.Before.Bytes != 1<<20 || f.After.Bytes != 1<<20 {
		t.Errorf("the first file is %+v", f)
	}
	if len(diff.Went) != 1 || diff.Went[0].ID != "small-transfers" || len(diff.Came) != 0 {
		t.Errorf("%v went and %v came", diff.Went, diff.Came)
	}

	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{harness.Args("--fail-above", "10%", slow, cured), 0, "16,384 -> 1"},
		{harness.Args("--fail-above", "0%", slow, slow), 0, "Findings that remain"},
		{harness.Args("--fail-above", "10%", cured, slow), 1, "grew by more than 10%"},
		{harness.Args(cured, slow), 0, "New findings"},
		{harness.Args("--fail-above", "-1%", slow, cured), 125, "such as 10%"},
		{harness.Args("--format", "html", slow, cured), 0, "<h2 class=\"good\">Findings that are gone"},
		{harness.Args("--format", "html", "-o", slow, slow, cured), 125, "would overwrite a profile"},
		{harness.Args("--format", "csv", slow, cured), 125, "summary, json or html"},
		{harness.Args(slow), 125, "two profiles"},
		{harness.Args(slow, "absent.iotrace"), 125, "absent.iotrace"},
	} {
		result := w.Try(harness.Iotrace(t), "diff", test.args)
		if result.Status != test.status || !strings.Contains(result.Stdout+result.Stderr, test.says) {
			t.Errorf("diff %q: want status %d and %q, got %+v", test.args, test.status, test.says, result)
		}
	}
}
