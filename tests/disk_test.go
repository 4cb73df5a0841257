package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// traceOnSmallDisk saves to a 2 MiB disk, mounted at "disk" for this run alone. Afterwards a profile there is copied
// out.
func traceOnSmallDisk(t *testing.T, w harness.Workspace, args ...any) harness.Result {
	t.Helper()
	testenv.RequireRoot(t)
	const script = `mkdir disk spare && mount -t tmpfs -o size=2m tmpfs disk && "$@" && ` +
		`{ cp disk/*.iotrace . || true; }`
	return w.Run("env", "--unset=SUDO_UID", "TMPDIR="+w.Path("spare"), "unshare", "--mount", "sh", "-c", script, "sh",
		harness.Iotrace(t), "-o", "disk/"+harness.ProfileName, harness.Args(args...))
}

func expectRescue(t *testing.T, w harness.Workspace, result harness.Result) {
	t.Helper()
	rescued, _ := filepath.Glob(w.Path("spare/*"))
	if len(rescued) != 1 {
		t.Fatalf("the temporary folder holds %q, want one profile:\n%s", rescued, result.Stderr)
	}
	harness.Contains(t, result.Stderr, rescued[0], w.Render("summary", rescued[0]))
	w.Report(rescued[0]).Calls.File(w.Path("out")).Function("write").Expect(t, 1, 5)
}

func TestAFullDiskMovesTheProfile(t *testing.T) {
	w := harness.NewWorkspace(t)
	expectRescue(t, w, traceOnSmallDisk(t, w, "--events", "--snapshot-every", "0", "--", "sh", "-c",
		"cat /dev/zero >disk/all; head -c5 /dev/zero >out"))
}

func TestAVanishedFolderMovesTheProfile(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Run("mkdir", "gone", "spare")
	tracer := w.Tracer("-o", "gone/run.iotrace", "--snapshot-every", "10ms", "--",
		"sh", "-c", "until rm -r gone; do :; done; until [ -e spare/*.iotrace ]; do sleep 0.01; done; "+
			"head -c5 /dev/zero >out")
	tracer.Env = append(tracer.Env, "TMPDIR="+w.Path("spare"))
	expectRescue(t, w, tracer.Start().Succeed())
}

func TestWithNowhereToSaveTheSummaryIsStillPrinted(t *testing.T) {
	w := harness.NewWorkspace(t)
	harness.Check(t, os.Mkdir(w.Path("gone"), 0o755))
	tracer := w.Tracer("-o", "gone/run.iotrace", "--quiet", "--", "sh", "-c",
		"until rm -r gone; do :; done; head -c5 /dev/zero >out; exit 3")
	tracer.Env = append(tracer.Env, "TMPDIR="+w.Path("gone"), "HOME="+w.Path("gone"))
	result := tracer.Start().Wait()
	harness.Equal(t, "status", result.Status, 3)
	harness.Contains(t, result.Stderr, "could not be saved", "/out")
}

// The pause gives the tracer time to fill the disk, which it must not do. The test passes after a pause of any length.
func TestEventsLeaveRoomForTheJob(t *testing.T) {
	const writes = 400000
	w := harness.NewWorkspace(t)
	result := traceOnSmallDisk(t, w, "--events", "--snapshot-every", "100ms", "--",
		"sh", "-ec", `"$@"; sleep 0.5; head -c 100000 /dev/zero >disk/result`, "sh", harness.Serial.Compile(t,
			"safety/steady.c"), "disk/out", writes)
	harness.Contains(t, result.Stderr, "events could not be written")
	profiles := harness.Args(harness.ProfileName)
	if strings.Contains(result.Stderr, "rescued") {
		profiles = harness.Args("spare")
	}
	w.Report(profiles).Calls.Function("pwrite64").Expect(t, writes, 8*writes)
}

func TestAProfileReplacesNoOtherFile(t *testing.T) {
	w, iotrace := harness.NewWorkspace(t), harness.Iotrace(t)
	w.Write("data", []byte("precious"))
	made := w.Run(iotrace, "-q", "-o", "out", "--snapshot-every", "1ms", "--", "sh", "-Cec",
		"until [ -e out-*.iotrace ]; do sleep 0.01; done; echo result >out")
	harness.Equal(t, "the job's own output", string(w.Read("out")), "result\n")
	saved, _ := filepath.Glob(w.Path("out-*.iotrace"))
	harness.Equal(t, "profiles", len(saved), 1)
	harness.Contains(t, made.Stderr, filepath.Base(saved[0]))
	w.Report(saved[0]).Calls.File(w.Path("out")).Function("write").Expect(t, 1, 7)

	for _, command := range [][]string{
		harness.Args(iotrace, "-o", "data", "--", "touch", "ran"),
		harness.Args("mpirun.mpich", "-n", 2, iotrace, "-o", "data", "--", "touch", "ran"),
		harness.Args(iotrace, "merge", "-o", "data", saved),
		harness.Args(iotrace, "report", "-o", "out", saved),
	} {
		harness.Equal(t, "status", w.Try(command).Status, 125)
	}
	_, err := os.Stat(w.Path("ran"))
	harness.Equal(t, "a refused job did not run", os.IsNotExist(err), true)
	harness.Equal(t, "the files", string(w.Read("data"))+string(w.Read("out")), "preciousresult\n")
}
