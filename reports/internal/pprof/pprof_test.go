package pprof_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/pprof"
	"iotrace/reports/internal/sample"
)

// In this collective write, rank 0 writes the bytes of both ranks.
func collectiveWrite() *sample.Part {
	part := sample.NewPart("n1")
	for rank := range 2 {
		part.Rank(rank).
			Call("H5Dwrite", "/c.h5", "/x", profile.Row{Calls: 2, Time: 10e6, Bytes: 100}).
			Call("H5Dwrite > MPI_File_write_at_all", "/c.h5", "/x", profile.Row{Calls: 2, Time: 8e6, Bytes: 100}).
			Call("H5Dwrite > MPI_File_write_at_all > MPI_Isend", "", "", profile.Row{Bytes: 100})
	}
	part.Rank(0).Call("H5Dwrite > MPI_File_write_at_all > pwrite64", "/c.h5", "/x", profile.Row{Time: 5e6, Bytes: 200})
	part.Rank(1).Call("MPI_File_read", "/object\n\x1b[2J\xff", "", profile.Row{Time: 1e6, Bytes: 30, Estimated: true})
	part.Rank(1).Call("MPI_Send", "", "", profile.Row{Bytes: 7})
	part.Process("", profile.NoRank).Call("write", "/staged", "", profile.Row{Time: 2e6, Bytes: 20})
	return part
}

func TestGoToolPprofAddsUp(t *testing.T) {
	var out bytes.Buffer
	if err := pprof.Write(&out, sample.Profile(collectiveWrite())); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "run.pprof")
	if err := os.WriteFile(path, out.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	for flags, wants := range map[string][]string{
		"-top": {"of 23ms total",
			`4ms \S+ \S+ 20ms \S+ H5Dwrite`, `11ms \S+ \S+ 16ms \S+ MPI_File_write_at_all`, "Incomplete: .*estimated"},

		"-top -sample_index=bytes": {"of 250B total",
			`0 \S+ \S+ 200B \S+ H5Dwrite`, `30B \S+ \S+ 30B \S+ MPI_File_read`},
		"-top -sample_index=bytes -tagfocus=rank=0": {"accounting for 100B,"},
		"-top -sample_index=sent":                   {"of 7B total"},
		"-top -sample_index=calls -tagfocus=rank=0": {"accounting for 6,", `2 \S+ \S+ 6 \S+ H5Dwrite`},
		"-top -tagfocus=rank=1:9":                   {"accounting for 11ms,"},
		"-tags": {`rank: Total 21ms`, `2ms \( ?\S+\): /staged`,
			regexp.QuoteMeta(`/object\n\x1b[2J\xff`), `20ms \(\S+\): /c.h5`, `1ms \( ?\S+\): estimated`},
	} {
		// This is `go tool pprof`, built without compiling the standard library again.
		output, err := exec.Command("go",
			append(append([]string{"run", "cmd/pprof"}, strings.Fields(flags)...), path)...).CombinedOutput()
		if err != nil || bytes.Contains(output, []byte("binary")) {
			t.Fatalf("pprof %s: %v\n%s", flags, err, output)
		}
		for _, want := range wants {
			if !regexp.MustCompile(want).MatchString(strings.Join(strings.Fields(string(output)), " ")) {
				t.Errorf("pprof %s lacks %q:\n%s", flags, want, output)
			}
		}
	}
}
