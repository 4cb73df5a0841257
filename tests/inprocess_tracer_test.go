package tests

import (
	"io"
	"net"
	"os"
	"regexp"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// afterAWord waits for its input to end, and then forks, runs programs, and makes more names than a ring holds.
const afterAWord = `echo ready; cat
for i in 1 2 3 4 5; do (env true); done
/usr/bin/python3 -c 'import os, zlib
for i in range(20000): os.access("a-rather-long-name-for-a-file-%d" % i, 0)'
echo finished`

func TestInProcessJobsOutliveTheirTracer(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			tracer := w.Tracer("--quiet", "--", "sh", "-ec", afterAWord)
			input := inputOf(t, tracer)
			tracer.Start().AwaitOutput("ready")
			harness.Check(t, tracer.Process.Signal(signal))
			harness.Check(t, input.Close())
			eventually(t, "the job to finish",
				func() bool { stdout, _ := tracer.Output(); return stdout == "ready\nfinished\n" })
			if signal == syscall.SIGSTOP {
				harness.Check(t, tracer.Process.Signal(syscall.SIGCONT))
				tracer.Succeed()
				expectIncomplete(t, w.Report(harness.ProfileName), "could not reach iotrace")
			} else {
				harness.Equal(t, "errors", tracer.Wait().Stderr, "")
			}
		})
	}
}

func TestInProcessNeedsNoFolderAndLeavesNothing(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	testenv.RequireRoot(t)
	t.Parallel()
	w := harness.NewWorkspace(t)
	harness.Check(t, os.Mkdir(w.Path("temporary"), 0o755))
	tracer := w.Tracer("--", "sh", "-c", "echo 123 >data")
	script := `mount -t tmpfs -o noexec none temporary; mount -t tmpfs -o noexec none /dev/shm
		TMPDIR=$PWD/temporary HOME=$PWD/temporary "$@"; find temporary /dev/shm -mindepth 1`
	user := harness.Args("setpriv", "--reuid", harness.OrdinaryUser, "--regid", harness.OrdinaryUser, "--clear-groups")
	harness.Equal(t, "files left", w.Run("unshare", "--mount", "sh", "-ec", script, "sh", user, tracer.Args).Stdout, "")
	w.Report(harness.ProfileName).Calls.File(w.Path("data")).Path("write").Expect(t, 1, 4)
}

// The test is root, and so another user than the tracer's.
func TestInProcessAnswersNoOtherUser(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	testenv.RequireRoot(t)
	t.Parallel()
	w := harness.NewWorkspace(t)
	tracer := w.Tracer("--", "sh", "-c", "echo ready; cat")
	input := inputOf(t, tracer)
	tracer.Start().AwaitOutput("ready")
	sockets := w.Run("sh", "-c",
		`for s in $(readlink /proc/$0/fd/* | tr -dc '0-9\n'); do grep " $s @" /proc/net/unix; done; true`,
		tracer.Process.Pid)
	connection, err := net.Dial("unix", regexp.MustCompile(`@iotrace-[A-Z2-7]{26}`).FindString(sockets.Stdout))
	harness.Check(t, err)
	defer connection.Close()
	// Zeros ask for a new process's counters.
	_, err = connection.Write(make([]byte, 1024))
	harness.Check(t, err)
	answer, _ := io.ReadAll(connection) // The tracer hangs up on what it has not read.
	harness.Equal(t, "bytes of answer", len(answer), 0)
	harness.Check(t, input.Close())
	tracer.Succeed()
	w.Report(harness.ProfileName).ExpectComplete(t)
}
