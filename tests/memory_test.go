package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/guest"
	"iotrace/tests/internal/harness"
)

// memoryParent returns the nearest cgroup, from this process's own upwards, whose children can have a memory limit.
func memoryParent(t *testing.T) (folder string, isVersion1 bool) {
	t.Helper()
	self, _ := procfs.Self()
	groups, err := self.Cgroups()
	harness.Check(t, err)
	top, own := "/sys/fs/cgroup", ""
	for _, group := range groups {
		if slices.Contains(group.Controllers, "memory") {
			top, own, isVersion1 = "/sys/fs/cgroup/memory", group.Path, true
			break
		} else if group.HierarchyID == 0 {
			own = group.Path
		}
	}
	for folder = filepath.Join(top, own); len(folder) > len(top); folder = filepath.Dir(folder) {
		_, err := os.Stat(folder)
		controllers, _ := os.ReadFile(folder + "/cgroup.subtree_control")
		if err == nil && isVersion1 || strings.Contains(string(controllers), "memory") {
			return folder, isVersion1
		}
	}
	if !isVersion1 {
		_ = os.WriteFile(top+"/cgroup.subtree_control", []byte("+memory"), 0) // A failure shows in the limit's file.
	}
	return top, isVersion1
}

// newMemoryCgroup makes a cgroup of either version, with a limit and no swap.
func newMemoryCgroup(t *testing.T, mebibytes int) (folder string) {
	t.Helper()
	testenv.RequireRoot(t)
	parent, isVersion1 := memoryParent(t)
	limit, swap := "/memory.max", "/memory.swap.max"
	if isVersion1 {
		limit, swap = "/memory.limit_in_bytes", "/memory.swappiness"
	}
	folder = filepath.Join(parent, fmt.Sprint("iotrace-test-", rand.Uint32()))
	err := os.Mkdir(folder, 0o755)
	if err == nil {
		t.Cleanup(func() { eventually(t, "the cgroup's end", func() bool { return os.Remove(folder) == nil }) })
		err = os.WriteFile(folder+limit, fmt.Append(nil, mebibytes<<20), 0)
	}
	testenv.Require(t, err == nil, "this test needs to make a memory cgroup: %v", err)
	_ = os.WriteFile(folder+swap, []byte("0"), 0) // A kernel without swap lacks the file.
	return folder
}

// startIn moves a process into a cgroup before it runs its program. Version 2 lets only root do that.
func startIn(t *testing.T, folder string, p *harness.Process) *harness.Process {
	t.Helper()
	under(p, `until grep -q "$0" /proc/$$/cgroup; do sleep 0.01; done`, filepath.Base(folder)).Start()
	harness.Check(t, os.WriteFile(folder+"/cgroup.procs", fmt.Append(nil, p.Process.Pid), 0))
	return p
}

// under makes a shell run a line, with an argument as $0, before it becomes the process.
func under(p *harness.Process, line string, argument any) *harness.Process {
	p.Path, p.Args = "/bin/sh", harness.Args("sh", "-c", line+` && exec "$@"`, argument, p.Args)
	return p
}

const enterCgroup, limitAddressSpace = `echo $$ > "$0"/cgroup.procs`, `ulimit -v "$0"`

func expectGluttonUnharmed(t *testing.T, result harness.Result, addressSpace int) {
	t.Helper()
	score, err := os.ReadFile("/proc/self/oom_score_adj")
	harness.Check(t, err)
	harness.Equal(t, "status after "+result.Stderr, result.Status, 7)
	harness.Contains(t, result.Stdout,
		fmt.Sprintf("score %s, address space %d\n", strings.TrimSpace(string(score)), addressSpace))
}

