package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
	"iotrace/tests/internal/hosts"
)

func TestSlurm(t *testing.T) {
	cluster := hosts.New(t)
	hasCgroups := cluster.StartSlurm()
	stack := harness.OpenMPI
	app := harness.Args(stack.Compile(t, "cases/checkpoint.c"), "c.h5", 2)
	srun := harness.Args("srun", "--kill-on-bad-exit", "--mpi=pmix", "-N3", "--ntasks", 4)
	idleSite := func(t *testing.T) site {
		cluster.AwaitIdle()
		return newSite(t, cluster)
	}

	t.Run("before srun", func(t *testing.T) {
		expectWitnessed(t, stack, idleSite(t).trace("--", srun, app).Report, "0a 1a 2b 3c")
	})
	t.Run("after srun", func(t *testing.T) {
		s := idleSite(t)
		harness.Check(t, os.Mkdir(s.Path("parts"), 0o700))
		s.login(srun, harness.Iotrace(t), "-o", "parts", "--", app).Start().Succeed()
		expectWitnessed(t, stack, s.Report("parts"), "0a 1a 2b 3c")
	})
	t.Run("in an allocation, merged through MPI", func(t *testing.T) {
		harness.IotraceMPI(t)
		s := idleSite(t)
		defer func() {
			if log, _ := os.ReadFile(s.Path("job.log")); t.Failed() {
				t.Logf("the job's own output:\n%s", log)
			}
		}()
		s.login("salloc", "-N3", "-n4", harness.Iotrace(t), "-o", harness.ProfileName, "--merge", "mpi", "--",
			srun, "-o", "job.log", "sh", "-c", `echo started; exec "$@"`, "sh", app).Start().Succeed()
		expectWitnessed(t, stack, s.Report(harness.ProfileName), "0a 1a 2b 3c")
		harness.Equal(t, "the job's own output", string(s.Read("job.log")), "started\nstarted\nstarted\nstarted\n")
	})
	t.Run("a batch script with Hydra and srun", func(t *testing.T) {
		s := idleSite(t)
		script := s.Write("job", []byte("#!/bin/bash -e\nexec 2>log\nsrun --version\nmpirun.mpich -n 2 touch "+
			"first\nsrun --overlap -n 1 touch second\n"))
		s.login("salloc", "-N1", "-n2", "-w", "a", s.On("a", s.Dir), harness.Iotrace(t), "-q", "-o",
			harness.ProfileName, "--",
			script).Start().Succeed()
		report := s.Report(harness.ProfileName)
		report.ExpectComplete(t)
		harness.Equal(t, "ranks", len(report.Ranks), 3)
		harness.Equal(t, "the script's messages", string(s.Read("log")), "")
	})
	t.Run("several programs", func(t *testing.T) {
		s := idleSite(t)
		s.Write("programs", []byte("# Two kinds\n0 touch first\n1-2 dd if=/dev/zero of=out-%t bs=7 count=1\n"))
		trace := s.trace("--", "srun", "-N2", "-n3", "--multi-prog", "programs")
		harness.Equal(t, "ranks", placement(trace.Report), "0a 1a 2b")
		for rank := 1; rank <= 2; rank++ {
			trace.Calls.Rank(rank).File(s.Path(fmt.Sprint("out-", rank))).Function("write").Expect(t, 1, 7)
		}
	})
	t.Run("a rank's signal reaches srun", func(t *testing.T) {
		s := idleSite(t)
		result := s.tracer("--", "srun", "-n1", "sh", "-c", writeOnce+"; kill -SEGV $$").Start().Wait()
		harness.Equal(t, "status", result.Status, 139)
		harness.Contains(t, result.Stderr, "task 0: Segmentation fault")
		s.Report(harness.ProfileName).Calls.File(s.Path("out-0")).Function("write").Expect(t, 1, 5)
	})
	t.Run("attach finds a job's tasks", func(t *testing.T) {
		s, task := idleSite(t),
			harness.Args("sh", "-c", "echo started; until [ -e go ]; do sleep 0.05; done; printf 12345 >out")
		if hasCgroups { // Then it needs no variable.
			task = harness.Args("env", "-i", task)
		}
		job := s.login("srun", "-w", "b", task).Start()
		job.AwaitOutput("started")
		id := strings.TrimSpace(s.Shell(hosts.Login, "squeue --noheader --states running --format %A"))
		tracer := s.Command(s.On("b", s.Dir), harness.Iotrace(t), "attach", "--job", id+".0", "-o",
			harness.ProfileName).Start()
		tracer.AwaitOutput("attached")
		s.Write("go", nil)
		job.Succeed()
		tracer.Succeed()
		s.Report(harness.ProfileName).Calls.File(s.Path("out")).Function("write").Expect(t, 1, 5)
	})
	t.Run("surroundings", func(t *testing.T) {
		expectSameSurroundings(t, idleSite(t), harness.Args("srun", "-n1", "-w", "b"))
	})
}
