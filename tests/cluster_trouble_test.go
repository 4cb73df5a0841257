package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
	"iotrace/tests/internal/hosts"
)

// expectSameSurroundings compares what a rank sees, but for the numbers that differ from launch to launch.
func expectSameSurroundings(t *testing.T, s site, launcher []string) {
	t.Helper()
	const look = `import os, sys
print(*[f"{k}={v!r}" for k, v in os.environ.items()], sys.orig_argv, os.getcwd(),
      len(os.listdir("/proc/self/fd")), sys.stdin.read(), sep="\n")
print(*[line.replace("0", "o") for line in open("/proc/self/status")
        if line.startswith(("SigBlk", "SigIgn", "Cpus_allowed:"))])`
	numbers := regexp.MustCompile(`[0-9a-f]*[0-9][0-9a-f]*`)
	run := func(tracer ...any) []string {
		p := s.login("env", "BASH_FUNC_module%%=() { :; }", "ODD=a b", harness.Args(tracer...), launcher, debianPython,
			"-c", look, "", "a b", "$HOME")
		p.Stdin = strings.NewReader("typed")
		return slices.Sorted(strings.Lines(numbers.ReplaceAllString(p.Start().Succeed().Stdout, "N")))
	}
	harness.Equal(t, "surroundings", run(harness.Iotrace(t), "--quiet", "-o", harness.ProfileName, "--"), run())
	harness.Equal(t, "ranks", placement(s.Report(harness.ProfileName)), "0b")
}

func expectWarnings(t *testing.T, report harness.Report, texts ...string) {
	t.Helper()
	harness.Equal(t, "complete", report.Complete, false)
	harness.Contains(t, strings.Join(report.Warnings, "\n"), texts...)
}

// writeOnce is a rank that writes five bytes to a file of its own.
const writeOnce = `printf 12345 >"out-$PMI_RANK$OMPI_COMM_WORLD_RANK$SLURM_PROCID"`

func testScriptOfJobs(t *testing.T, s site) {
	app := harness.MPICH.Compile(t, "cases/checkpoint.c")
	// With one port, Hydra itself gives no sign that these are different jobs.
	script := s.Write("job", fmt.Appendf(nil, `#!/bin/sh -e
export MPIEXEC_PORT_RANGE=7000:7009
mpirun.mpich -hosts a,login -n 2 %s first.h5 1
mpirun.mpich -hosts b,a -n 2 %[1]s second.h5 2
mpirun.mpich -n 1 printenv PATH`, app))
	trace := s.trace("--", script)
	trace.ExpectComplete(t)
	harness.Equal(t, "a rank's PATH", trace.Stdout, os.Getenv("PATH")+"\n")
	writes := map[string]int64{}
	for job := 1; job <= 3; job++ {
		report := s.Report("--job", job, harness.ProfileName)
		writes[placement(report)] = report.Calls.Path("H5Dwrite").Sum().Calls
	}
	harness.Equal(t, "writes by job", writes, map[string]int64{"0a 1login": 2, "0b 1a": 4, "0login": 0})
}

func testRenameOnAnotherNode(t *testing.T, s site) {
	const rank = `"$0" tmp.h5 1; [ $PMI_RANK = 0 ] || mv tmp.h5 whole.h5`
	trace := s.trace("--", "sh", "-ec", `mpirun.mpich -hosts a,b -n 2 sh -ec "$@"; mv whole.h5 final.h5`, "sh",
		rank, harness.MPICH.Compile(t, "cases/checkpoint.c"))
	trace.Calls.File(s.Path("final.h5")).Path("H5Dwrite").Expect(t, 2, harness.Any)
	trace.Calls.File(s.Path("tmp.h5")).Expect(t, 0, 0)
}

func testNothingShared(t *testing.T, s site) {
	harness.IotraceMPI(t)
	stack := harness.OpenMPI
	s.Command(s.On(hosts.Login, "/tmp"), harness.Iotrace(t), "--merge", "mpi", "--events", "-o", "only-here", "--",
		stack.Launcher, "--tag-output", "-H", "a,b:2,c", "-n", 4, stack.Compile(t,
			"cases/checkpoint.c"), s.Path("c.h5"), 2).Start().Succeed()
	s.login("mv", "/tmp/only-here", harness.ProfileName).Start().Succeed()
	expectWitnessed(t, stack, s.Report(harness.ProfileName), "0a 1b 2b 3c")
	expectNoLocalParts(t, s)
}

