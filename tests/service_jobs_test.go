package tests

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// slurm runs a sample script as slurmd would.
func (u servedUser) slurm(script, id string) {
	u.node.t.Helper()
	u.node.Run("env", "-i", "IOTRACE_SOCKET="+u.node.socket, "SLURM_JOB_ID="+id, fmt.Sprint("SLURM_JOB_UID=", u.uid),
		fmt.Sprint("SLURM_JOB_GID=", u.uid), testenv.Path("packaging/slurm", script))
}

func (n *servedNode) scrape() string {
	n.t.Helper()
	_, log := n.service.Output()
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`).FindString(log)
	response, err := http.Get(url)
	harness.Check(n.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(n.t, err)
	return string(text)
}

// awaitWrites waits until the metrics have a job's writes to a user's folder.
func (u servedUser) awaitWrites(job string, calls int) {
	u.node.t.Helper()
	mount := strings.TrimSpace(u.Run("stat", "-c", "%m", u.Dir).Stdout)
	labels := fmt.Sprintf(`{job_id=%q,layer="posix",mount=%q,operation="write"}`, job, mount)
	eventually(u.node.t, "the metrics have "+labels, func() bool {
		return strings.Contains(u.node.scrape(), fmt.Sprintf("iotrace_calls_total%s %d\n", labels, calls))
	})
	harness.Contains(u.node.t, u.node.scrape(), fmt.Sprintf("iotrace_bytes_total%s %d\n", labels, 100*calls))
}

func TestServiceProfilesAJobFromPrologToEpilog(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	const id = "987654321"
	profiles := filepath.Join(t.TempDir(), "profiles")
	flags := harness.Args("--job-profiles", profiles, "--metrics", 0)
	n := newServedNode(t, flags)
	program := n.stepper()
	n.alice.slurm("prolog.sh", id)
	task := n.startSteps(n.alice.command("env", "SLURM_JOB_ID="+id, program, "data"))
	impostor := n.startSteps(n.bob.command("env", "SLURM_JOB_ID="+id, program, "private"))
	// The task reads its own code at each step, which shows in the metrics once it is traced.
	awaitTask := func() {
		eventually(n.t, "the task is traced", func() bool {
			_, err := io.WriteString(task.input, "look\n")
			return err != nil || strings.Contains(n.scrape(), `operation="read"`)
		})
	}
	awaitTask()
	task.step(3)
	impostor.step(1)
	n.alice.awaitWrites(id, 3)

	harness.Check(t, n.service.Process.Signal(syscall.SIGTERM))
	n.service.Succeed()
	task.step(10)
	n.start(flags)
	awaitTask()
	task.step(2)
	task.finish()
	n.alice.slurm("epilog.sh", id)
	eventually(n.t, "the job's profile is finished",
		func() bool { return strings.Contains(n.scrape(), "iotrace_tracers 0") })
	harness.Check(t, n.service.Process.Signal(syscall.SIGTERM))
	n.service.Succeed()

	report := n.Report(filepath.Join(profiles, id))
	report.Calls.File(n.alice.Path("data")).Function("write").Expect(t, 5, 500)
	report.Calls.File(n.bob.Path("private")).Expect(t, 0, 0)
	if report.Complete || !report.Warns("service stopped") || !report.Warns("took the job up again") {
		t.Errorf("the report does not tell of the gap: %q", report.Warnings)
	}
	harness.Contains(t, n.bob.command("ls", profiles).Start().Wait().Stderr, "Permission denied")
}

func TestServiceMetricsPassPromtool(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	onPath, _ := exec.LookPath("promtool")
	promtool := cmp.Or(onPath, testenv.Path("build/tools/promtool"))
	testenv.RequireTools(t, promtool)
	n := newServedNode(t, "--metrics", ":0")
	job := n.startSteps(n.alice.tracer("--", n.stepper(), "data"))
	job.step(4)
	n.alice.awaitWrites("trace-1", 4)
	job.step(3)
	job.finish()
	n.alice.awaitWrites("trace-1", 7)

	text := n.scrape()
	expectAbsent(t, text, n.alice.Dir, fmt.Sprint(n.alice.uid), "stepper")
	check := n.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(text)
	harness.Equal(t, "promtool's complaints", check.Start().Succeed().Stderr, "")
}
