package harness

import (
	"encoding/json"
	"slices"
	"strings"

	"iotrace/internal/testenv"
)

// ProfileName is the file in the workspace that Trace writes.
const ProfileName = "run.iotrace"

// A Report is what `iotrace report --format json` prints. It is declared here,
// apart from the code that writes it, so that a renamed field fails a test.
type Report struct {
	FormatVersion int      `json:"format_version"`
	Command       []string `json:"command"`
	ExitStatus    *int     `json:"exit_status"`
	Complete      bool     `json:"complete"`
	Warnings      []string `json:"warnings"`
	Ranks         []struct {
		Rank           int     `json:"rank"`
		Engine         string  `json:"engine"`
		Host           string  `json:"host"`
		WallSeconds    float64 `json:"wall_seconds"`
		ComputeSeconds float64 `json:"compute_seconds"`
	} `json:"ranks"`
	Calls    Rows `json:"calls"`
	Messages struct {
		SentBytes int64  `json:"sent_bytes"`
		MinBytes  int64  `json:"min_bytes"`
		MaxBytes  int64  `json:"max_bytes"`
		Pairs     []Pair `json:"pairs"`
	} `json:"messages"`
	Findings []Finding `json:"findings"`
	Sites    []struct {
		Site
		Seconds float64 `json:"seconds"`
	} `json:"sites"`
}

// A Finding is a fault that a report names.
type Finding struct {
	ID      string  `json:"id"`
	File    string  `json:"file"`
	Object  string  `json:"object"`
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`
	Advice  string  `json:"advice"`
	Site    *Site   `json:"site"`
}

// A Site is a place in the traced program's own code.
type Site struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Binary   string `json:"binary"`
}

// A Pair counts the messages from one world rank to another.
type Pair struct {
	From     int   `json:"from"`
	To       int   `json:"to"`
	Messages int64 `json:"messages"`
	Bytes    int64 `json:"bytes"`
}

// Warns tells whether one warning holds the text, in either case.
func (r Report) Warns(text string) bool {
	return slices.ContainsFunc(r.Warnings, func(warning string) bool {
		return strings.Contains(strings.ToLower(warning), strings.ToLower(text))
	})
}

// A Trace is a finished run of iotrace and its profile's report.
type Trace struct {
	Result
	Report
}

// Tracer prepares `iotrace -o ProfileName ARGS`, where the arguments are flags, "--" and a command.
// The in-process engine runs without privilege.
func (w Workspace) Tracer(args ...any) *Process {
	w.t.Helper()
	p := w.Command(Iotrace(w.t), "-o", ProfileName, Args(args...))
	// Under `sudo go test` the job would run as a user who cannot write the workspace.
	p.Env = slices.DeleteFunc(p.Env, func(variable string) bool { return strings.HasPrefix(variable, "SUDO_") })
	if *Engine == InProcess {
		return w.AsOrdinaryUser(p)
	}
	testenv.RequireRoot(w.t)
	return p
}

// Trace runs Tracer, which must succeed, and reads the profile.
func (w Workspace) Trace(args ...any) Trace {
	w.t.Helper()
	return Trace{w.Tracer(args...).Start().Succeed(), w.Report(ProfileName)}
}

// Report runs `iotrace report --format json ARGS`.
func (w Workspace) Report(args ...any) Report {
	w.t.Helper()
	var report Report
	Check(w.t, json.Unmarshal([]byte(w.Render("json", args...)), &report))
	return report
}

// Render returns what `iotrace report --format FORMAT ARGS` prints.
func (w Workspace) Render(format string, args ...any) string {
	w.t.Helper()
	return w.Run(Iotrace(w.t), "report", "--format", format, Args(args...)).Stdout
}
