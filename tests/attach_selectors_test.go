package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/prometheus/procfs"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// startWriter starts a shell that appends 5 bytes to its file for each line. The prefix runs it.
func startWriter(t *testing.T, w harness.Workspace, file string, prefix ...any) *gatedJob {
	t.Helper()
	output, err := os.Create(w.Path(file))
	harness.Check(t, err)
	defer output.Close()
	writer := w.Command(harness.Args(prefix...), "sh", "-c",
		`n=0; echo done 0; while read line; do printf 12345 >&3; echo done $((n += 1)); done`)
	writer.ExtraFiles, writer.Dir = []*os.File{output}, "/"
	return startGated(t, writer)
}

// newLiveCgroup makes a cgroup of the unified hierarchy. It returns the folder, and the prefix that runs a command in
// it.
func newLiveCgroup(t *testing.T, below ...string) (folder string, enter []string) {
	t.Helper()
	testenv.RequireRoot(t)
	mounts, err := procfs.GetMounts()
	harness.Check(t, err)
	at := slices.IndexFunc(mounts, func(mount *procfs.MountInfo) bool { return mount.FSType == "cgroup2" })
	testenv.Require(t, at >= 0, "this test needs a cgroup2 mount")
	folder = mounts[at].MountPoint
	for _, name := range append([]string{fmt.Sprint("iotrace-test-", rand.Uint32())}, below...) {
		folder = filepath.Join(folder, name)
		made := folder
		harness.Check(t, os.Mkdir(made, 0o755))
		t.Cleanup(func() { _ = os.Remove(made) })
	}
	return folder, harness.Args("sh", "-c", `echo $$ > "$0"/cgroup.procs && exec "$@"`, folder)
}

func TestAttachSelectors(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	number := 1<<30 + rand.N(1<<20)
	for name, choose := range map[string]func(*testing.T) (selector, prefix []string){
		"cgroup": func(t *testing.T) (_, _ []string) {
			folder, enter := newLiveCgroup(t, "below")
			return harness.Args("--cgroup", filepath.Dir(folder)), enter
		},
		"job by cgroup": func(t *testing.T) (_, _ []string) {
			_, enter := newLiveCgroup(t, "slurmstepd.scope", fmt.Sprint("job_", number), "step_0", "user")
			return harness.Args("--job", fmt.Sprint(number, ".0")), enter
		},
		"job by environment": func(*testing.T) (_, _ []string) {
			return harness.Args("--job", number), harness.Args("env", fmt.Sprint("SLURM_JOB_ID=", number))
		},
		"user": func(*testing.T) (_, _ []string) {
			return harness.Args("--user", number),
				harness.Args("setpriv", "--reuid", number, "--regid", number, "--clear-groups")
		},
	} {
		t.Run(name, func(t *testing.T) {
			selector, prefix := choose(t)
			w := harness.NewWorkspace(t)
			early, outsider := startWriter(t, w, "early", prefix),
				startWriter(t, w, "outside", "env", fmt.Sprint("SLURM_JOB_ID=", number, "0"))
			tracer := startAttach(t, w, selector, "--snapshot-every", "50ms")
			late := startWriter(t, w, "late", prefix)
			awaitLive(t, "a call of the process that joined", func() (string, bool) {
				late.order("", "done")
				result := w.Try(harness.Iotrace(t), "report", "--format", "json", harness.ProfileName)
				return result.Stderr, result.Status == 0 &&
					len(w.Report(harness.ProfileName).Calls.File(w.Path("late"))) > 0
			})
			for _, writer := range []*gatedJob{outsider, early, late} {
				writer.order("", "done")
				writer.order("", "done")
				writer.end()
			}
			tracer.Succeed()
			report := w.Report(harness.ProfileName)
			report.Calls.File(w.Path("early")).Path("write").Expect(t, 2, 10)
			report.Calls.File(w.Path("outside")).Expect(t, 0, 0)
			if seen := report.Calls.File(w.Path("late")).Path("write").Sum().Calls; seen < 3 || report.Complete ||
				!report.Warns("joined later") {
				t.Errorf("%d calls of the late process, with the warnings %q", seen, report.Warnings)
			}
		})
	}
}

func TestAnEmptyCgroupIsWatched(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	folder, _ := newLiveCgroup(t)
	w := harness.NewWorkspace(t)
	watch := harness.Args("--cgroup", folder, "--duration", "200ms")
	harness.Contains(t, w.Run(harness.Iotrace(t), "attach", watch, "-o", harness.ProfileName).Stderr, "processes: 0")
	w.Report(harness.ProfileName).Calls.Expect(t, 0, 0)
	harness.Contains(t, w.Run(harness.Iotrace(t), "top", watch, "--interval", "100ms").Stdout, "CALLS/s")
}

func TestAttachAndTopRefuseBadInput(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireRoot(t)
	w := harness.NewWorkspace(t)
	for cause, args := range map[string][]string{
		"nothing to attach to":   {"attach"},
		"no program runs":        {"attach", "--pid", "2147483647"},
		"no cgroup":              {"attach", "--cgroup", w.Dir},
		"is not a Slurm job":     {"attach", "--job", "my-job"},
		"no process on this":     {"attach", "--job", "4294967290"},
		"unknown user":           {"attach", "--user", "no such user"},
		"give a time above zero": {"attach", "--pid", "2147483647", "--duration", "-1s"},
		"unexpected argument":    {"attach", "1234"},
		"--cgroup is empty":      {"attach", "--cgroup", ""},
		"unknown table":          {"top", "--pid", "2147483647", "--by", "node"},
		"unknown column":         {"top", "--pid", "2147483647", "--sort", "size"},
	} {
		result := w.Try(harness.Iotrace(t), args)
		harness.Contains(t, result.Stderr, cause)
		harness.Equal(t, "status", result.Status, 125)
	}
	left, err := os.ReadDir(w.Dir)
	harness.Check(t, err)
	harness.Equal(t, "files left behind", len(left), 0)
}
