package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"iotrace/internal/testenv"
)

// Counts holds the number of calls for each "rank outer/inner".
type Counts map[string]int64

// witnessed lists the functions that testdata/witness wraps.
var witnessed = []string{
	"H5Fcreate", "H5Fopen", "H5Fflush", "H5Fclose", "H5Dwrite", "H5Dread", "H5Dclose",
	"MPI_File_open", "MPI_File_close", "MPI_File_sync", "MPI_File_set_size",
	"MPI_File_write_at", "MPI_File_write_at_all", "MPI_File_read_at", "MPI_File_read_at_all",
}

// Witness counts a program's calls by interposition, without iotrace. It runs in
// a folder of its own, because H5Fcreate makes one more call if its file exists.
// The launcher is a command line without the program, such as stack.Launch(t, 4).
func Witness(t testing.TB, launcher []string, command ...any) Counts {
	t.Helper()
	result := NewWorkspace(t).Run(testenv.Path("testdata/witness/count"), strings.Join(launcher, " "), Args(command...))
	counts := Counts{}
	for line := range strings.Lines(result.Stdout) {
		var rank, path string
		var calls int64
		_, err := fmt.Sscan(line, &rank, &path, &calls)
		Check(t, err)
		counts[rank+" "+path] += calls
	}
	return counts
}

// Witnessed returns what Witness should count for the same run: the ranks' calls
// of the functions that it wraps, with all other names taken out of their paths.
func (rows Rows) Witnessed() Counts {
	unseen := func(name string) bool { return !slices.Contains(witnessed, name) }
	counts := Counts{}
	for _, r := range rows.Ranked() {
		if !unseen(r.Function()) {
			path := slices.DeleteFunc(slices.Clone(r.Path), unseen)
			counts[fmt.Sprint(*r.Rank, " ", strings.Join(path, "/"))] += r.Calls
		}
	}
	return counts
}
