package diff

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/sample"
	"iotrace/reports/internal/text"
)

type call struct {
	path, file  string
	calls, time int64
}

func compare(t *testing.T, before, after []call) *Diff {
	t.Helper()
	run := func(calls []call) *digest.Digest {
		part := sample.NewPart("n1")
		for _, c := range calls {
			part.Rank(0).Call(c.path, c.file, "", profile.Row{
				Calls: c.calls, Time: c.time, Bytes: 1 << 20, Sequential: c.calls,
			})
		}
		d, err := digest.Of(sample.Profile(part))
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	return Of(RunOf(run(before)), RunOf(run(after)))
}

func written(t *testing.T, d *Diff) string {
	t.Helper()
	var out strings.Builder
	if err := d.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestText(t *testing.T) {
	d := compare(t,
		[]call{{"write", "/run1/out", 4096, 4e9}, {"openat", "/run1/out", 1, 1e3}},
		[]call{{"write", "/run2/out", 1, 1e9}, {"openat", "/run2/out", 1, 9e3}, {"fsync", "/run2/out", 50, 1e9}})
	want := `Before  mpirun ./app (1 rank, 10.0 s)
After   mpirun ./app (1 rank, 10.0 s)

I/O time: 4.00 s -> 2.00 s (-50%), summed over ranks

Call path  before   after  change       calls
write      4.00 s  1.00 s    -75%  4,096 -> 1
fsync         0 s  1.00 s     new     0 -> 50

File       before   after  change   transfers
/run2/out  4.00 s  2.00 s    -50%  4,096 -> 1

Findings that are gone
  small-transfers, 4.00 s  /run1/out
    write made 4,096 small writes of 256 B on average.

New findings
  sync-time, 1.00 s  /run2/out
    50 fsync calls took 20.0 ms on average, and 20.0 ms at most.
`
	if difference := cmp.Diff(want, written(t, d)); difference != "" {
		t.Error(difference)
	}
}

func TestGate(t *testing.T) {
	run := func(write, open int64) []call { return []call{{"write", "/f", 1, write}, {"openat", "/f", 1, open}} }
	for name, test := range map[string]struct {
		before, after []call
		want          bool
	}{
		"at the limit":             {run(9e9, 1e9), run(10e9, 1e9), false},
		"past the limit":           {run(9e9, 1e9), run(10e9+1, 1e9), true},
		"faster":                   {run(9e9, 1e9), run(1e9, 2e9), false},
		"a trivial row multiplied": {run(9e9, 1e6), run(9e9, 50e6), false},
		"almost no I/O":            {run(1e4, 1e4), run(9e4, 9e4), false},
		"I/O where there was none": {nil, run(1e9, 1), true},
		"nothing":                  {nil, nil, false},
	} {
		if got := compare(t, test.before, test.after).Exceeds(10); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestFilesMatchAcrossFolders(t *testing.T) {
	want := map[string]string{
		"/input/mesh.h5":  "/input/mesh.h5",
		"/b/step1/out.h5": "/a/step1/out.h5",
		"/b/step2/out.h5": "/a/step2/out.h5",
		"/b/job-981.log":  "/a/job-17.log",
		"/b/fixed.nc":     "/a/slow.nc",
		"/b/one.txt":      "",
		"/b/two.txt":      "",
	}
	before, after := []call{{"write", "/a/three.txt", 1, 1}}, []call{}
	for later, earlier := range want {
		if after = append(after, call{"write", later, 1, 1}); earlier != "" {
			before = append(before, call{"write", earlier, 1, 1})
		}
	}
	got := map[string]string{}
	for _, c := range compare(t, before, after).Files {
		got[wholeName(c.After)] = wholeName(c.Before)
	}
	want[""] = "/a/three.txt"
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func TestNamesStayText(t *testing.T) {
	name := "/" + strings.Repeat("長", 100) + "\n\x1b[31m\xff\""
	d := compare(t, []call{{"write", name, 4096, 4e9}}, []call{{"write", name, 9096, 9e9}})
	for line := range strings.SplitSeq(written(t, d), "\n") {
		if text.Width(line) > text.Columns || strings.ContainsFunc(line, unicode.IsControl) || !utf8.ValidString(line) {
			t.Errorf("unfit for a terminal: %q", line)
		}
	}
	var out bytes.Buffer
	var decoded struct {
		Files  []struct{ File string }
		Stayed []struct{ File string } `json:"findings_stayed"`
	}
	if err := d.WriteJSON(&out); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &decoded); err != nil {
		t.Fatal(err)
	}
	if want := strings.Replace(name, "\xff", `\xff`, 1); decoded.Files[0].File != want ||
		decoded.Stayed[0].File != want {
		t.Errorf("got %q", decoded)
	}
}
