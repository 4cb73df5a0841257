package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"iotrace/internal/synthetic"
)

func TestReportOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	report := func(args ...string) error {
		command := Tree()
		command.SetArgs(append([]string{"report"}, args...))
		return command.Execute()
	}
	content := func(path string) string {
		data, err := os.ReadFile(path)
		must(err)
		return string(data)
	}
	must(synthetic.Job{Nodes: 2, RanksPerNode: 2, RowsPerRank: 3}.Save("."))
	parts, _ := filepath.Glob("*.iotrace")
	part := content(parts[0])
	must(os.Link(parts[0], "alias"))
	must(os.WriteFile("out", []byte("old"), 0o600))
	must(os.WriteFile("data", []byte("\x89HDF\r\n\x1a\n"), 0o600))
	must(os.WriteFile("dump.F90", []byte("end"), 0o600))
	must(os.Symlink("out", "link"))

	for want, args := range map[string][]string{
		"would overwrite a profile": {".", "-o", parts[0]},
		`"alias" would overwrite`:   {".", "-o", "alias"},
		"overwrite an HDF5 file":    {".", "-o", "data"},
		"overwrite source code":     {".", "-o", "dump.F90"},
		"with --events":             {".", "-o", "out", "--format", "perfetto"},
		"not for a terminal":        {".", "-o", "/dev/ptmx", "--format", "pprof"},
		"no such file":              {".", "-o", "absent/out"},
		"is a directory":            {".", "-o", "."},
		"unknown format":            {"absent", "--format", "xml"},
		"such as 2.5":               {".", "--from", "noon"},
		"needs a profile":           {},
	} {
		if err := report(args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
	if content("out") != "old" || content(parts[0]) != part {
		t.Error("a failed report changed a file")
	}

	must(report(".", "--format", "csv", "--rank", "1", "--rank", "3", "-o", "link"))
	if lines := strings.Split(content("out"), "\n"); len(lines) != 8 || !strings.HasPrefix(lines[1], "1,") ||
		!strings.HasPrefix(lines[6], "3,") {
		t.Errorf("got %q, want three rows each of ranks 1 and 3", lines)
	}
	must(report(".", "--layers", "hdf5", "-o", "totals.json"))
	if !json.Valid([]byte(content("totals.json"))) {
		t.Error("the name did not choose the format")
	}
	if entries, _ := os.ReadDir("."); len(entries) != 8 {
		t.Errorf("a temporary file is left among %v", entries)
	}
}

func TestTypingMistakesGetTheirRemedy(t *testing.T) {
	for want, args := range map[string][]string{
		"try iotrace report":           {"reprot", "a.iotrace"},
		"run iotrace report a.iotrace": {"a.iotrace"},
		": put -- before":              {"mpirun", "./app"},
		"-o names the profile":         {"--format", "html", "-o", "page.html", "--", "true"},
	} {
		if err := Run(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
