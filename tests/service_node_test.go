package tests

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// A servedNode is a service of the test's own, and two users who have no account and so own nothing else.
type servedNode struct {
	harness.Workspace
	t               *testing.T
	iotrace, socket string
	service         *harness.Process
	alice, bob      servedUser
}

type servedUser struct {
	harness.Workspace
	node   *servedNode
	uid    uint32
	groups []uint32
}

func newServedNode(t *testing.T, flags ...any) *servedNode {
	t.Helper()
	testenv.RequireRoot(t)
	testenv.RequireTools(t, "setpriv")
	// A socket's path must be short.
	run, err := os.MkdirTemp("", "serve") //nolint:usetesting // See above.
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(run) })
	n := &servedNode{Workspace: harness.NewWorkspace(t), t: t, socket: filepath.Join(run, "socket")}
	for _, folder := range []string{run, n.Dir, filepath.Dir(n.Dir)} {
		harness.Check(t, os.Chmod(folder, 0o755))
	}
	n.iotrace = n.install(harness.Iotrace(t))
	first := 1_900_000_000 + 2*rand.Uint32N(1_000_000)
	n.alice, n.bob = n.newUser(first), n.newUser(first+1)
	n.start(flags...)
	return n
}

func (n *servedNode) newUser(uid uint32) servedUser {
	u := servedUser{Workspace: harness.NewWorkspace(n.t), node: n, uid: uid}
	harness.Check(n.t, os.Chown(u.Dir, int(uid), int(uid)))
	return u
}

// install copies a program to where every user can run it.
func (n *servedNode) install(path string) string { return n.Write(filepath.Base(path), n.Read(path)) }

func (n *servedNode) stepper() string {
	return n.install(harness.Serial.Compile(n.t, "programs/stepper.c"))
}

// start runs the service with no more capabilities than its unit allows.
func (n *servedNode) start(flags ...any) {
	n.t.Helper()
	allowed := regexp.MustCompile(`(?m)^CapabilityBoundingSet=(.*)`).
		FindSubmatch(n.Read(testenv.Path("packaging/iotrace.service")))[1]
	set := "-all" + strings.NewReplacer(" ", "", "cap_", ",+").Replace(strings.ToLower(string(allowed)))
	n.service = n.Command("setpriv", "--no-new-privs", "--bounding-set", set, n.iotrace, "serve", "--socket", n.socket,
		harness.Args(flags...)).Start()
	n.service.AwaitOutput("listening on")
}

// processes finds the user's processes by their first argument.
func (u servedUser) processes(role string) (pids []int) {
	all, err := procfs.AllProcs()
	harness.Check(u.node.t, err)
	for _, process := range all {
		args, _ := process.CmdLine()
		if status, err := process.NewStatus(); err == nil && status.UIDs[0] == uint64(u.uid) && len(args) > 0 &&
			args[0] == role {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func (u servedUser) command(command ...any) *harness.Process {
	p := u.Command(command...)
	p.SysProcAttr.Credential = &syscall.Credential{Uid: u.uid, Gid: u.uid, Groups: u.groups}
	p.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + u.Dir, "TMPDIR=" + u.Dir, "IOTRACE_SOCKET=" + u.node.socket,
		"IOTRACE_ENGINE=bpf"}
	return p
}

func (u servedUser) tracer(args ...any) *harness.Process {
	return u.command(u.node.iotrace, "-o", harness.ProfileName, harness.Args(args...))
}

// send speaks the protocol by hand.
func (u servedUser) send(requests ...string) string {
	u.node.t.Helper()
	testenv.RequireTools(u.node.t, "/usr/bin/python3")
	client := u.node.install(testenv.Path("testdata/programs/service_client.py"))
	return u.command("/usr/bin/python3", client, u.node.socket, slices.Clone(requests)).Start().Succeed().Stdout
}

// A stepping command runs testdata/programs/stepper.c, a step at a time.
type stepping struct {
	*harness.Process
	t     *testing.T
	input io.WriteCloser
	steps int
}

func (n *servedNode) startSteps(p *harness.Process) *stepping {
	n.t.Helper()
	input, err := p.StdinPipe()
	harness.Check(n.t, err)
	p.Start().AwaitOutput("step 0:")
	return &stepping{Process: p, t: n.t, input: input}
}

// step returns what the program says of its code after the last one.
func (s *stepping) step(count int) string {
	s.t.Helper()
	_, err := io.WriteString(s.input, strings.Repeat("\n", count))
	harness.Check(s.t, err)
	s.steps += count
	mark := fmt.Sprintf("step %d: ", s.steps)
	s.AwaitOutput(mark)
	stdout, _ := s.Output()
	_, state, _ := strings.Cut(stdout, mark)
	return strings.TrimSpace(state)
}

func (s *stepping) finish() harness.Result {
	s.t.Helper()
	harness.Check(s.t, s.input.Close())
	return s.Succeed()
}
