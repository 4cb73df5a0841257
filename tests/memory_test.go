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
	"iotrace/tests/internal/harness"
)

// newMemoryCgroup makes a cgroup with a limit, which anyone may enter. Version 2 allows one only below the root.
func newMemoryCgroup(t *testing.T, mebibytes int) (folder string) {
	t.Helper()
	testenv.RequireRoot(t)
	self, _ := procfs.Self()
	groups, err := self.Cgroups()
	harness.Check(t, err)
	parent, limit := "/sys/fs/cgroup", "memory.max"
	for _, group := range groups {
		if slices.Contains(group.Controllers, "memory") {
			parent, limit = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
			if _, err := os.Stat(parent + group.Path); err == nil {
				parent += group.Path
			}
		}
	}
	folder = filepath.Join(parent, fmt.Sprint("iotrace-test-", rand.Uint32()))
	if err = os.Mkdir(folder, 0o755); err == nil {
		t.Cleanup(func() { eventually(t, "the cgroup's end", func() bool { return os.Remove(folder) == nil }) })
		err = os.WriteFile(filepath.Join(folder, limit), fmt.Append(nil, mebibytes<<20), 0)
	}
	// Version 2 lets no ordinary user enter, and a container may have neither.
	if err != nil || limit == "memory.max" && *harness.Engine == harness.InProcess {
		t.Skip("this machine gives no memory cgroup:", err)
	}
	harness.Check(t, os.Chmod(folder+"/cgroup.procs", 0o666))
	return folder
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
	tracer := under(w.Tracer("--", glutton, "files", 30_000), enterCgroup, folder)
	input := inputOf(t, tracer)
	tracer.Start().AwaitOutput("round 1")
	eventually(t, "a snapshot", func() bool { _, err := os.Stat(w.Path(harness.ProfileName)); return err == nil })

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
	report := under(w.Command(harness.Iotrace(t), "report", stored, "-o", "pipe"), enterCgroup, folder).Start()
	crowdOut(t, w, folder, report)
	result := report.Wait()
	harness.Equal(t, "status", result.Status, 125)
	harness.Contains(t, result.Stderr, "the cgroup's memory limit (512 MiB)")
}
