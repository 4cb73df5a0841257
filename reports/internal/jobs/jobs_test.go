package jobs

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/sample"
)

// job runs for 10 s. It reads 1 GiB well from /home in 1 s, and on /scratch makes small writes and syncs that take so
// many seconds.
func job(t *testing.T, id, user, program string, small, syncs int64) *Job {
	t.Helper()
	part := sample.NewPart("n1")
	part.Run = id
	p := part.Rank(0).Call("read", "/home/in", "", profile.Row{Time: 1e9, Bytes: 1 << 30})
	p.Program = program
	if small > 0 {
		p.Call("write", "/scratch/log", "", profile.Row{Calls: 1000, Time: small * 1e9, Bytes: 8000, Sequential: 1000})
	}
	if syncs > 0 {
		p.Call("write", "/scratch/db", "", profile.Row{Time: 1, Bytes: 100})
		p.Call("fsync", "/scratch/db", "", profile.Row{Calls: 100, Time: syncs*1e9 - 1})
	}
	for i, file := range part.Files[1:] {
		part.Files[i+1].Mount = file.Name[:strings.LastIndex(file.Name, "/")]
	}
	built := sample.Profile(part)
	d, err := digest.Of(built)
	if err != nil {
		t.Fatal(err)
	}
	summary := Summarize(built.Headers(), d)
	for i := range summary.whole.findings {
		summary.whole.findings[i].Site = digest.Site{File: "io.c", Line: 88}
	}
	summary.User, summary.Profiles = user, []string{"jobs/" + id}
	return summary
}

func week(t *testing.T) *List {
	return &List{Jobs: []*Job{
		job(t, "1", "u1", "climate", 0, 0), job(t, "2", "u1", "climate", 3, 0), job(t, "3", "u1", "fold", 1, 3),
		job(t, "4", "u2", "fold", 0, 5),
	}}
}

func write(t *testing.T, l *List, options Options) string {
	t.Helper()
	var out bytes.Buffer
	if err := l.Write(&out, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRows(t *testing.T) {
	for options, want := range map[Options][]string{
		{}: {
			"4 5.0 6.0 sync-time", "3 4.0 5.0 sync-time", "2 3.0 4.0 small-transfers", "1 0.0 1.0 <nil>",
		},
		{Limit: 1}:                   {"4 5.0 6.0 sync-time"},
		{Program: "climate"}:         {"2 3.0 4.0 small-transfers", "1 0.0 1.0 <nil>"},
		{Finding: "small-transfers"}: {"2 3.0 4.0 small-transfers", "3 1.0 5.0 small-transfers"},
		{By: "user"}:                 {"u1 7.0 10.0 small-transfers", "u2 5.0 6.0 sync-time"},
		{By: "program"}:              {"fold 9.0 11.0 sync-time", "climate 3.0 5.0 small-transfers"},
		{By: "filesystem"}:           {"/scratch (lustre) 12.0 12.0 sync-time", "/home (lustre) 0.0 4.0 <nil>"},
		{By: "finding"}: {
			"sync-time 8.0 11.0 sync-time", "small-transfers 4.0 9.0 small-transfers", "(none) 0.0 1.0 <nil>",
		},
		{By: "user", Finding: "sync-time"}: {"u2 5.0 6.0 sync-time", "u1 3.0 5.0 sync-time"},
	} {
		options.Format = "json"
		var document struct{ Jobs, Groups []map[string]any }
		if err := json.Unmarshal([]byte(write(t, week(t), options)), &document); err != nil {
			t.Fatal(err)
		}
		options.Format = "csv"
		records, err := csv.NewReader(strings.NewReader(write(t, week(t), options))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for i, row := range append(document.Jobs, document.Groups...) {
			name := row[records[0][0]]
			got = append(got,
				fmt.Sprintf("%s %.1f %.1f %v", name, row["seconds_at_stake"], row["io_seconds"], row["top_finding"]))
			stake := records[i+1][slices.Index(records[0], "seconds_at_stake")]
			if records[i+1][0] != name || stake != fmt.Sprintf("%.9f", row["seconds_at_stake"]) {
				t.Errorf("%+v: the CSV has %q where the JSON has %v", options, records[i+1], row)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v:\n got %q\nwant %q", options, got, want)
		}
	}
}

func TestTextSaysWhomToTellWhat(t *testing.T) {
	l := week(t)
	l.Jobs[1].complete = false
	for options, lines := range map[Options][]string{
		{Limit: 3}: {
			"4 jobs of 2 users ended from",
			"at stake  I/O     bytes  nodes  user  program  top finding      profile\n",
			"  5.00 s  60%  1.00 GiB      1  u2    fold     sync-time        jobs/4\n",
			"jobs/2 *\nand 1 more, which --limit 0 shows\n",
		},
		{By: "user"}: {
			"  7.00 s  33%  3.00 GiB     3  u1    small-transfers  jobs/2 *\n",
			"Tell u1: ", "  Cost: 3.00 s in one job of climate\n  File: /scratch/log\n",
			"  Code: io.c:88\n", "  Fix:  ", "  See:  iotrace report jobs/2\n",
		},
		{Program: "absent"}: {"No job matches.\n"},
	} {
		options.Format = "text"
		got := write(t, l, options)
		for _, line := range lines {
			if !strings.Contains(got, line) {
				t.Errorf("%+v lacks %q:\n%s", options, line, got)
			}
		}
	}
}

func TestNamesStayText(t *testing.T) {
	l := &List{Jobs: []*Job{job(t, "$(a); \x1b[2J", "u1", "=SUM(1)\n\xff", 1, 0)}}
	for format, want := range map[string]string{
		"text": `iotrace report 'jobs/$(a); \x1b[2J'`, "csv": `,'=SUM(1)\n\xff,`, "json": `"=SUM(1)\n\\xff"`,
	} {
		if got := write(t, l, Options{Format: format}); !strings.Contains(got, want) || strings.Contains(got, "\x1b") {
			t.Errorf("%s lacks %q, or holds a control code:\n%q", format, want, got)
		}
	}
}

func TestBadOptionsNameTheGoodOnes(t *testing.T) {
	for options, want := range map[Options]string{
		{Format: "html"}: "text, csv or json", {Format: "csv", By: "node"}: "user, program, filesystem or finding",
		{Format: "csv", Limit: -1}: "0 for all",
	} {
		if err := options.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", options, err, want)
		}
	}
}