func testUntracedNodes(t *testing.T, s site) {
	testenv.RequireTools(t, "setpriv")
	iotrace := harness.Iotrace(t)
	s.Run("cp", iotrace, "copy")
	s.Cover(t, "b", iotrace, "/dev/null")
	s.Cover(t, "c", iotrace, s.Write("unprivileged", fmt.Appendf(nil,
		"#!/bin/sh\nexec setpriv --bounding-set -bpf,-perfmon,-sys_admin '%s' \"$@\"", s.Path("copy"))))
	launch := harness.Args("mpirun.mpich", "-hosts", "a:1,b:2,c:1", "-n", 4, "sh", "-c", writeOnce)
	trace := s.trace("--engine", "bpf", "--", launch)
	for rank := range 4 {
		harness.Equal(t, "output", string(s.Read(fmt.Sprint("out-", rank))), "12345")
	}
	harness.Equal(t, "ranks", placement(trace.Report), "0a")
	expectWarnings(t, trace.Report, "ranks 1-3 are missing", "on c were not traced", "CAP_BPF")

	// Left to choose, each node takes the engine that it can.
	var engines []string
	for _, rank := range s.trace("--engine", "auto", "--", "mpirun.mpich", "-hosts", "a,c", "-n", 2, "sh", "-c",
		writeOnce).Ranks {
		engines = append(engines, rank.Engine)
	}
	harness.Equal(t, "engines", engines, []string{"bpf", "inprocess"})
	s.Report(harness.ProfileName).Calls.Function("write").Expect(t, 2, 2*5)

	for host, cause := range map[string]string{"b": "does not run on b", "c": "CAP_BPF"} {
		refused := s.tracer("--engine", "bpf", "--require-all", "--", "mpirun.mpich", "-hosts", host, "touch",
			"ran").Start().Wait()
		harness.Equal(t, "status", refused.Status, 125)
		harness.Contains(t, refused.Stderr, cause)
		if _, err := os.Stat(s.Path("ran")); err == nil {
			t.Errorf("the job ran on %s in spite of --require-all", host)
		}
	}
}

func testMissingMerger(t *testing.T, s site) {
	s.Cover(t, "b", harness.IotraceMPI(t), "/dev/null")
	trace := s.trace("--merge", "mpi", "--", "mpirun.mpich", "-hosts", "a,b", "-n", 2, "dd", "if=/dev/null", "of=out")
	expectWarnings(t, trace.Report, "merge through MPI failed", "/tmp/iotrace-dd-", "ranks 0-1 are missing")
	harness.Contains(t, s.Shell("b", harness.Iotrace(t)+" report /tmp/iotrace-dd-*"), "1 rank")
}

// startWaiting starts ranks that write and then wait for a file, and returns once each node has saved that write.
func startWaiting(t *testing.T, s site, launcher []string, ranks int) *harness.Process {
	t.Helper()
	tracer := s.tracer("--snapshot-every", "200ms", "--", launcher, "-n", ranks,
		"sh", "-c", writeOnce+"; until [ -e go ]; do sleep 0.1; done; printf 123 >>late").Start()
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		folders, _ := filepath.Glob(s.Path("*.parts-*"))
		if strings.Count(s.Try(harness.Iotrace(t), "report", "--format", "csv", "--file", "out-*", folders).Stdout,
			",write,") == ranks {
			return tracer
		}
		if time.Since(start) > harness.Timeout {
			t.Fatalf("the nodes saved no snapshots: %+v", tracer.Wait())
		}
	}
}

func testKilledNodeTracer(t *testing.T, s site) {
	tracer := startWaiting(t, s, harness.Args(harness.OpenMPI.Launcher, "-H", "a,b:2,c"), 4)
	leaders := s.Processes("b", "iotrace", "node")
	harness.Equal(t, "tracers for the two ranks on b", len(leaders), 1)
	hosts.Kill(leaders)
	s.Write("go", nil)
	tracer.Succeed()
	harness.Equal(t, "what the ranks wrote afterwards", len(s.Read("late")), 4*3)

	report := s.Report(harness.ProfileName)
	harness.Equal(t, "ranks", placement(report), "0a 1b 2b 3c")
	expectWarnings(t, report, "recording on b", "ranks 1-2", "killed")
	report.Calls.File(s.Path("out-1")).Function("write").Expect(t, 1, 5)
	report.Calls.File(s.Path("late")).Function("write").Expect(t, 2, 2*3)
}

