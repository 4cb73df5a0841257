package targets

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"iotrace/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startSleeper returns once the process runs its program, and so has its environment.
func startSleeper(t *testing.T, env ...string) int {
	t.Helper()
	sleeper := exec.CommandContext(t.Context(), "sh", "-c", "echo; read line")
	sleeper.Env = append([]string{}, env...)
	_, err := sleeper.StdinPipe()
	check(t, err)
	output, err := sleeper.StdoutPipe()
	check(t, err)
	check(t, sleeper.Start())
	t.Cleanup(func() { _ = sleeper.Wait() })
	_, err = output.Read(make([]byte, 1))
	check(t, err)
	return sleeper.Process.Pid
}

func expectFound(t *testing.T, selector Selector, want ...int) {
	t.Helper()
	finder, err := NewFinder(selector)
	check(t, err)
	found, err := finder.Find()
	check(t, err)
	var got []int
	for _, process := range found {
		got = append(got, process.PID)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%+v finds %v, not %v", selector, got, want)
	}
}

func TestJobsByEnvironment(t *testing.T) {
	id := strconv.Itoa(1<<30 + rand.N(1<<20))
	batch, step := startSleeper(t, "SLURM_JOB_ID="+id), startSleeper(t, "SLURM_JOB_ID="+id, "SLURM_STEP_ID=2")
	task := startSleeper(t, "SLURM_JOB_ID="+id+"0", "SLURM_ARRAY_JOB_ID="+id, "SLURM_ARRAY_TASK_ID=4")
	expectFound(t, Selector{Job: id}, batch, step)
	expectFound(t, Selector{Job: id + ".2"}, step)
	expectFound(t, Selector{Job: id + "_4"}, task)
	expectFound(t, Selector{Job: id, PIDs: []int{step, task}}, step)
	// The finder's own process is never picked.
	expectFound(t, Selector{PIDs: []int{os.Getpid()}}, batch, step, task)
}

// version1Hierarchy mounts one without controllers where the machine has only version 2.
func version1Hierarchy(t *testing.T) string {
	t.Helper()
	testenv.RequireRoot(t)
	const freezer = "/sys/fs/cgroup/freezer"
	if unix.Access(freezer+"/tasks", unix.W_OK) == nil {
		return freezer
	}
	folder := t.TempDir()
	err := unix.Mount("cgroup", folder, "cgroup", 0, "none,name=iotrace-test")
	testenv.Require(t, err == nil, "this test needs to mount version 1 of cgroups: %v", err)
	t.Cleanup(func() { check(t, unix.Unmount(folder, 0)) })
	return folder
}

func TestCgroupVersion1(t *testing.T) {
	id, top := strconv.Itoa(1<<30+rand.N(1<<20)), fmt.Sprint("/iotrace-test-", rand.Uint32())
	hierarchy := version1Hierarchy(t)
	folder := hierarchy
	for _, name := range []string{top, "uid_0", "job_" + id, "step_batch"} {
		folder = filepath.Join(folder, name)
		made := folder
		check(t, os.Mkdir(made, 0o755))
		t.Cleanup(func() { _ = os.Remove(made) })
	}
	pid := startSleeper(t, "SLURM_JOB_ID="+id+"0")
	check(t, os.WriteFile(filepath.Join(folder, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0))
	for _, selector := range []Selector{{Job: id}, {Job: id + ".batch"}, {Cgroup: folder + "/"},
		{Cgroup: hierarchy + top}, {Cgroup: top}} {
		expectFound(t, selector, pid)
	}
	// The cgroup outweighs the environment.
	expectFound(t, Selector{Job: id + "0"})
}
