package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
	"iotrace/tests/internal/hosts"
)

// A site is a cluster, and one test's folder that all its hosts share.
type site struct {
	*hosts.Cluster
	harness.Workspace
	t *testing.T
}

func newSite(t *testing.T, cluster *hosts.Cluster) site {
	t.Helper()
	s := site{cluster, harness.NewWorkspace(t), t}
	s.Dir = filepath.Join(cluster.Shared, filepath.Base(filepath.Dir(s.Dir)))
	harness.Check(t, os.Mkdir(s.Dir, 0o700))
	return s
}

// login prepares a command on the login host.
func (s site) login(command ...any) *harness.Process {
	return s.Command(s.On(hosts.Login, s.Dir), harness.Args(command...))
}

func (s site) tracer(args ...any) *harness.Process {
	return s.login(harness.Iotrace(s.t), "-o", harness.ProfileName, harness.Args(args...))
}

// trace also checks that no part is left behind, here or on a node.
func (s site) trace(args ...any) harness.Trace {
	s.t.Helper()
	trace := harness.Trace{Result: s.tracer(args...).Start().Succeed(), Report: s.Report(harness.ProfileName)}
	left, _ := filepath.Glob(s.Path("*.parts-*"))
	harness.Equal(s.t, "folders left behind", left, nil)
	return trace
}

// placement spells the hosts of a report's ranks, as in "0a 1b".
func placement(report harness.Report) string {
	var places []string
	for _, rank := range report.Ranks {
		places = append(places, fmt.Sprint(rank.Rank, rank.Host))
	}
	return strings.Join(places, " ")
}

// onHosts is a stack with the options that put four ranks on the hosts a, b, b and c.
type onHosts struct {
	harness.Stack
	hostList, hostFile []string
	hostFileText       string
}

func spreadOver(stack harness.Stack) onHosts {
	if slices.Contains(stack.Launcher, "--allow-run-as-root") {
		return onHosts{stack, harness.Args("-H", "a,b:2,c"), harness.Args("--hostfile", "hosts"),
			"a slots=1\nb slots=2\nc slots=1\n"}
	}
	if stack.Name == "intel-mpi" { // It takes a count for each host only from a machine file.
		return onHosts{stack, harness.Args("-hosts", "a,b,b,c", "-ppn", 1), harness.Args("-machinefile", "hosts"),
			"a:1\nb:2\nc:1\n"}
	}
	return onHosts{stack, harness.Args("-hosts", "a:1,b:2,c:1"), harness.Args("-f", "hosts"), "a:1\nb:2\nc:1\n"}
}

var witnessedOnFour = map[string]harness.Counts{}

// expectWitnessed checks a trace of cases/checkpoint.c with two steps on four ranks.
func expectWitnessed(t *testing.T, stack harness.Stack, report harness.Report, places string) {
	t.Helper()
	if witnessedOnFour[stack.Name] == nil {
		witnessedOnFour[stack.Name] = harness.Witness(t, stack.Launch(t, 4), stack.Compile(t, "cases/checkpoint.c"),
			"c.h5", 2)
	}
	report.ExpectComplete(t)
	harness.Equal(t, "ranks", placement(report), places)
	harness.Equal(t, "counts", report.Calls.Witnessed(), witnessedOnFour[stack.Name])
}

func TestThreeHosts(t *testing.T) {
	cluster := hosts.New(t)
	harness.Each(t, []harness.Stack{harness.OpenMPI, harness.MPICH}, func(t *testing.T, stack harness.Stack) {
		testLauncher(t, cluster, spreadOver(stack))
	})
	for name, test := range map[string]func(*testing.T, site){
		"a script's jobs stay apart":        testScriptOfJobs,
		"a shared file is renamed":          testRenameOnAnotherNode,
		"nothing is shared with the login":  testNothingShared,
		"untraced nodes still run":          testUntracedNodes,
		"a node's tracer is killed":         testKilledNodeTracer,
		"a node lacks iotrace-mpi":          testMissingMerger,
		"files of programs":                 testFilesOfPrograms,
		"unseen ranks are never silent":     testUnseenRanks,
		"an ordinary user needs no service": testOrdinaryUser,
		"a rank is killed":                  testKilledRemoteRank,
	} {
		t.Run(name, func(t *testing.T) { test(t, newSite(t, cluster)) })
	}
}

