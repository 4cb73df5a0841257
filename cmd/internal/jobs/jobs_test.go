package jobs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/internal/synthetic"
	"iotrace/internal/testenv"
	"iotrace/reports"
)

const unknownUser = 3_999_999

// started is when the synthetic jobs start. They take ten minutes.
var started = time.Unix(0, synthetic.Job{Nodes: 1}.Headers()[0].Start)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, name string, parts ...*profile.Part) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o700))
	var data bytes.Buffer
	check(t, profile.Write(&data, profile.Of(parts...)))
	check(t, os.WriteFile(name, data.Bytes(), 0o600))
}

// part is one node's part of a job of two nodes, which starts so many days late.
func part(run string, node, uid, days int) *profile.Part {
	p := synthetic.Job{Nodes: 2, RanksPerNode: 2, RowsPerRank: 50, Run: run}.Part(node)
	p.Run, p.UID, p.Start, p.ID = run, uid, p.Start+int64(days)*24*int64(time.Hour), fmt.Sprint(p.ID, "-", days)
	return p
}

// list gives a line for each job, in the order of the text, and the errors.
func list(t *testing.T, filter Filter, paths ...string) (lines, unreadable []string) {
	t.Helper()
	jobs, err := Read(paths, filter)
	check(t, err)
	var out bytes.Buffer
	check(t, jobs.Write(&out, reports.JobsOptions{Format: "json"}))
	var document struct {
		Jobs []struct {
			Job, User string
			Ranks     int
			Complete  bool
			Profiles  []string
		}
	}
	check(t, json.Unmarshal(out.Bytes(), &document))
	for _, job := range document.Jobs {
		lines = append(lines, fmt.Sprint(job))
	}
	slices.Sort(lines)
	return lines, jobs.Unreadable
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestFilesAreJoinedIntoJobs(t *testing.T) {
	t.Chdir(t.TempDir())
	for node := range 2 {
		save(t, fmt.Sprint("all/7/", node, ".iotrace"), part("slurm-7", node, 0, 0))
		save(t, fmt.Sprint("all/other cluster/7/", node, ".iotrace"), part("slurm-7", node, 0, 3))
		save(t, fmt.Sprint("all/loose", node, ".iotrace"), part("loose", node, unknownUser, 0))
		save(t, fmt.Sprint("all/parts/", node, ".iotrace"), part("merged", node, 0, 0))
	}
	save(t, "all/merged.iotrace", part("merged", 0, 0, 0), part("merged", 1, 0, 0))
	save(t, "all/.snapshot/old.iotrace", part("hidden", 0, 0, 0))
	for day := range 2 {
		p := part("port", 0, 0, day)
		p.Run = p.Jobs[0].ID
		save(t, fmt.Sprint("all/day", day, ".iotrace"), p)
	}
	check(t, os.WriteFile("all/notes.txt", nil, 0o600))
	check(t, syscall.Mkfifo("all/pipe.iotrace", 0o600))
	check(t, os.Symlink("all", "link"))
	check(t, os.Symlink("..", "all/7/loop"))

	lines, unreadable := list(t, Filter{}, "link", "link/7/", "link/merged.iotrace")
	expect(t, unreadable)
	expect(t, lines,
		"{loose 3999999 4 true [link/loose0.iotrace link/loose1.iotrace]}",
		"{merged root 4 true [link/merged.iotrace]}",
		"{slurm-7 root 4 true [link/7]}",
		"{slurm-7 root 4 true [link/other cluster/7]}",
		"{syntheticport root 2 false [link/day0.iotrace]}",
		"{syntheticport root 2 false [link/day1.iotrace]}")

	for filter, want := range map[Filter]int{
		{Since: started.AddDate(0, 0, 2)}: 1, {Until: started.AddDate(0, 0, 2)}: 5,
		{Since: started.Add(10 * time.Minute)}: 6, {Until: started.Add(10 * time.Minute)}: 0,
		{User: "root"}: 5, {User: "0"}: 5, {User: fmt.Sprint(unknownUser)}: 1,
	} {
		if lines, _ := list(t, filter, "all"); len(lines) != want {
			t.Errorf("%+v keeps %q, want %d jobs", filter, lines, want)
		}
	}
}

func TestDamageIsNamedAndStopsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	damages := map[string]func([]byte) []byte{
		"whole":   func(data []byte) []byte { return data },
		"cut":     func(data []byte) []byte { return data[:len(data)/2] },
		"empty":   func([]byte) []byte { return nil },
		"flipped": func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
	}
	for run, damage := range damages {
		save(t, run+"/0.iotrace", part(run, 0, 0, 0))
		save(t, run+"/1.iotrace", part(run, 1, 0, 0))
		data, err := os.ReadFile(run + "/1.iotrace")
		check(t, err)
		check(t, os.WriteFile(run+"/1.iotrace", damage(data), 0o600))
	}
	lines, unreadable := list(t, Filter{}, ".")
	expect(t, lines, "{cut root 2 false [cut/0.iotrace]}", "{empty root 2 false [empty/0.iotrace]}",
		"{flipped root 2 false [flipped]}", "{whole root 4 true [whole]}")
	for i := range unreadable {
		unreadable[i], _, _ = strings.Cut(unreadable[i], ":")
	}
	expect(t, unreadable, `"cut/1.iotrace"`, `"empty/1.iotrace"`, `"flipped/1.iotrace"`)
}

