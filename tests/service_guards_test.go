package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

const openRequest = `{"Op":"open","Options":{}}`

func TestServiceSetsNoBreakpointInAnotherUsersProcess(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	for name, flags := range map[string][]string{"by default": nil, "with shared probes": {"--share-probes"}} {
		t.Run(name, func(t *testing.T) {
			n := newServedNode(t, flags)
			program := n.stepper()
			bystander := n.startSteps(n.bob.command(program, "private"))
			job := n.startSteps(n.alice.tracer("--isolate=false", "--region", "confidential_step", "--all-files", "--",
				program, "data"))
			harness.Equal(t, "the traced code", job.step(3), "program probed, library probed")
			harness.Equal(t, "the other user's code", bystander.step(5), "program clean, library clean")
			job.finish()
			report := n.alice.Report(harness.ProfileName)
			report.Calls.Path("confidential_step/write").Expect(t, 3, 300)
			report.Calls.File(n.bob.Path("private")).Expect(t, 0, 0)

			job = n.startSteps(n.alice.tracer("--isolate=false", "--", program, "data"))
			want := map[bool]string{true: "program clean, library clean",
				false: "program clean, library probed"}[flags == nil]
			harness.Equal(t, "the other user's code, with no region", bystander.step(1), want)
			job.finish()
		})
	}
}

func TestServiceAdoptsOnlyTheCallersOwnProcesses(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	program := n.stepper()
	own, foreign := n.startSteps(n.alice.command(program, "data")), n.startSteps(n.bob.command(program, "private"))
	setuid := n.startSteps(n.alice.command(n.setuidToBob(program), n.bob.Path("private")))
	for _, op := range []string{"attach", "follow"} {
		about := func(target any) string {
			return n.alice.send(openRequest, fmt.Sprintf(`{"Op":%q}@%v`, op, target), `{"Op":"finish"}`)
		}
		for _, pid := range []int{foreign.Cmd.Process.Pid, setuid.Cmd.Process.Pid, n.service.Process.Pid} {
			replies := about(pid)
			harness.Contains(t, replies, "another user's or privileged")
			expectAbsent(t, replies, "stepper", "private")
		}
		expectAbsent(t, about(own.Cmd.Process.Pid), "another user's", "not a pidfd")
		harness.Contains(t, about(fmt.Sprint("/proc/", foreign.Cmd.Process.Pid)), "not a pidfd")
	}
}

func (n *servedNode) setuidToBob(program string) string {
	path := n.Write("setuid", n.Read(program))
	harness.Check(n.t, os.Chown(path, int(n.bob.uid), int(n.alice.uid)))
	harness.Check(n.t, os.Chmod(path, os.ModeSetuid|0o750))
	return path
}

func TestServiceStopsRecordingAtASetuidProgram(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	script := fmt.Sprintf(`echo 1 >before; %s -p -c 'echo 12 >$0; dd if=$0 of=$0.copy' %s; echo 123 >after`,
		n.setuidToBob("/bin/sh"), n.bob.Path("private"))
	n.alice.tracer("--", "sh", "-c", script).Start().Succeed()
	harness.Equal(t, "what the setuid program's child wrote", string(n.bob.Read("private.copy")), "12\n")
	report := n.alice.Report(harness.ProfileName)
	report.Calls.Function("write").Expect(t, 2, 6)
	for _, file := range n.alice.Part().Files {
		expectAbsent(t, file.Name, "private")
	}
	if report.Complete || !report.Warns("setuid") {
		t.Errorf("the report does not say what it left out: %q", report.Warnings)
	}
}

// A near miss of a region's name makes iotrace suggest the names in the file.
func TestServiceReadsOnlyWhatTheUserCan(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	program := n.stepper()
	harness.Check(t, os.Chown(program, 0, int(n.bob.uid)))
	harness.Check(t, os.Chmod(program, 0o751))
	suggestions := func(u servedUser) string {
		return u.tracer("--region", "confidential_stap", "--", program, "data").Start().Wait().Stderr
	}
	expectAbsent(t, suggestions(n.alice), "confidential_step")
	report := n.alice.Report(harness.ProfileName)
	report.Calls.Expect(t, 0, 0)
	harness.Equal(t, "complete", report.Complete, false)

	n.alice.groups = []uint32{n.bob.uid}
	harness.Contains(t, suggestions(n.alice), "confidential_step")
}

func TestServiceWritesNothingAndTakesNoOffsets(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	expectRefusal(t, n.alice.Workspace,
		n.alice.command(n.iotrace, "-o", n.bob.Path("stolen"), "--", "touch", "started").Start().Wait(), "stolen")
	program := n.stepper()
	address := strings.Fields(n.Run("sh", "-c", `nm "$0" | grep confidential_step`, program).Stdout)[0]
	for _, region := range []string{"0x" + address, "main+4"} {
		expectRefusal(t, n.alice.Workspace, n.alice.tracer("--region", region, "--", program, "started").Start().Wait(),
			region)
	}
	for _, field := range []string{`"Offset":4096`, `"Output":"stolen"`, `"UID":0`} {
		harness.Contains(t, n.alice.send(`{"Op":"open","Options":{},`+field+`}`), "unknown field")
	}
}

func TestServiceWorkersAreTheUserButOutOfReach(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	job := n.startSteps(n.alice.tracer("--", n.stepper(), "data"))
	for _, role := range []string{"iotrace-worker", "hold-guardian"} {
		pids := n.alice.processes(role)
		harness.Equal(t, "processes of "+role, len(pids), 1)
		folder := fmt.Sprint("/proc/", pids[0])
		ids := strings.Repeat(fmt.Sprint("\t", n.alice.uid), 4)
		harness.Contains(t, string(n.Read(folder+"/status")), "Uid:"+ids, "Gid:"+ids, "CapPrm:\t000000c000000000",
			"NoNewPrivs:\t1")
		for _, command := range [][]string{{"head", "-c0", folder + "/mem"}, {"readlink", "-v", folder + "/fd/2"}} {
			harness.Contains(t, n.alice.command(command).Start().Wait().Stderr, "Permission denied")
		}
	}
	job.finish()

	confinedRoot := n.Command("setpriv", "--bounding-set", "-all", "env", "IOTRACE_SOCKET="+n.socket, n.iotrace,
		"--engine", "bpf", "--", "touch", "started")
	expectRefusal(t, n.Workspace, confinedRoot.Start().Wait(), "does not trace for root")
}

func TestServiceLimitsEachUser(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t, "--max-per-user", 1, "--max-traces", 2, "--max-rows", 5000)
	program := n.stepper()
	try := func(u servedUser, flags ...any) harness.Result {
		return u.tracer(harness.Args(flags...), "--", "touch", "started").Start().Wait()
	}
	expectRefusal(t, n.alice.Workspace, try(n.alice, "--max-rows", 5001), "up to 5000 rows")
	first := n.startSteps(n.alice.tracer("--", program, "data"))
	expectRefusal(t, n.alice.Workspace, try(n.alice), "--max-per-user")
	second := n.startSteps(n.bob.tracer("--", program, "data"))
	third := n.newUser(n.bob.uid + 2_000_000)
	expectRefusal(t, third.Workspace, try(third), "--max-traces")
	first.finish()
	second.finish()
	eventually(n.t, "the first user is served again", func() bool { return try(n.alice).Status == 0 })
}

func expectAbsent(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
