package harness

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
)

// The engines.
const (
	BPF       = "bpf"
	InProcess = "inprocess"
)

// Engine is the one that traces in this run of the tests.
var Engine = flag.String("engine", map[bool]string{true: BPF, false: InProcess}[os.Geteuid() == 0],
	"trace with bpf or inprocess")

// OnlyOn leaves a test to the run of one engine. A test that does not call it runs on both.
func OnlyOn(t testing.TB, engine string) {
	t.Helper()
	if *Engine != engine {
		t.Skipf("this test belongs to the run with -engine %s", engine)
	}
}

// OrdinaryUser is the id, nobody's, under which root runs the in-process engine.
const OrdinaryUser = 65534

// prepareEngine makes the engine every iotrace's default, and opens what the tests build to the ordinary user.
func prepareEngine() error {
	if err := os.Setenv("IOTRACE_ENGINE", *Engine); err != nil {
		return err
	}
	return os.Chmod(buildDir, 0o755)
}

// AsOrdinaryUser makes a command that root would run one of a user who owns the workspace and has no privilege.
func (w Workspace) AsOrdinaryUser(p *Process) *Process {
	w.t.Helper()
	if os.Geteuid() != 0 {
		return p
	}
	Check(w.t, os.Chmod(filepath.Dir(w.Dir), 0o755))
	Check(w.t, filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, _ error) error {
		// Changing a program's owner would clear its setuid bit.
		if info, err := entry.Info(); err == nil && info.Mode()&fs.ModeSetuid == 0 {
			_ = os.Lchown(path, OrdinaryUser, OrdinaryUser) // A test may have mounted something that refuses.
		}
		return nil
	}))
	// The checkout may lie in a folder that only root can enter.
	for i, word := range p.Args {
		if strings.Contains(word, testenv.Path("testdata")) {
			p.Args[i] = strings.ReplaceAll(word, testenv.Path("testdata"), openTestdata(w.t))
		}
	}
	p.SysProcAttr.Credential = &syscall.Credential{Uid: OrdinaryUser, Gid: OrdinaryUser}
	p.Env = append(p.Env, "HOME="+w.Dir)
	return p
}

func openTestdata(t testing.TB) string {
	return buildOnce(t, "testdata", func() (string, error) {
		copied := filepath.Join(buildDir, "testdata")
		return copied, os.CopyFS(copied, os.DirFS(testenv.Path("testdata")))
	})
}
