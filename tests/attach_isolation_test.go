package tests

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// hasBreakpointsInHDF5 tells by the kernel's own count of the code pages that it had to copy.
func hasBreakpointsInHDF5(t *testing.T, pid int) bool {
	const library = "libhdf5"
	t.Helper()
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	harness.Check(t, err)
	copied := regexp.MustCompile(`r-xp[^\n]*` + library + `(?s:.*?)Anonymous: +(\d+)`).FindSubmatch(maps)
	if copied == nil {
		t.Fatalf("process %d has not loaded %s", pid, library)
	}
	return string(copied[1]) != "0"
}

// The copies of the library keep the probes of other tracers away.
const copyHDF5 = `cp "$(ldd "$1" | awk '/libhdf5/ {print $3}')" lib`

func TestAttachSetsNoBreakpointElsewhere(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	program, w := harness.MPICH.Compile(t, gatedSource), harness.NewWorkspace(t)
	w.Run("sh", "-c", "mkdir lib other && "+copyHDF5, "sh", program)
	command := harness.Args("env", "LD_LIBRARY_PATH="+w.Path("lib"), program)
	job, bystander := startGated(t, w.Command(command)), startGated(t, w.Command("env", "-C", "other", command))
	for _, isolates := range []bool{true, false} {
		tracer := startAttach(t, w, "--pid", job.pid, map[bool][]string{true: {}, false: {"--isolate=false"}}[isolates])
		harness.Equal(t, "breakpoints in the job and the bystander",
			[]bool{hasBreakpointsInHDF5(t, job.pid), hasBreakpointsInHDF5(t, bystander.pid)}, []bool{true, !isolates})
		bystander.order("write 2", "done")
		job.order("write 4", "done")
		calls := interruptAttach(t, w, tracer).Calls
		expectGatedWrites(t, w, calls, 1, 4)
		calls.Path("H5Dwrite").Expect(t, 8, 8*gatedBytes)
	}
	job.end()
	bystander.end()
}

func TestAttachInAContainerWhoseLibraryWasReplaced(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	program, w := harness.MPICH.Compile(t, gatedSource), harness.NewWorkspace(t)
	script := `mkdir lib && mount -t tmpfs none lib && ` + copyHDF5 + ` && LD_LIBRARY_PATH=$PWD/lib exec "$1"`
	job := startGated(t,
		w.Command("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh", program))
	w.Run("sh", "-c", `for library in "$1"/*; do rm "$library" && echo replaced > "$library"; done`, "sh",
		fmt.Sprintf("/proc/%d/root%s", job.pid, w.Path("lib")))
	tracer := startAttach(t, w, "--pid", job.pid)
	job.order("write 4", "done")
	trace := interruptAttach(t, w, tracer)
	trace.ExpectComplete(t)
	expectGatedWrites(t, w, trace.Calls, 1, 4)
	job.end()
}

// A shell with job control would report a pause as "Stopped", and take the terminal back.
func TestAttachNeverStopsAnInteractiveShellsJob(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireRoot(t)
	w := harness.NewWorkspace(t)
	terminal := newLiveTerminal(t, w, "bash --norc -i")
	terminal.press(`sh -c 'echo $$ > pid; read line; exec dd if=/dev/zero of=zeros count=3'; echo status $?`, "Enter")
	pid := awaitLive(t, "the pid", func() (string, bool) {
		text, _ := os.ReadFile(w.Path("pid"))
		return strings.TrimSpace(string(text)), len(text) > 0
	})
	tracer := startAttach(t, w, "--pid", pid)
	terminal.press("Enter")
	harness.Contains(t, terminal.await(`status \d`), "status 0")
	tracer.Succeed()
	w.Report(harness.ProfileName).Calls.File(w.Path("zeros")).Path("write").Expect(t, 3, 3*512)
}
