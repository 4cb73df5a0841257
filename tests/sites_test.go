package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// markedSites returns the lines of a test program that end with "site: FUNCTION".
func markedSites(t *testing.T, source string) (sites []harness.Site) {
	t.Helper()
	file := testenv.Path("testdata", source)
	content, err := os.ReadFile(file)
	harness.Check(t, err)
	for i, line := range strings.Split(string(content), "\n") {
		if _, function, marked := strings.Cut(line, " site: "); marked {
			sites = append(sites, harness.Site{Function: strings.Fields(function)[0], File: file, Line: i + 1})
		}
	}
	return sites
}

// expectSites wants all of some sites, and no other in the loops' findings.
func expectSites(t *testing.T, trace harness.Trace, want []harness.Site) {
	t.Helper()
	var got []harness.Site
	for _, site := range trace.Sites {
		got = append(got, site.Site)
	}
	for _, site := range want {
		if !slices.Contains(got, site) {
			t.Errorf("%v is not among the sites %v", site, got)
		}
	}
	for _, finding := range trace.Findings {
		if finding.ID == "small-transfers" && (finding.Site == nil || !slices.Contains(want, *finding.Site)) {
			t.Errorf("the site of %q is %v, want one of %v", finding.Text, finding.Site, want)
		}
	}
}

// traceSites is for programs that end by running await-snapshot. The BPF engine can read a process's mappings only
// while it lives, and has done so by the second snapshot from then.
func traceSites(w harness.Workspace, program string) harness.Trace {
	w.Write("await-snapshot",
		[]byte("for _ in 1 2; do touch mark; until [ "+harness.ProfileName+" -nt mark ]; do sleep 0.01; done; done"))
	return w.Trace("--snapshot-every", "50ms", "--", program)
}

func TestSites(t *testing.T) {
	for _, source := range []string{
		"programs/sites.c", "programs/sites.cpp", "programs/sites.f90", "programs/subroutines.f90",
	} {
		t.Run(filepath.Base(source), func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			trace := traceSites(w, harness.OpenMPI.Compile(t, source, "-g", "-O2", "-lhdf5_openmpi_fortran"))
			expectSites(t, trace, markedSites(t, source))
			if place := filepath.Base(source) + ":"; !strings.Contains(trace.Stderr, place) ||
				!strings.Contains(w.Render("html", harness.ProfileName), place) {
				t.Errorf("the summary or the page has no %s\n%s", place, trace.Stderr)
			}
		})
	}
}

func TestSitesWithoutLinesInTheProgram(t *testing.T) {
	const source = "programs/sites.c"
	testenv.RequireTools(t, "objcopy")
	w := harness.NewWorkspace(t)
	program, other := harness.Serial.Compile(t, source, "-g"), harness.Serial.Compile(t, source, "-g", "-O0")
	w.Run("objcopy", "--only-keep-debug", program, "app.debug")
	w.Run("objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", program, "app")
	expectSites(t, traceSites(w, w.Path("app")), markedSites(t, source))

	// The lines of another build would be wrong.
	w.Run("objcopy", "--only-keep-debug", other, "app.debug")
	var functions []harness.Site
	for _, name := range []string{"save_steps", "save_line", "save_value"} {
		functions = append(functions, harness.Site{Function: name, Binary: w.Path("app")})
	}
	expectSites(t, traceSites(w, w.Path("app")), functions)
}

func TestSitesInPython(t *testing.T) { checkPythonSites(t, debianPython, true) }

func checkPythonSites(t *testing.T, python string, hasH5py bool) {
	const source = "programs/sites.py"
	testenv.RequireTools(t, python)
	w := harness.NewWorkspace(t)
	w.Run("cp", testenv.Path("testdata", source), "sites.py")
	command, want := harness.Args(python, "sites.py", "h5py"), markedSites(t, source)
	if !hasH5py {
		command, want = command[:2], want[:2]
	}
	for i := range want {
		want[i].File = w.Path("sites.py")
	}
	trace := w.Trace("--", command)
	if *harness.Engine == harness.InProcess {
		expectSites(t, trace, want)
	} else if len(trace.Sites) > 0 {
		t.Errorf("the interpreter's own code stands as sites: %v", trace.Sites)
	}
}

func TestWorkerThreadsHaveTheLineThatWaitsForThem(t *testing.T) {
	const source = "programs/workers.py"
	testenv.RequireTools(t, debianPython)
	w, awaited := harness.NewWorkspace(t), markedSites(t, source)[0]
	w.Run("cp", awaited.File, "workers.py")
	awaited.File = w.Path("workers.py")
	var got []harness.Site
	for _, site := range w.Trace("--", debianPython, awaited.File).Sites {
		if site.Function == "awaited" || site.Function == "unawaited" {
			got = append(got, site.Site)
		}
	}
	var want []harness.Site
	if *harness.Engine == harness.InProcess {
		want = append(want, awaited)
	}
	harness.Equal(t, "the sites", got, want)
}

func TestACallThatHangsHasASiteAtASnapshotAndAfterAKill(t *testing.T) {
	const source = "programs/stuck.f90"
	for i, arguments := range [][]string{{"runtime"}, nil} {
		t.Run(fmt.Sprint(arguments), func(t *testing.T) {
			t.Parallel()
			w, want := harness.NewWorkspace(t), markedSites(t, source)[i]
			harness.Check(t, syscall.Mkfifo(w.Path("never"), 0o644))
			program := harness.Serial.Compile(t, source, "-g", "-lhdf5_serial_fortran")
			tracer := w.Tracer("--snapshot-every", "100ms", "--", program, arguments).Start()
			pid := 0
			hasSite := func() bool {
				if _, err := os.Stat(w.Path(harness.ProfileName)); err != nil {
					return false
				}
				for _, process := range w.Part().Processes {
					for _, call := range process.InFlight {
						if call.Site != (profile.Site{}) {
							pid = process.PID
							harness.Equal(t, "the line", call.Site.Line, int64(want.Line))
							return true
						}
					}
				}
				return false
			}
			eventually(t, "a snapshot with the site", hasSite)
			harness.Check(t, syscall.Kill(pid, syscall.SIGKILL))
			summary := strings.Join(strings.Fields(tracer.Wait().Stderr), " ")
			// To BPF, a kill ends a system call, and leaves a library's call in flight.
			if arguments == nil {
				harness.Contains(t, summary, fmt.Sprintf("from stuck.f90:%d in stuck", want.Line))
				harness.Contains(t, w.Render("json", harness.ProfileName), "stuck.f90")
			}
		})
	}
}
