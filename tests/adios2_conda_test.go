//go:build conda

package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

const (
	adios2Put = "adios2::Engine::Put"
	adios2Get = "adios2::Engine::Get"
)

// adios2Library returns the flag that links one of ADIOS2's libraries, whose names depend on the release.
func adios2Library(t *testing.T, prefix, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(prefix, "lib", "libadios2_"+pattern+".so"))
	if len(found) == 0 {
		t.Fatalf("%s has no libadios2_%s.so", prefix, pattern)
	}
	return "-l:" + filepath.Base(found[0])
}

func TestCondaADIOS2(t *testing.T) {
	prefixes, _ := filepath.Glob(filepath.Join(*condaDir, "adios2-*"))
	if len(prefixes) == 0 {
		t.Fatalf("there is no ADIOS2 in %q: run make test-conda", *condaDir)
	}
	for _, prefix := range prefixes {
		stack := harness.Conda(prefix)
		stack.HDF5 = nil
		stack.CXX = harness.Args("g++", "-DADIOS2_USE_MPI", "-DOMPI_SKIP_MPICXX", stack.CC[1:])
		stack.FC = harness.Args("gfortran", "-I"+filepath.Join(prefix, "include", "adios2", "fortran"), stack.CC[2:])
		for _, engine := range []string{"BP4", "BP5", "HDF5"} {
			if engine == "BP5" && strings.HasSuffix(prefix, "2.8") {
				continue // It was an experiment then, and fails with today's MPICH.
			}
			t.Run(stack.Name+"/C++/"+engine, func(t *testing.T) {
				program := stack.Compile(t, "adios2/fields.cpp",
					adios2Library(t, prefix, "cxx*_mpi"), adios2Library(t, prefix, "cxx*"), "-lmpi")
				checkADIOS2Fields(t, stack.Launch(t, 2, program, engine, "fields."+engine), engine)
			})
		}
		t.Run(stack.Name+"/C", func(t *testing.T) {
			checkADIOS2Series(t, 1, stack.Compile(t, "adios2/series.c", "-ladios2_c"))
		})
		t.Run(stack.Name+"/Fortran", func(t *testing.T) {
			checkADIOS2Series(t, 3, stack.Compile(t, "adios2/series.f90", "-ladios2_fortran"))
		})
		// Streams came with 2.10.
		if !strings.HasSuffix(prefix, "2.8") {
			t.Run(stack.Name+"/Python", func(t *testing.T) {
				checkADIOS2Series(t, 3, filepath.Join(prefix, "bin", "python3"),
					testenv.Path("testdata/adios2/series.py"))
			})
		}
	}
}

func checkADIOS2Series(t *testing.T, gets int64, command ...any) {
	const steps, bytes = 3, 3 * 8000
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", harness.Args(command...))
	trace.ExpectComplete(t)
	rows := trace.Calls.File(w.Path("series.bp"))
	rows.Object("/values").Path(adios2Put).Expect(t, steps, bytes)
	rows.Object("/values").Path(adios2Get).Expect(t, gets, bytes)
	rows.Path("adios2::IO::Open").Expect(t, 2, harness.Any)
	rows.Path("adios2::Engine::Close").Expect(t, 2, harness.Any)
	expectADIOS2WroteItsData(t, w, trace.Calls, "series.bp/data.0")
}

func checkADIOS2Fields(t *testing.T, command []string, engine string) {
	const steps, ranks = 3, 2
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", command)
	// In 2.10 a get ends in a jump, and BPF is late to probe where it returns if the launcher allows no pause.
	if len(trace.Warnings) != 1 || !trace.Warns("ended in a jump") {
		trace.ExpectComplete(t)
	}
	name := "fields." + engine
	for rank := range int64(ranks) {
		rows := trace.Calls.Rank(int(rank)).File(w.Path(name))
		puts := map[string]int64{"/temperature": 100 * 50 * 8, "/mesh/wave": 100 * 8, "/step": 4, "/title": 7}
		gets := map[string]int64{"/temperature": 50 * 50 * 8, "/title": 0}
		if engine != "HDF5" {
			puts["/particles"], gets["/particles"] = 20*(rank+1), 20*(ranks-rank)
		}
		for function, sizes := range map[string]map[string]int64{adios2Put: puts, adios2Get: gets} {
			rows.Path(function).Expect(t, int64(steps*len(sizes)), harness.Any)
			for variable, size := range sizes {
				rows.Path(function).Object(variable).Expect(t, steps, steps*size)
			}
		}
		for function, calls := range map[string]int64{
			"IO::Open": 2, "Engine::BeginStep": 2 * steps, "Engine::EndStep": 2 * steps,
			"Engine::PerformPuts": steps, "Engine::PerformGets": steps, "Engine::Close": 2,
		} {
			rows.Function("adios2::"+function).Expect(t, calls, harness.Any)
		}
		failed := trace.Calls.Rank(int(rank)).File(w.Path("absent.bp")).Path("adios2::IO::Open")
		harness.Equal(t, "failed opens", failed.Sum().Errors, 1)
	}
	if engine == "HDF5" {
		trace.Calls.Object("/Step0/temperature").Path(adios2Put+"/H5Dwrite").Expect(t, ranks, harness.Any)
	} else {
		expectADIOS2WroteItsData(t, w, trace.Calls, name+"/data.0")
	}
	expectTimesNest(t, trace.Calls)
}

// The file also holds headers and holes.
func expectADIOS2WroteItsData(t *testing.T, w harness.Workspace, rows harness.Rows, name string) {
	t.Helper()
	arrays := rows.Where(func(r harness.Row) bool { return r.Object == "/temperature" || r.Object == "/values" })
	values, size := arrays.Path(adios2Put).Sum().Bytes, int64(len(w.Read(name)))
	written := rows.File(w.Path(name)).Within("adios2::*").Function("*write*").Sum().Bytes
	if written < values || written > size {
		t.Errorf("the calls beneath ADIOS2 wrote %d bytes, for %d of values in a file of %d", written, values, size)
	}
}