func testLauncher(t *testing.T, cluster *hosts.Cluster, mpi onHosts) {
	app := harness.Args(mpi.Compile(t, "cases/checkpoint.c"), "c.h5", 2)
	t.Run("files and two programs", func(t *testing.T) {
		s := newSite(t, cluster)
		first, second := mpi.hostList, harness.Args()
		if first[0] == "-H" {
			first, second = harness.Args("-H", "a"), harness.Args("-H", "b:2,c")
		}
		trace := s.trace("--", mpi.Launcher, first, "-n", 1, app, ":", second, "-n", 3, app)
		expectWitnessed(t, mpi.Stack, trace.Report, "0a 1b 2b 3c")
		harness.Contains(t, trace.Stderr, "4 ranks", "3 hosts", "clocks agree to within",
			"Profile: "+harness.ProfileName)
	})
	t.Run("mpi and a host file", func(t *testing.T) {
		harness.IotraceMPI(t)
		s := newSite(t, cluster)
		s.Write("hosts", []byte(mpi.hostFileText))
		expectWitnessed(t, mpi.Stack, s.trace("--merge", "mpi", "--", mpi.Launcher, mpi.hostFile, "-n", 4, app).Report,
			"0a 1b 2b 3c")
		expectNoLocalParts(t, s)
	})
	t.Run("inside out with both merges", func(t *testing.T) {
		s := newSite(t, cluster)
		const local = "/tmp/parts"
		s.login(mpi.Launcher, mpi.hostList, "-n", 4, harness.Iotrace(t), "--engine", *harness.Engine, "-o", local, "--",
			app).Start().Succeed()
		for _, node := range hosts.Nodes {
			s.Shell(node, fmt.Sprintf("cp -r %s '%s'", local, s.Dir))
		}
		parts, _ := filepath.Glob(s.Path("parts/*"))
		harness.Equal(t, "parts", len(parts), len(hosts.Nodes))
		expectWitnessed(t, mpi.Stack, s.Report("parts", parts[0]), "0a 1b 2b 3c")

		s.Run(harness.Iotrace(t), "merge", "-o", "by-files", "parts")
		s.login(mpi.Launcher, mpi.hostList[0], "a,b,c", mpi.hostList[2:], "-n", 3, harness.IotraceMPI(t), "merge",
			"--remove", "-o", "by-mpi", local).Start().Succeed()
		harness.Equal(t, "the merge through MPI", s.Read("by-mpi"), s.Read("by-files"))
	})
	t.Run("surroundings", func(t *testing.T) {
		expectSameSurroundings(t, newSite(t, cluster), harness.Args(mpi.Launcher, mpi.hostList[0], "b", "-n", 1))
	})
}

func expectNoLocalParts(t *testing.T, s site) {
	t.Helper()
	for _, node := range hosts.Nodes {
		harness.Equal(t, "parts left on "+node, s.Shell(node, "find /tmp -maxdepth 1 -name 'iotrace-checkpoint-*'"), "")
	}
}

func testOrdinaryUser(t *testing.T, s site) {
	stack, merger := harness.MPICH, harness.IotraceMPI(t)
	app, launch := harness.Args(stack.Compile(t, "cases/checkpoint.c"), "c.h5", 2),
		harness.Args(stack.Launcher, "-hosts", "a:1,b:2,c:1", "-n", 4)
	user := s.AdmitUser(t, s.Dir, app[0], merger)
	for name, command := range map[string][]string{
		"before": harness.Args(harness.Iotrace(t), "-o", "before", "--", launch, app),
		"by-mpi": harness.Args(harness.Iotrace(t), "-o", "by-mpi", "--merge", "mpi", "--", launch, app),
		"script": harness.Args(harness.Iotrace(t), "-o", "script", "--", "sh", "-c", `date >started; "$@"`, "sh",
			launch, app),
		"after": harness.Args(launch, harness.Iotrace(t), "-o", "after", "--", app),
	} {
		s.login(user, "env", "--unset=IOTRACE_ENGINE", command).Start().Succeed()
		report := s.Report(name)
		expectWitnessed(t, stack, report, "0a 1b 2b 3c")
		harness.Equal(t, name+"'s engine", report.Ranks[3].Engine, "inprocess")
		harness.Check(t, os.Remove(s.Path("c.h5")))
	}
}
