package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func testAttachStages(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	job := startGated(t, w.Command(stack.Launch(t, 2, stack.Compile(t, gatedSource))))
	hung := stuckCall{Rank: 1, Path: []string{"H5Dwrite"}, File: w.Path("a.h5"), Object: "/fields/density"}
	job.order("write 3", "done")

	tracer := startAttach(t, w, "--pid", job.pid, "--snapshot-every", "50ms")
	job.order("write 5", "done")
	beforeHang := time.Now()
	job.order("hang", "begun")
	eventually(t, "a snapshot of the hung call", func() bool { return isStuckIn(t, w, "H5Dwrite") })
	trace := interruptAttach(t, w, tracer)
	trace.ExpectComplete(t)
	expectGatedWrites(t, w, trace.Calls, 2, 5)
	expectStuck(t, w, hung, time.Since(beforeHang))

	// No probe of a second tracer has seen the call begin.
	beforeAttach := time.Now()
	result := liveCommand(t, w, "attach", "-o", harness.ProfileName, "--pid", job.pid, "--duration",
		"0.3").Start().Succeed()
	hung.Age = 0.3
	expectStuck(t, w, hung, time.Since(beforeAttach))
	harness.Contains(t, result.Stderr, "Calls that had not returned", "rank 1, for ", "H5Dwrite on",
		"rank 0: in no traced call")

	// A third sees the call end, which must not count, and stays until the job ends.
	tracer = startAttach(t, w, "--pid", job.pid)
	job.say("")
	job.end()
	tracer.Succeed()
	report := w.Report(harness.ProfileName)
	report.Calls.Rank(0).Path("H5Dwrite").Expect(t, 1, gatedBytes)
	report.Calls.Rank(1).Path("H5Dwrite").Expect(t, 0, 0)
	report.Calls.File(w.Path("a.h5")).Object("/fields/late").Path("H5Dcreate2").Expect(t, 2, 0)
	harness.Equal(t, "closes of b.h5", report.Calls.File(w.Path("b.h5")).Path("H5Fclose").Sum().Calls, 2)
	harness.Equal(t, "complete, and warned", []bool{report.Complete, report.Warns("H5Dwrite were under way")},
		[]bool{false, true})
	harness.Equal(t, "calls in flight", len(stuckCalls(t, w)), 0)
}

func TestAttachToAJobThatWritesHangsAndEnds(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	harness.Each(t, []harness.Stack{harness.OpenMPI, harness.ROMIO, harness.MPICH}, testAttachStages)
}

func TestAttachToABusyJobAndToAnUntracedWait(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	stack, w := harness.OpenMPI, harness.NewWorkspace(t)
	job := startGated(t, w.Command(stack.Launch(t, 2, stack.Compile(t, gatedSource))))
	attach := harness.Args("attach", "-o", harness.ProfileName, "--pid", job.pid, "--duration", "300ms")
	job.order("spin", "begun")
	busy := startAttach(t, w, "--pid", job.pid, "--snapshot-every", "50ms")
	eventually(t, "both ranks to write", func() bool {
		if _, err := os.Stat(w.Path(harness.ProfileName)); err != nil {
			return false
		}
		writes := w.Report(harness.ProfileName).Calls.Path("H5Dwrite")
		return writes.Rank(0).Sum().Calls > 0 && writes.Rank(1).Sum().Calls > 0
	})
	calls := interruptAttach(t, w, busy).Calls
	w.Write("stop", nil)
	for rank := range 2 {
		rows := calls.Rank(rank).File(w.Path("a.h5"))
		outer, inner := rows.Path("H5Dwrite").Sum(), rows.Path("H5Dwrite/MPI_File_write_at/pwrite64").Sum()
		// Only the call that the end cut short can have a finished call inside.
		if cut := inner.Calls - outer.Calls; outer.Calls == 0 || outer.Bytes != outer.Calls*gatedBytes || cut < 0 ||
			cut > 1 {
			t.Errorf("the layers of rank %d disagree:\n%s", rank, calls)
		}
	}

	job.order("barrier", "begun")
	eventually(t, "the barrier to begin", func() bool {
		liveCommand(t, w, attach).Start().Succeed()
		return isStuckIn(t, w, "MPI_Barrier")
	})
	beforeAttach := time.Now()
	liveCommand(t, w, attach).Start().Succeed()
	expectStuck(t, w, stuckCall{Rank: 1, Path: []string{"MPI_Barrier"}, Age: 0.3}, time.Since(beforeAttach))
	job.say("")
	job.end()
}

func TestAttachToAScriptBeforeItsJobBegins(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	launch := stack.Launch(t, 2, stack.Compile(t, checkpointSource), "c.h5")
	script := startGated(t, w.Command("sh", "-c", `echo done 0; read line; "$@"`, "sh", launch))
	tracer := startAttach(t, w, "--pid", script.pid)
	script.end()
	tracer.Succeed()
	report := w.Report(harness.ProfileName)
	report.ExpectComplete(t)
	report.Calls.File(w.Path("c.h5")).Path("H5Dwrite").Expect(t, 12, 12*8192)
}

func TestAttachFindsASystemCallThatWaitsAlready(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireTools(t, "flock")
	w := harness.NewWorkspace(t)
	holder := startGated(t, w.Command("flock", "locked", "sh", "-c", "echo done 0; cat"))
	waiter := w.Command("flock", "locked", "true").Start()
	awaitLive(t, "the wait for the lock", func() (string, bool) {
		locks, _ := os.ReadFile("/proc/locks")
		return string(locks), strings.Contains(string(locks), fmt.Sprint("WRITE ", waiter.Process.Pid, " "))
	})
	beforeAttach := time.Now()
	liveCommand(t, w, "attach", "-o", harness.ProfileName, "--pid", waiter.Process.Pid, "--duration",
		"200ms").Start().Succeed()
	expectStuck(t, w, stuckCall{Path: []string{"flock"}, File: w.Path("locked"), Age: 0.2}, time.Since(beforeAttach))
	holder.end()
	waiter.Succeed()
}
