package tests

import (
	"fmt"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestServiceTracesAnMPIJobOfAnOrdinaryUser(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	harness.Each(t, []harness.Stack{harness.OpenMPI, harness.MPICH}, func(t *testing.T, stack harness.Stack) {
		program, file := stack.Compile(t, checkpointSource), stack.Name+".h5"
		n.alice.tracer("--events", "--", stack.Launch(t, 2, n.install(program), file)).Start().Succeed()
		report := n.alice.Report(harness.ProfileName)
		report.ExpectComplete(t)
		harness.Equal(t, "calls", report.Calls.Witnessed(), harness.Witness(t, stack.Launch(t, 2), program, "c.h5"))
		report.Calls.File(n.alice.Path(file)).Path("H5Dwrite").Expect(t, 12, 12*8192)
		harness.Equal(t, "the profile's owner", n.alice.Run("stat", "-c", "%u", harness.ProfileName).Stdout,
			fmt.Sprintln(n.alice.uid))

		events, part := int64(0), n.alice.Part()
		for _, err := range part.Events {
			harness.Check(t, err)
			events++
		}
		harness.Equal(t, "events", events, report.Calls.Sum().Calls)
		harness.Equal(t, "the part's user", part.UID, int(n.alice.uid))
	})
}

func TestServiceAttachesToARunningProgram(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	job, foreign := n.startSteps(n.alice.command(n.stepper(), "data")),
		n.startSteps(n.bob.command(n.Path("stepper"), "private"))
	attach := n.alice.command(n.iotrace, "attach", "-o", harness.ProfileName, "--pid", job.Cmd.Process.Pid).Start()
	attach.AwaitOutput("attached")
	job.step(3)
	job.finish()
	attach.Succeed()
	n.alice.Report(harness.ProfileName).Calls.File(n.alice.Path("data")).Function("write").Expect(t, 3, 300)

	refused := n.alice.command(n.iotrace, "attach", "--pid", foreign.Cmd.Process.Pid).Start().Wait()
	harness.Equal(t, "status", refused.Status, 125)
	harness.Contains(t, refused.Stderr, "another user's")
}

func TestServiceLeavesTheJobItsIdentityAndEnvironment(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	job := harness.Args("sh", "-c", `id; env; ls /proc/self/fd; grep -E '^(Cap|NoNewPrivs)' /proc/self/status; exit 3`)
	bare, traced := n.alice.command(job).Start().Wait(), n.alice.tracer("--quiet", "--", job).Start().Wait()
	harness.Equal(t, "the job's view", traced, bare)
	harness.Equal(t, "status", traced.Status, 3)
}

// Kernels before 6.10 have only these methods for single processes.
func TestServiceWithPerfUprobes(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for _, method := range []string{"perf", "perf-nocookie"} {
		t.Run(method, func(t *testing.T) {
			n := newServedNode(t, "--attach-method", method)
			job := n.startSteps(n.alice.tracer("--layers", "posix", "--region", "confidential_step", "--", n.stepper(),
				"data"))
			job.step(3)
			job.finish()
			n.alice.Report(harness.ProfileName).Calls.Path("confidential_step/write").Expect(t, 3, 300)
			harness.Equal(t, "method", n.alice.Part().Method, method)
		})
	}
}

func TestServiceRefusesBadSettings(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	for _, test := range []struct {
		command *harness.Process
		named   string
	}{
		{n.Command(n.iotrace, "serve", "--socket", n.socket), "another service"},
		{n.Command(n.iotrace, "serve", "--socket", n.Path(strings.Repeat("x", 120))), "shorter"},
		{n.Command(n.iotrace, "serve", "--socket", n.socket+"2", "--metrics", "http://x"), "--metrics"},
		{n.Command(n.iotrace, "serve", "--socket", n.socket+"2", "--job-profiles", n.alice.Dir), "root's alone"},
		{n.Command(n.iotrace, "serve", "--socket", n.socket+"2", "--max-per-user", 0), "at least 1"},
		{n.alice.command(n.iotrace, "serve"), "must run as root"},
		{n.alice.command("env", "IOTRACE_SOCKET="+n.socket+"2", n.iotrace, "--", "true"),
			"no iotrace service listens on " + n.socket + "2"},
	} {
		result := test.command.Start().Wait()
		harness.Equal(t, "status", result.Status, 125)
		harness.Contains(t, result.Stderr, test.named)
	}
	n.alice.tracer("--", "true").Start().Succeed()
}

func TestServiceUnitIsValidAndHardened(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireTools(t, "systemd-analyze")
	w := harness.NewWorkspace(t)
	text := strings.ReplaceAll(string(w.Read(testenv.Path("packaging/iotrace.service"))), "/usr/bin/iotrace",
		harness.Iotrace(t))
	unit := w.Write("iotrace.service", []byte(text))
	w.Run("chmod", "644", unit)
	if verdict := w.Run("systemd-analyze", "verify", "--man=no", unit); strings.Contains(verdict.Stderr,
		"iotrace.service") {
		t.Error(verdict.Stderr)
	}
	w.Run("systemd-analyze", "security", "--offline=true", "--threshold=35", unit)
}

func TestAutoTakesTheServiceWhileItAnswers(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t, "--max-rows", 5000)
	for rows, engine := range map[int]string{5000: "bpf", 5001: "inprocess"} {
		n.alice.tracer("--engine", "auto", "--max-rows", rows, "--", "touch", "out").Start().Succeed()
		harness.Equal(t, "engine", n.alice.Report(harness.ProfileName).Ranks[0].Engine, engine)
	}
}
