// Package guest runs a test's commands under another kernel, in QEMU.
package guest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// timeout allows for emulation on a busy machine.
const timeout = 12 * time.Minute

// A Check is given the folder in which a step has succeeded, and what it printed.
type Check func(t *testing.T, w harness.Workspace, output string)

// A Guest is one boot, which runs its steps in order.
type Guest struct {
	t      *testing.T
	w      harness.Workspace
	kernel string
	script strings.Builder
	checks []func()
}

// New fetches Debian's kernel of a series, unless build/kernels has it.
func New(t *testing.T, series string) *Guest {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the guest runs this machine's programs, and is x86-64")
	}
	testenv.RequireRoot(t)
	testenv.RequireTools(t, "qemu-system-x86_64", "/usr/lib/qemu/virtiofsd", "busybox", "apt-get")
	g := &Guest{t: t, w: harness.NewWorkspace(t), kernel: testenv.Path("build", "kernels", series)}
	for _, folder := range []string{g.w.Dir, filepath.Dir(g.w.Dir)} {
		harness.Check(t, os.Chmod(folder, 0o755)) // A step may change its user.
	}
	fetched := g.w.Try(testenv.Path("scripts", "vm", "fetch-kernel.sh"), series, g.kernel)
	testenv.Require(t, fetched.Status == 0, "Linux %s could not be fetched: %s", series, fetched.Stderr)
	return g
}

// Step adds a command, given as for harness.Args, that runs in an empty folder. Its check is a subtest.
func (g *Guest) Step(name string, check Check, command ...any) {
	harness.Check(g.t, os.Mkdir(g.w.Path(name), 0o755))
	words := harness.Args(command...)
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	fmt.Fprintf(&g.script, "(cd %s; TIMEFORMAT='%[1]s: %%R s'; time %s >output 2>&1; echo $? >status)\n", name,
		strings.Join(words, " "))
	g.checks = append(g.checks, func() {
		g.t.Run(name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			w.Dir = g.w.Path(name)
			output := string(w.Read("output"))
			if status := string(w.Read("status")); status != "0\n" {
				t.Fatalf("ended with status %s%s", status, output)
			}
			check(t, w, output)
		})
	})
}

// Run boots the guest, and then checks each step.
func (g *Guest) Run() {
	g.t.Helper()
	deadline, cancel := context.WithTimeout(g.t.Context(), timeout)
	defer cancel()
	boot := exec.CommandContext(deadline, testenv.Path("scripts", "vm", "run.sh"), g.kernel, "bash",
		g.w.Write("steps", []byte(g.script.String())))
	boot.Dir = g.w.Dir
	boot.Cancel = func() error { return boot.Process.Signal(syscall.SIGTERM) }
	console, err := boot.CombinedOutput()
	g.t.Logf("the console:\n%s", console)
	harness.Check(g.t, err)
	g.t.Log("CPU time:", boot.ProcessState.UserTime()+boot.ProcessState.SystemTime())
	for _, check := range g.checks {
		check()
	}
}