// awaitUsageBelow has the kernel drop the cgroup's caches, until what is left is small enough.
func awaitUsageBelow(t *testing.T, folder string, mebibytes int) {
	t.Helper()
	eventually(t, "the tracer's memory to be free", func() bool {
		// Each version has only one of the two names.
		_ = os.WriteFile(folder+"/memory.force_empty", []byte("1"), 0)
		_ = os.WriteFile(folder+"/memory.reclaim", []byte("1G"), 0)
		first, _ := os.ReadFile(folder + "/memory.usage_in_bytes")
		second, _ := os.ReadFile(folder + "/memory.current")
		return harness.Number[int](t, strings.TrimSpace(string(first)+string(second))) < mebibytes<<20
	})
}

func awaitSnapshot(t *testing.T, w harness.Workspace) {
	t.Helper()
	eventually(t, "a snapshot", func() bool { _, err := os.Stat(w.Path(harness.ProfileName)); return err == nil })
}

// crowdOut fills a cgroup until iotrace gives way.
func crowdOut(t *testing.T, w harness.Workspace, folder string, iotrace *harness.Process) {
	t.Helper()
	// Should iotrace be too slow on a busy machine, the kernel kills the larger neighbour, and another starts.
	script := `while :; do sh -c '` + enterCgroup + ` && exec "$1" memory' "$@"; done`
	neighbours := w.Command("sh", "-c", script, "sh", folder, harness.Serial.Compile(t, "safety/glutton.c")).Start()
	iotrace.AwaitOutput("iotrace: stopped")
	harness.Check(t, syscall.Kill(-neighbours.Process.Pid, syscall.SIGKILL))
	neighbours.Wait()
}

func TestTheTracerLeavesTheMemoryToTheJob(t *testing.T) {
	t.Parallel()
	w, folder := harness.NewWorkspace(t), newMemoryCgroup(t, 512)
	glutton := harness.Serial.Compile(t, "safety/glutton.c")
	// The rows of these files take over 40 MiB, in the kernel or in the job.
	tracer := w.Tracer("--", glutton, "files", 30_000)
	input := inputOf(t, tracer)
	startIn(t, folder, tracer).AwaitOutput("round 1")
	awaitSnapshot(t, w)

	crowdOut(t, w, folder, tracer)
	fmt.Fprint(input, "m")
	tracer.AwaitOutput("round 2")
	awaitUsageBelow(t, folder, 35)
	harness.Check(t, tracer.Process.Signal(syscall.SIGUSR1))
	tracer.AwaitOutput("signalled")
	harness.Check(t, input.Close())
	result := tracer.Wait()
	expectGluttonUnharmed(t, result, -1)
	harness.Contains(t, result.Stderr, "the cgroup's memory limit (512 MiB)", "run iotrace report "+harness.ProfileName)
	harness.Equal(t, "complete", w.Report(harness.ProfileName).Complete, false)
}

// The tracer is stopped here, and so as slow to free its memory as it can be. The job fits only without that memory.
func TestTheJobWaitsUntilTheTracersMemoryIsFree(t *testing.T) {
	t.Parallel()
	modes := map[string][]string{"by ptrace": nil}
	if *harness.Engine == harness.InProcess {
		modes["where ptrace is refused"] = []string{"private"}
	}
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			w, folder := harness.NewWorkspace(t), newMemoryCgroup(t, 320)
			tracer := w.Tracer("--", harness.Serial.Compile(t, "safety/glutton.c"), "fill", 15_000, 280, 3000, mode)
			input := inputOf(t, tracer)
			startIn(t, folder, tracer).AwaitOutput("round 1")
			said, _ := tracer.Output()
			job, err := procfs.NewProc(harness.Number[int](t, strings.Fields(said)[3]))
			harness.Check(t, err)
			awaitSnapshot(t, w)

			harness.Check(t, tracer.Process.Signal(syscall.SIGSTOP))
			harness.Check(t, input.Close())
			eventually(t, "the job's pause", func() bool {
				stat, err := job.Stat()
				return err == nil && strings.EqualFold(stat.State, "T")
			})
			harness.Check(t, tracer.Process.Signal(syscall.SIGCONT))
			result := tracer.Wait()
			expectGluttonUnharmed(t, result, -1)
			harness.Contains(t, result.Stderr, "the cgroup's memory limit (320 MiB)")
		})
	}
}

