package text

import (
	"os"
	"strings"
	"testing"
)

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(0), "0 s"}, {Duration(999), "999 ns"}, {Duration(999_600), "1.00 ms"},
		{Duration(-12_340_000), "-12.3 ms"},
		{Duration(7200e9), "7,200 s"}, {Bytes(4096), "4.00 KiB"}, {Bytes(1000), "1,000 B"},
		{Rate(3<<30, 2e9), "1.50 GiB/s"}, {Rate(1, 0), "-"},
		{Count(-1234567), "-1,234,567"}, {Count(100), "100"}, {Plural(1, "rank"), "1 rank"},
		{Plural(0, "rank"), "0 ranks"},
		{Percent(1, 1000), "<1%"}, {Percent(999, 1000), ">99%"}, {Percent(0, 5), "0%"}, {Percent(0, 0), "-"},
		{Ranges([]int{0, 1, 1, 2, 5, 7, 8}), "0-2,5,7-8"},
		{Safe("é\n\x1b[0m\u202e\xff"), `é\n\x1b[0m\u202e\xff`}, {Valid("a\n\xff"), "a\n\\xff"},
		{Tail("/scratch/data.h5", 8), "…data.h5"}, {Head("長い名前", 5), "長い…"},
		{Command([]string{"sh", "-c", "it's", ""}), `sh -c 'it'\''s' ''`},
		{Wrap("A: ", strings.Repeat("x", 80)+" y"), "A: " + strings.Repeat("x", 77) + "\n   xxx y\n"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTableDropsEmptyColumnsAndShortensNames(t *testing.T) {
	table := Table{Fit: Tail}
	table.Add("File", "read", "written")
	table.Add(strings.Repeat("/folder", 20), "", "1 B")
	lines := strings.Split(table.Render(Style{}), "\n")
	if strings.Contains(lines[0], "read") || Width(lines[1]) != Columns ||
		!strings.HasSuffix(lines[1], "/folder     1 B") || table.Fits() {
		t.Errorf("got %q", lines)
	}
}

func TestColourOnlyOnATerminalThatWantsIt(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	if StyleFor(terminal).Bold("x") != "\x1b[1mx\x1b[0m" || StyleFor(&strings.Builder{}).Color {
		t.Error("colour must follow the terminal")
	}
	t.Setenv("NO_COLOR", "1")
	if StyleFor(terminal).Bold("x") != "x" {
		t.Error("NO_COLOR was ignored")
	}
}
