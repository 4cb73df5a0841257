package tests

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"iotrace/aggregate/profile"
	"iotrace/tests/internal/harness"
)

func TestServiceCanEndWhileAJobRuns(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			n := newServedNode(t)
			program := n.stepper()
			job := n.startSteps(n.alice.tracer("--snapshot-every", 0, "--region", "confidential_step", "--", program,
				"data"))
			job.step(3)
			worker, err := os.FindProcess(n.alice.processes("iotrace-worker")[0])
			harness.Check(t, err)
			harness.Check(t, n.service.Process.Signal(signal))
			// Under systemd the worker gets a SIGTERM of its own, at any moment after that.
			eventually(n.t, "the worker has ended", func() bool {
				return signal == syscall.SIGTERM && worker.Signal(signal) != nil ||
					len(n.alice.processes("iotrace-worker")) == 0
			})
			expectAbsent(t, n.service.Wait().Stderr, "failed")
			n.start()
			harness.Equal(t, "the job's code", job.step(2), "program clean, library clean")
			harness.Contains(t, job.finish().Stderr, "service stopped")
			expectCutShort(t, n, 3)
			harness.Equal(t, "bytes written", len(n.alice.Read("data")), 500)

			n.bob.tracer("--", program, "data").Start().Succeed()
			n.bob.Report(harness.ProfileName).ExpectComplete(t)
		})
	}
}

func expectCutShort(t *testing.T, n *servedNode, writes int64) {
	t.Helper()
	report := n.alice.Report(harness.ProfileName)
	report.Calls.File(n.alice.Path("data")).Function("write").Expect(t, writes, 100*writes)
	if report.Complete || !report.Warns("are missing") || report.ExitStatus == nil {
		t.Errorf("the report does not say what it missed, or how the job ended: %q", report.Warnings)
	}
}

// The worker and its guardian are frozen first, so that the job's next program is sure to be held when all of the
// service dies. The pause gives the client time to continue the wrong process; the test passes after any pause.
func TestServiceKilledWholeLeavesNobodyStopped(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	script := `sh -c 'kill -STOP $$' & "$0" data; "$1/echo" resumed; sleep 1.2; ` +
		`grep State /proc/$!/status; kill -KILL $!`
	job := n.startSteps(n.alice.tracer("--snapshot-every", "50ms", "--", "sh", "-c", script, n.stepper(),
		filepath.Dir(n.install("/bin/echo"))))
	job.step(3)
	eventually(n.t, "a snapshot has the calls", func() bool {
		_, err := profile.Open(n.alice.Path(harness.ProfileName))
		return err == nil &&
			n.alice.Report(harness.ProfileName).Calls.File(n.alice.Path("data")).Function("write").Sum().Calls == 3
	})
	worker, guardian := n.alice.processes("iotrace-worker")[0], n.alice.processes("hold-guardian")[0]
	harness.Check(t, syscall.Kill(guardian, syscall.SIGSTOP))
	harness.Check(t, syscall.Kill(worker, syscall.SIGSTOP))
	harness.Check(t, job.input.Close())
	stoppedItself := func(process procfs.Proc) bool {
		args, _ := process.CmdLine()
		return slices.Contains(args, "kill -STOP $$")
	}
	eventually(n.t, "the job is held", func() bool {
		for _, pid := range append(n.alice.processes("sh"), n.alice.processes(n.Path("echo"))...) {
			process, _ := procfs.NewProc(pid)
			if stat, _ := process.Stat(); stat.State == "T" && !stoppedItself(process) {
				return true
			}
		}
		return false
	})
	for _, pid := range []int{guardian, n.service.Process.Pid, worker} {
		harness.Check(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	harness.Contains(t, job.Succeed().Stdout, "resumed", "T (stopped)")
	expectCutShort(t, n, 3)
}

func TestServiceOutlivesAKilledClient(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t, "--max-per-user", 1)
	program := n.stepper()
	job := n.startSteps(n.alice.command("sh", "-c", `"$@"; exec sleep 600`, "sh", n.iotrace, "--", program, "data"))
	harness.Check(t, syscall.Kill(n.alice.processes(n.iotrace)[0], syscall.SIGKILL))
	eventually(n.t, "the worker has ended", func() bool { return len(n.alice.processes("iotrace-worker")) == 0 })
	// A process leaves the list before the kernel has closed its descriptors, and so its probes.
	eventually(n.t, "the job's code is clean", func() bool { return job.step(1) == "program clean, library clean" })
	harness.Check(t, job.input.Close())
	eventually(n.t, "the user is served again",
		func() bool { return n.alice.tracer("--", "true").Start().Wait().Status == 0 })
}
