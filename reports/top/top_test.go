package top

import (
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
)

const second = int64(time.Second)

// partAt has two ranks. Each second, rank 0 makes 100 calls of 1 MiB in 0.25 s. Rank 1 hangs from the start.
func partAt(seconds int64, file string) *profile.Part {
	row := profile.Row{File: 1, Calls: 100 * seconds, Bytes: 100 * seconds << 20, Time: seconds * second / 4}
	inner := row
	inner.Path, inner.Time = 1, row.Time/5
	return &profile.Part{
		Header: profile.Header{
			Host: "n1", Duration: seconds * second, Layers: []string{profile.LayerHDF5, profile.LayerPOSIX},
		},
		Functions: []profile.Function{
			{Name: "H5Dwrite", Layer: profile.LayerHDF5, Op: profile.OpWrite},
			{Name: "pwrite64", Layer: profile.LayerPOSIX, Op: profile.OpWrite},
		},
		Paths: []profile.Path{{Parent: profile.NoPath}, {Parent: 0, Function: 1}},
		Files: []profile.File{{}, {Name: file}},
		Processes: []profile.Process{
			{PID: 10, Program: "app", Job: "j", End: seconds * second, Rows: []profile.Row{row, inner}},
			{PID: 11, Program: "app", Job: "j",
				Rank: 1, End: seconds * second, InFlight: []profile.OpenCall{{File: 1}}},
		},
	}
}

func sampleOf(file string) *sample {
	m := newMeter(func(int) string { return "ann" })
	m.measure(partAt(3, file))
	return m.measure(partAt(5, file))
}

func TestRatesCoverOneIntervalAndCountEachByteOnce(t *testing.T) {
	current := sampleOf("/c.h5")
	var got []string
	for table := range tableCount {
		for _, r := range current.rows(table, nil, "time") {
			got = append(got, strings.Join(strings.Fields(newLayout(200, "").line(table, &r, current.length)), " "))
		}
	}
	want := []string{
		"62% - 100 MiB 100 - 500 MiB 5.00 s 2 × app of ann (j)",
		"100% - - - - - 5.00 s app rank 1, pid 11, in H5Dwrite on /c.h5",
		"25% - 100 MiB 100 - 500 MiB - app rank 0, pid 10",
		"62% - 100 MiB 100 - 500 MiB 5.00 s /c.h5",
		"62% - 100 MiB 100 - 500 MiB 5.00 s H5Dwrite",
		"5% - 100 MiB 100 - 500 MiB - H5Dwrite > pwrite64",
	}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func TestTheScreenFitsAnySizeAndKeepsNamesText(t *testing.T) {
	for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 200, Height: 7}, {Width: 30, Height: 9},
		{Width: 1, Height: 1}, {}} {
		s := newScreen(Settings{Sort: "time"})
		s.Update(size)
		s.Update(sampleOf("/\x1b]0;title\a\n\xff" + strings.Repeat("名", 90) + "\r\u202e"))
		for key := range strings.FieldsSeq("down end tab down enter enter enter enter enter left w w 3 pgdown " +
			"esc 0 esc esc esc esc home") {
			s.press(key)
			s.Update(size)
			content := s.View().Content
			lines := strings.Split(content, "\n")
			for _, line := range lines {
				if ansi.StringWidth(line) > size.Width || strings.ContainsAny(line, "\a\r\u202e") ||
					size.Height > 6 && len(lines) != size.Height {
					t.Fatalf("at %v after %s: %q", size, key, content)
				}
			}
		}
	}
}