func TestFoldersWithoutProfilesAreErrors(t *testing.T) {
	damaged := t.TempDir()
	check(t, os.WriteFile(filepath.Join(damaged, "empty.iotrace"), nil, 0o600))
	for folder, want := range map[string]string{
		t.TempDir(): "holds no *.iotrace files", "absent": "no such file", damaged: "empty.iotrace",
	} {
		if _, err := Read([]string{folder}, Filter{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", folder, err, want)
		}
	}
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for value, want := range map[string]string{
		"90m": "03-10 10:30 03-10 10:30", "1.5d": "03-09 00:00 03-09 00:00", "1w": "03-03 12:00 03-03 12:00",
		"2026-03-01": "03-01 00:00 03-02 00:00", "2026-03-01 14:30": "03-01 14:30 03-01 14:30",
		"2026-03-01T14:30:00Z": "03-01 15:30 03-01 15:30", "7": "", "-1h": "", "01/03/2026": "", "": "",
	} {
		got := ""
		if start, end, err := ParseTime(value, now); err == nil {
			got = start.In(now.Location()).Format("01-02 15:04 ") + end.In(now.Location()).Format("01-02 15:04")
		}
		if got != want {
			t.Errorf("%q is %q, want %q", value, got, want)
		}
	}
}

// BenchmarkTenThousandJobs lists copies of a real profile, each in a folder of its own as the service saves them.
func BenchmarkTenThousandJobs(b *testing.B) {
	const count = 10_000
	stored, err := profile.Open(testenv.Path("testdata", "profiles", "checkpoint-v1.iotrace"))
	check(b, err)
	folder := b.TempDir()
	for p, err := range stored.Parts() {
		check(b, err)
		p.HasEvents, p.Events = false, nil
		for i := range count {
			p.ID, p.Run, p.UID = fmt.Sprint("part", i), fmt.Sprint("slurm-", i), 1000+i%200
			save(b, filepath.Join(folder, fmt.Sprint(i), "job.iotrace"), p)
		}
	}
	cpuTime := func() float64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	before := cpuTime()
	for b.Loop() {
		jobs, err := Read([]string{folder}, Filter{})
		check(b, err)
		check(b, jobs.Write(io.Discard, reports.JobsOptions{Format: "csv"}))
		if len(jobs.Jobs) != count {
			b.Fatalf("%d jobs are listed", len(jobs.Jobs))
		}
	}
	b.ReportMetric((cpuTime()-before)/float64(b.N), "cpu-s/op")
}