func testKilledRemoteRank(t *testing.T, s site) {
	result := s.tracer("--", harness.OpenMPI.Launcher, "-H", "a,b", "-n", 2, "sh", "-c",
		writeOnce+`; [ "$OMPI_COMM_WORLD_RANK" = 0 ] && exec sleep 100; `+
			`until [ -s out-0 ]; do sleep 0.1; done; kill -KILL $$`).Start().Wait()
	harness.Equal(t, "status", result.Status, 137)
	harness.Contains(t, result.Stderr, "signal 9")
	for rank := range 2 {
		s.Report(harness.ProfileName).Calls.Function("write").File(s.Path(fmt.Sprint("out-", rank))).Expect(t, 1, 5)
	}
}

// testFilesOfPrograms compares the ranks' arguments with those that the launcher gives by itself.
func testFilesOfPrograms(t *testing.T, s site) {
	expectSameArguments(t, s, harness.Args(harness.OpenMPI.Launcher, "-H", "b:2", "--app"), "-H b -n 1 ./show a : b")
	expectSameArguments(t, s, harness.Args("mpirun.mpich", "-hosts", "b", "-configfile"), "-n 1 ./show a")
}

func expectSameArguments(t *testing.T, s site, launcher []string, first string) {
	t.Helper()
	s.Write("show", []byte("#!/bin/sh\necho \"$(printf '[%s]' \"$@\")\"\n"))
	options, _, _ := strings.Cut(first, "./")
	s.Write("programs", []byte(first+"\n"+options+"./show 実験\u3000結果.h5 x\u00a0y\tz 'q r' \"s t\" $HOME http://u #v\n"))
	alone, traced := s.login(launcher, "programs").Start().Succeed(), s.trace("--", launcher, "programs")
	harness.Equal(t, "arguments", slices.Sorted(strings.Lines(traced.Stdout)),
		slices.Sorted(strings.Lines(alone.Stdout)))
	harness.Contains(t, traced.Stdout, "[実験\u3000結果.h5]")
	harness.Equal(t, "ranks", placement(traced.Report), "0b 1b")
}

func testUnseenRanks(t *testing.T, s site) {
	spawner := harness.OpenMPI.Compile(t, "programs/spawn.c")
	expectWarnings(t, s.trace("--", harness.OpenMPI.Launcher, "-H", "a,b", "-n", 1, spawner).Report, "MPI_Comm_spawn")
	// On its own node, the launcher's tracer sees them.
	local := s.trace("--", harness.OpenMPI.Launcher, "-n", 1, spawner)
	local.ExpectComplete(t)
	local.Calls.File(s.Path("spawned")).Function("write").Expect(t, 1, 5)

	script := s.Write("job", []byte("#!/bin/sh -e\nmpirun.mpich -hosts a true\n/usr/bin/mpirun.mpich -hosts b true\n"))
	expectWarnings(t, s.trace("--layers", "hdf5", "--", script).Report, "mpirun.mpich started processes where")
	expectWarnings(t, s.trace("--", "ssh", "a", "true").Report, "ssh started processes where")
	// This launcher has a daemon start the ranks, for all that iotrace can tell.
	unknown := s.Write("siterun", []byte("#!/bin/sh\n"))
	expectWarnings(t, s.trace("--", unknown, spawner).Report, "siterun iotrace -o DIR")
	flux := s.Write("flux", []byte("#!/bin/sh\n"))
	known := s.trace("--", flux, "run", "true")
	harness.Contains(t, known.Stderr, "not all ranks will be traced")
	expectWarnings(t, known.Report, "flux run iotrace -o DIR")
	harness.Equal(t, "status", s.tracer("--require-all", "--", flux, "run", "true").Start().Wait().Status, 125)
	s.trace("--", "cp", spawner, "copy-of-it").ExpectComplete(t)
}
