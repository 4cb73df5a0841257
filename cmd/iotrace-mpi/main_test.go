package main

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/internal/synthetic"
	"iotrace/internal/testenv"
)

var mpich5 = flag.String("mpich5", "", "also test MPICH 5, with both of its ABIs, as installed under `PREFIX`")

// A launch is a way to start ranks, and the flags that suit it.
type launch struct{ launcher, flags []string }

var (
	openMPI = launch{launcher: []string{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"}}
	mpich   = launch{launcher: []string{"mpirun.mpich"}}
)

// A cluster has a working folder for each node, in which "parts" is node-local.
// Node 1 has no such folder, node 2 an empty one, and node 3 two parts.
type cluster struct {
	*testing.T
	binary, root string
	job          synthetic.Job
}

const nodes = 4

func newCluster(t *testing.T, binary string) cluster {
	c := cluster{t, binary, t.TempDir(),
		synthetic.Job{Nodes: 3, RanksPerNode: 200, RowsPerRank: 200, EventsPerRank: 10}}
	for _, folder := range []string{"0/parts", "1", "2/parts", "3/parts"} {
		c.must(os.MkdirAll(filepath.Join(c.root, folder), 0o700))
	}
	for i, file := range []string{"3/parts/a", "0/parts/a", "3/parts/b"} {
		c.must(profile.Save(filepath.Join(c.root, file+profile.Extension), profile.Of(c.job.Part(i))))
	}
	return c
}

func (c cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c cluster) merge(how launch) (output string, err error) {
	testenv.RequireTools(c, how.launcher[0])
	args := slices.Clone(how.launcher[1:])
	for node := range nodes {
		rank := []string{"-n", "1", "-wdir", filepath.Join(c.root, strconv.Itoa(node)), c.binary, "merge", "--remove",
			"-o", "out", "parts"}
		args = slices.Concat(args, rank, how.flags, []string{":"})
	}
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, how.launcher[0], args[:len(args)-1]...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	text, err := command.CombinedOutput()
	c.must(ctx.Err())
	return string(text), err
}

func (c cluster) expectFiles(pattern string, want int) {
	c.Helper()
	files, err := filepath.Glob(filepath.Join(c.root, pattern))
	if c.must(err); len(files) != want {
		c.Errorf("%s matches %v, want %d files", pattern, files, want)
	}
}

func (c cluster) expectRefusal(how launch, words string) {
	c.Helper()
	if output, err := c.merge(how); err == nil || !strings.Contains(output, words) {
		c.Errorf("want a failure that says %q, got %v:\n%s", words, err, output)
	}
	c.expectFiles("*/out", 0)
	c.expectFiles("*/parts/*", 3)
}

func TestMerge(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "iotrace-mpi")
	t.Setenv("CGO_ENABLED", "0")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	launches := map[string]launch{"Open MPI": openMPI, "MPICH": mpich}
	if *mpich5 != "" {
		launcher := []string{filepath.Join(*mpich5, "bin", "mpiexec")}
		launches["MPICH 5"] = launch{launcher: launcher}
		launches["standard ABI"] = launch{launcher,
			[]string{"--libmpi", filepath.Join(*mpich5, "lib", "libmpi_abi.so")}}
	}
	for name, how := range launches {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, binary)
			if output, err := c.merge(how); err != nil || output != "" {
				t.Fatalf("%v: %s", err, output)
			}
			var want bytes.Buffer
			c.must(profile.Write(&want, c.job))
			got, err := os.ReadFile(filepath.Join(c.root, "0", "out"))
			if c.must(err); !bytes.Equal(got, want.Bytes()) {
				t.Error("the merged file is not the job")
			}
			c.expectFiles("*/out", 1)
			c.expectFiles("*/parts/*", 0)
		})
		t.Run(name+" with a damaged part", func(t *testing.T) {
			c := newCluster(t, binary)
			c.must(os.Truncate(filepath.Join(c.root, "3/parts/b.iotrace"), 1000))
			c.expectRefusal(how, `(rank 3): "parts/b.iotrace": the profile is truncated`)
		})
	}
	for library, words := range map[string]string{
		"libmpich.so.12": "does not belong to this launcher",
		"libm.so.6":      "is not an MPI library",
		"/absent.so":     "cannot load MPI",
	} {
		t.Run("wrong library "+filepath.Base(library), func(t *testing.T) {
			testenv.RequireTools(t, mpich.launcher[0])
			newCluster(t, binary).expectRefusal(launch{openMPI.launcher, []string{"--libmpi", library}}, words)
		})
	}
}
