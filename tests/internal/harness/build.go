// Package harness builds iotrace and real MPI programs, runs them, and reads the results.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"iotrace/internal/testenv"
)

var (
	buildDir string
	builds   sync.Map
)

// Main is the body of TestMain. It keeps what is built for the whole run.
func Main(m *testing.M) int {
	var err error
	if buildDir, err = os.MkdirTemp("", "iotrace-build-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	if err := prepareEngine(); err != nil {
		panic(err)
	}
	return m.Run()
}

// Iotrace returns the path of the iotrace binary.
func Iotrace(t testing.TB) string {
	t.Helper()
	return goBuild(t, "iotrace")
}

// IotraceMPI returns the path of the iotrace-mpi binary, which lies beside iotrace.
func IotraceMPI(t testing.TB) string {
	t.Helper()
	return goBuild(t, "iotrace-mpi")
}

func goBuild(t testing.TB, name string) string {
	t.Helper()
	return buildOnce(t, name, func() (string, error) {
		output := filepath.Join(buildDir, name)
		return output, build(Args("env", "CGO_ENABLED=0", "go", "build", "-o", output, "./cmd/"+name)...)
	})
}

// Compile builds a C, C++ or Fortran file, named relative to testdata, and returns
// the program's path. It is linked with the stack's HDF5 only if it calls it.
func (s Stack) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	extension := filepath.Ext(source)
	compiler := map[string][]string{".c": s.CC, ".cpp": s.CXX, ".f90": s.FC, ".F90": s.FC}[extension]
	if len(compiler) == 0 {
		t.Fatalf("%s has no compiler for %s", s.Name, source)
	}
	testenv.RequireTools(t, compiler[0])
	return buildOnce(t, fmt.Sprint(compiler, s.HDF5, source, flags), func() (string, error) {
		dir, err := os.MkdirTemp(buildDir, "") //nolint:usetesting // The program outlives this test.
		if err == nil {
			err = os.Chmod(dir, 0o755)
		}
		if err != nil {
			return "", err
		}
		output := filepath.Join(dir, strings.TrimSuffix(filepath.Base(source), extension))
		return output, build(Args(compiler, "-O1", "-Wall", "-Werror", "-Wl,--as-needed",
			"-o", output, testenv.Path("testdata", source), flags, s.HDF5)...)
	})
}

func buildOnce(t testing.TB, key string, produce func() (string, error)) string {
	t.Helper()
	if buildDir == "" {
		t.Fatal("TestMain must call harness.Main")
	}
	once, _ := builds.LoadOrStore(key, sync.OnceValues(produce))
	output, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func build(command ...string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = testenv.Path()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
