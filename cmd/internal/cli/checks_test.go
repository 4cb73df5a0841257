package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"iotrace/internal/testenv"
)

func TestProbesCommand(t *testing.T) {
	testenv.RequireTools(t, "mpicc.openmpi")
	program := filepath.Join(t.TempDir(), "app\x1b[2J")
	compiler := exec.Command("mpicc.openmpi", testenv.Path("testdata/cases/checkpoint.c"), "-o", program,
		"-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi")
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, c := range []struct {
		arguments      []string
		want, unwanted string
	}{
		{[]string{program}, `(?s)hdf5 +0x\w+ +\w+ +H5Dwrite\n.*MPI ABI: Open MPI.* MPI_File_write_at\n`, "MPI_Bcast\n"},
		{[]string{program, "--layers", "mpi"}, `(?s) H5Dwrite \[not reported\]\n.* MPI_Bcast\n`, "H5Dwrite\n"},
		{[]string{program, "--region", "mai?"}, `app\\x1b\[2J"\n.*\n +region .* main\n`, "\x1b"},
		{[]string{program, "--region", "mian"}, `"mian" matches no function; did you mean "main"`, "\x1b"},
		{[]string{program, "--layers", "hdf4"}, `unknown layer "hdf4"`, "Probes"},
		{[]string{"true"}, `Probes: 0\.`, "warning"},
		{[]string{"checks.go"}, `is not an ELF program`, "Probes"},
		{[]string{os.TempDir()}, `is not an ELF program`, "Probes"},
		{[]string{"/missing"}, `/missing: no such file`, "Probes"},
	} {
		var output strings.Builder
		command := newProbesCommand()
		command.SilenceUsage = true
		command.SetArgs(c.arguments)
		command.SetOut(&output)
		command.SetErr(&output)
		err := command.Execute()
		if !regexp.MustCompile(c.want).MatchString(output.String()) || strings.Contains(output.String(), c.unwanted) {
			t.Errorf("%q: %v; want %q and no %q in:\n%s", c.arguments, err, c.want, c.unwanted, &output)
		}
	}
}
