package tests

import (
	"io"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// Each tracer stays attached until the other's job and the bystander have run.
func TestOtherJobsAreNeverCounted(t *testing.T) {
	stack := harness.OpenMPI
	program := stack.Compile(t, checkpointSource)
	type job struct {
		harness.Workspace
		tracer  *harness.Process
		release io.Closer
	}
	jobs := map[int64]job{}
	for _, steps := range []int64{3, 5} {
		w := harness.NewWorkspace(t)
		tracer := w.Tracer("--", "sh", "-c", `"$@" && echo finished && cat`, "sh",
			stack.Launch(t, 2, program, "c.h5", steps))
		stdin, err := tracer.StdinPipe()
		harness.Check(t, err)
		jobs[steps] = job{w, tracer.Start(), stdin}
	}
	for _, j := range jobs {
		j.tracer.AwaitOutput("finished")
	}
	bystander := harness.NewWorkspace(t)
	bystander.Run(stack.Launch(t, 2, program, "c.h5", 7))

	for steps, j := range jobs {
		harness.Check(t, j.release.Close())
		j.tracer.Succeed()
		report := j.Report(harness.ProfileName)
		report.ExpectComplete(t)
		report.Calls.Function("H5Dwrite").Expect(t, 2*steps, 2*steps*8192)
		report.Calls.File(bystander.Path("c.h5")).Expect(t, 0, 0)
	}
}

func TestPIDNamespaces(t *testing.T) {
	testenv.RequireRoot(t)
	stack := harness.MPICH
	program := stack.Compile(t, checkpointSource)
	witnessed := harness.Witness(t, stack.Launch(t, 2), program, "c.h5")
	unshare, job := harness.Args("unshare", "--pid", "--fork", "--mount-proc"), stack.Launch(t, 2, program, "c.h5")
	for name, command := range map[string][]string{
		"around the job":    harness.Args(harness.Iotrace(t), "-o", harness.ProfileName, "--", unshare, job),
		"around the tracer": harness.Args(unshare, harness.Iotrace(t), "-o", harness.ProfileName, "--", job),
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			w.Run(command)
			report := w.Report(harness.ProfileName)
			harness.Equal(t, "calls", report.Calls.Witnessed(), witnessed)
			report.Calls.File(w.Path("c.h5")).Path("H5Dwrite").Expect(t, 12, 12*8192)
		})
	}
}

func TestThreadsKeepTheirOwnContexts(t *testing.T) {
	const calls, bytes = 500, 500 << 17
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.Serial.Compile(t, "programs/threads.c"))
	trace.ExpectComplete(t)
	rows := trace.Calls.Rank(0)
	rows.File(w.Path("written")).Object("/written").Path("H5Dwrite").Expect(t, calls, bytes)
	rows.File(w.Path("written")).Path("H5Dwrite/pwrite64").Expect(t, calls, bytes)
	rows.File(w.Path("read")).Object("/read").Path("H5Dread").Expect(t, calls, bytes)
	rows.File(w.Path("read")).Path("H5Dread/pread64").Expect(t, calls, bytes)
	rows.File(w.Path("plain")).Path("pwrite64").Expect(t, calls, bytes)
}

func TestTheStackSurvivesLongjmpAndFork(t *testing.T) {
	for _, isolation := range []string{"--isolate", "--isolate=false"} {
		t.Run(isolation, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			trace := w.Trace(isolation, "--", harness.Serial.Compile(t, "programs/jumps.c"))
			rows := trace.Calls.Rank(0)
			rows.File(w.Path("child.dat")).Path("pwrite64").Expect(t, 1, 5)
			rows.File(w.Path("after.dat")).Path("pwrite64").Expect(t, 1, 5)
			rows.File(w.Path("after.h5")).Path("H5Dwrite").Expect(t, 3, 3<<17)
			rows.Within("H5Fopen").Function("H5Fopen").Expect(t, 0, 0)
			rows.Path("H5Fopen").Expect(t, 101, 0)
			harness.Equal(t, "complete, and warned", []bool{trace.Complete, trace.Warns("100 calls never returned")},
				[]bool{false, true})
		})
	}
}