// Here the tracer and its helper descend from a rank, and must not be paused with it.
func TestRanksOutliveATracerThatGivesWay(t *testing.T) {
	t.Parallel()
	w, folder := harness.NewWorkspace(t), newMemoryCgroup(t, 320)
	rank := w.Tracer("--", harness.Serial.Compile(t, "safety/glutton.c"), "fill", 10, 280, 3000)
	rank.Env = append(rank.Env, "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_LOCAL_SIZE=1",
		"PMIX_NAMESPACE="+filepath.Base(folder))
	result := startIn(t, folder, rank).Wait()
	expectGluttonUnharmed(t, result, -1)
}

// The guest has version 2 of cgroups, whichever this machine has. The job fills its limit at full speed.
func addMemorySteps(t *testing.T, g *guest.Guest) {
	t.Helper()
	const script = `echo +memory >/sys/fs/cgroup/cgroup.subtree_control
group=$(mktemp -d -p /sys/fs/cgroup)
echo 400M >$group/memory.max
(echo 0 >$group/cgroup.procs; exec "$@") || echo status $?
cat $group/memory.events`
	for _, engine := range []string{harness.BPF, harness.InProcess} {
		g.Step("memory-"+engine, func(t *testing.T, _ harness.Workspace, output string) {
			harness.Contains(t, output, "the cgroup's memory limit (400 MiB)", "status 7\n", "oom_kill 0\n")
		}, "sh", "-ec", script, "sh", harness.Iotrace(t), "--engine", engine, "-o", harness.ProfileName, "--",
			harness.Serial.Compile(t, "safety/glutton.c"), "fill", 100, 380, 0)
	}
}

func TestTheAddressSpaceLimitGivesNoDump(t *testing.T) {
	t.Parallel()
	const files, plenty = 1000, 4_000_000
	// These are too little for Go's runtime, too little to trace, just too little for all that Go likes to reserve,
	// and enough.
	for _, kibibytes := range []int{500_000, 890_000, 1_250_000, plenty} {
		t.Run(fmt.Sprint(kibibytes), func(t *testing.T) {
			w := harness.NewWorkspace(t)
			tracer := w.Tracer("--", harness.Serial.Compile(t, "safety/glutton.c"), "files", files)
			result := under(tracer, limitAddressSpace, kibibytes).Start().Wait()
			if strings.Contains(result.Stderr, "goroutine") || strings.Contains(result.Stderr, "fatal error") {
				t.Fatal(result.Stderr)
			}
			if result.Status == 125 && kibibytes < plenty {
				harness.Contains(t, result.Stderr, "ulimit -v is too low")
				harness.Equal(t, "the job's output", result.Stdout, "")
				return
			}
			expectGluttonUnharmed(t, result, kibibytes<<10)
			if kibibytes == plenty || !strings.Contains(result.Stderr, "ulimit -v") {
				harness.Equal(t, "unlinks", w.Report(harness.ProfileName).Calls.Function("unlink").Sum().Calls, 2*files)
			}
		})
	}
}

func TestAReportLeavesTheMemoryToOthers(t *testing.T) {
	t.Parallel()
	w, folder := harness.NewWorkspace(t), newMemoryCgroup(t, 512)
	// The report waits for a reader of this pipe.
	harness.Check(t, syscall.Mkfifo(w.Path("pipe"), 0o600))
	stored := testenv.Path("testdata", "profiles", "checkpoint-v1.iotrace")
	report := startIn(t, folder, w.Command(harness.Iotrace(t), "report", stored, "-o", "pipe"))
	crowdOut(t, w, folder, report)
	result := report.Wait()
	harness.Equal(t, "status", result.Status, 125)
	harness.Contains(t, result.Stderr, "the cgroup's memory limit (512 MiB)")
}
