package reports_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
	"iotrace/reports"
	"iotrace/reports/internal/sample"
	"iotrace/reports/internal/text"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var (
	runs     = map[string]func() []*sample.Part{"checkpoint": checkpoint, "troubled": troubled, "idle": idle}
	terminal = []string{"summary", "standard", "phases", "messages"}
	textual  = append([]string{"json", "csv"}, terminal...)
)

func render(t *testing.T, p profile.Profile, format string) string {
	t.Helper()
	var out strings.Builder
	if err := reports.Write(&out, p, format, reports.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// withoutFindings leaves their wording to the tests of their own package.
func withoutFindings(report string) string {
	report, _, _ = strings.Cut(report, "\nFinding 1:")
	report, _, _ = strings.Cut(report, `  "findings": [`)
	return report
}

func TestGolden(t *testing.T) {
	for name, run := range runs {
		for _, format := range textual {
			got, path := withoutFindings(render(t, sample.Profile(run()...), format)),
				filepath.Join("testdata", name+"."+format+".golden")
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if diff := cmp.Diff(string(want), got); diff != "" || err != nil {
				t.Errorf("%s (%v); run with -update if this is intended:\n%s", path, err, diff)
			}
		}
	}
}

func TestNamesStayTextAndFitATerminal(t *testing.T) {
	for name, run := range runs {
		for _, format := range slices.Concat(terminal, []string{"csv"}) {
			for line := range strings.SplitSeq(render(t, sample.Profile(run()...), format), "\n") {
				if !utf8.ValidString(line) ||
					strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
					t.Errorf("%s %s: a terminal would act on %q", name, format, line)
				}
				if format != "csv" && text.Width(line) > text.Columns {
					t.Errorf("%s %s: too wide: %s", name, format, line)
				}
			}
		}
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	records, err := csv.NewReader(strings.NewReader(render(t, sample.Profile(troubled()...), "csv"))).ReadAll()
	if err != nil || len(records) != 10 {
		t.Fatalf("got %d records and %v, want 10", len(records), err)
	}
	for _, cell := range slices.Concat(records...) {
		if strings.IndexAny(cell, "=+-@") == 0 {
			t.Errorf("a spreadsheet would run %q", cell)
		}
	}
}

type document struct {
	Complete bool
	Ranks    []struct {
		Rank    int
		Job     string
		Wall    float64 `json:"wall_seconds"`
		IO      float64 `json:"io_seconds"`
		Compute float64 `json:"compute_seconds"`
	}
	Calls []struct {
		Rank  *int
		Path  []string
		File  string
		Calls int64
		Bytes *int64
	}
	Messages struct {
		Pairs []struct{ From, To, Messages int }
	}
	Findings []struct{ ID string }
}

func decode(t *testing.T, p profile.Profile) (d document) {
	t.Helper()
	if err := json.Unmarshal([]byte(render(t, p, "json")), &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestJSONKeepsNamesAndUnknownSizes(t *testing.T) {
	d := decode(t, sample.Profile(troubled()...))
	if want := strings.Replace(hostileName, "\xff", `\xff`, 1); d.Calls[0].File != want {
		t.Errorf("got the file %q, want %q", d.Calls[0].File, want)
	}
	if call := d.Calls[2]; call.File != "/derived.dat" || call.Bytes != nil {
		t.Errorf("got %+v, want bytes that are null", call)
	}
}

func TestFindingsCloseTheSummary(t *testing.T) {
	p := sample.Profile(checkpoint()...)
	found := decode(t, p).Findings
	_, end, _ := strings.Cut(render(t, p, "summary"), "\nFinding 1:")
	if len(found) == 0 || !strings.Contains(end, found[0].ID) || !strings.Contains(end, "Fix: ") {
		t.Errorf("the findings are %v, and the summary ends with %q", found, end)
	}
}

func TestOrderOfPartsDoesNotMatter(t *testing.T) {
	parts := checkpoint()
	for _, format := range terminal {
		if diff := cmp.Diff(render(t, sample.Profile(parts...), format),
			render(t, sample.Profile(parts[1], parts[0]), format)); diff != "" {
			t.Errorf("%s: %s", format, diff)
		}
	}
}

func TestStandardGivesEachTransferToOneContext(t *testing.T) {
	part := sample.NewPart("n")
	for path, calls := range map[string]int64{
		"H5Fclose > H5Dclose > MPI_File_write_at":                             1,
		"H5Dwrite_async=H5Dwrite":                                             2,
		"H5Dwrite_async=H5Dwrite > H5Dwrite":                                  2,
		"H5Dwrite_async=H5Dwrite > H5Dwrite > MPI_File_write_at_all":          4,
		"nc_put_vara > H5Dwrite > MPI_File_write_at_c=MPI_File_write_at":      8,
		"H5Fcreate > MPI_File_write_at":                                       16,
		"H5Fcreate > MPI_File_read_at":                                        32,
		"H5Fcreate > MPI_File_set_size":                                       64,
		"H5Fflush > H5FD_truncate":                                            128,
		"H5Fflush > H5FD_truncate > ftruncate":                                128,
		"H5Fclose > H5FD_truncate":                                            256,
		"H5Fclose > H5FD_truncate > MPI_File_set_size":                        256,
		"MPI_File_write_at_all > MPI_File_write_at_c=MPI_File_write_at > foo": 512,
		"MPI_File_write_at_all > MPI_File_write_at_c=MPI_File_write_at":       512,
		"MPI_File_write_at_all":                                               512,
	} {
		part.Rank(0).Call(path, "/f", "", row{Calls: calls})
	}
	got, title := map[string]string{}, ""
	for line := range strings.Lines(render(t, sample.Profile(part), "standard")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		if value == "" {
			title = name
		} else if name != "Total wall time" && value != " 0" {
			got[title] += value
		}
	}
	want := map[string]string{
		"H5Dwrite()": " 2",
		"MPI_File_write_at(_all) within H5Dwrite()":     " 12 4",
		"MPI_File_write_at(_all) within H5Dclose()":     " 1",
		"MPI_File_write_at(_all) within H5Fcreate()":    " 16",
		"MPI_File_write_at(_all) within other contexts": " 512 512",
		"MPI_File_read_at(_all) within other contexts":  " 32",
		"H5FD_mpio_truncate() (after eoa check)":        " 256",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestErrors(t *testing.T) {
	p := sample.Profile(checkpoint()...)
	for _, format := range textual {
		if err := reports.Write(fullDisk{}, p, format, reports.Options{}); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s to a full disk: got %v", format, err)
		}
	}
	for format, want := range map[string]string{"xml": "use one of summary, standard", "simgrid": "-o FOLDER"} {
		if err := reports.Write(io.Discard, p, format, reports.Options{}); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", format, err, want)
		}
	}
}

func TestTheCheaperEngineIsSuggestedWhereItWouldHelp(t *testing.T) {
	for _, c := range []struct {
		engine    string
		overhead  int64
		suggested bool
	}{{"bpf", 210 * ms, true}, {"bpf", 190 * ms, false}, {"inprocess", 900 * ms, false}} {
		part := sample.NewPart("n")
		part.Engine, part.Rank(0).Overhead = c.engine, c.overhead
		summary := strings.Join(strings.Fields(render(t, sample.Profile(part), "summary")), " ")
		if !strings.Contains(summary, c.engine+" engine") ||
			strings.Contains(summary, "--engine inprocess") != c.suggested {
			t.Errorf("%+v: %s", c, summary)
		}
	}
}
