package ranks

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A tree is images in the order of their birth.
type tree []*Image

// run forks and execs. A program named app uses MPI, and all others but shells do plain I/O.
func (images *tree) run(parent *Image, command, env string) *Image {
	args, pid := strings.Fields(command), len(*images)
	image := &Image{PID: pid, Program: args[0], Args: args, Env: ParseEnv(strings.Fields(env)),
		UsesMPI: args[0] == "app", DoesIO: args[0] != "sh"}
	if parent != nil {
		image.Parent = &Image{Parent: parent, PID: pid, Forked: true, Program: parent.Program, Args: parent.Args,
			Env: parent.Env}
		*images = append(*images, image.Parent)
	}
	*images = append(*images, image)
	return image
}

func (images tree) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	roles := Assign(images, "host")
	for _, image := range images {
		if role, ok := roles[image]; ok && !image.Forked {
			got = append(got, fmt.Sprintf("%s %s:%d%s", image.Program, role.Job, role.Rank,
				map[bool]string{true: " helps"}[role.Helper]))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWrappersAreNoRanksAndChildrenHelp(t *testing.T) {
	var images tree
	const env = "OMPI_COMM_WORLD_RANK=1 PMIX_NAMESPACE=n"
	shell := images.run(images.run(nil, "mpirun", ""), "sh", env)
	images.run(shell, "mkdir", env)
	images.run(images.run(shell, "app", env), "gzip", env)
	images.expect(t, "app ompi-n:1", "gzip ompi-n:1 helps")
}

func TestAScriptsToolsAreOneSerialJob(t *testing.T) {
	var images tree
	shell := images.run(nil, "sh", "")
	images.run(shell, "dd", "")
	images.run(shell, "cp", "")
	images.expect(t, "dd dd-host-1:0", "cp dd-host-1:0")
}

func TestHydraJobsOnOnePortStayApart(t *testing.T) {
	var images tree
	shell := images.run(nil, "sh", "")
	for range 2 {
		mpiexec := images.run(shell, "mpiexec", "")
		for rank := range 2 {
			proxy := images.run(mpiexec, "hydra_pmi_proxy --control-port h:7000 --pgid 0", "")
			images.run(proxy, "app", fmt.Sprint("OMPI_COMM_WORLD_RANK=9 PMI_RANK=", rank))
		}
	}
	images.expect(t, "app hydra-h:7000.0:0", "app hydra-h:7000.0:1", "app hydra-h:7000.0-2:0", "app hydra-h:7000.0-2:1")
}

func TestTheShellOfAStepIsNoRankBesideItsLaunch(t *testing.T) {
	var images tree
	const step = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4"
	shell := images.run(nil, "sh", step)
	images.run(images.run(shell, "mpirun", step), "app", step+" OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=n")
	images.expect(t, "app ompi-n:0")
}

func TestAMarkNamesTheJobUpToTheNextLauncher(t *testing.T) {
	var images tree
	const env = "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE="
	wrapper := images.run(images.run(nil, "orted", ""), "iotrace rank iotrace-job=app-x1 settings", env+"outer")
	images.run(wrapper, "app", env+"outer")
	images.run(images.run(wrapper, "mpirun", env+"outer"), "app", env+"inner")
	images.expect(t, "app app-x1:0", "app ompi-inner:0")
}

func TestDescribeReadsThisProcess(t *testing.T) {
	image := Describe(os.Getpid())
	if diff := cmp.Diff(os.Args, image.Args); diff != "" || image.Forked ||
		os.Getppid() > 1 && image.Parent.PID != os.Getppid() {
		t.Errorf("got %+v: %s", image, diff)
	}
}
