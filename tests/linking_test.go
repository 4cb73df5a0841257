package tests

import (
	"bytes"
	"path/filepath"
	"regexp"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestLibrariesAreFoundHoweverTheyAreLoaded(t *testing.T) {
	stack := harness.MPICH
	program := stack.Compile(t, checkpointSource)
	witnessed := harness.Witness(t, stack.Launch(t, 2), program, "c.h5")
	preloading := func(t *testing.T, source string) []string {
		return harness.Args("env", "LD_PRELOAD="+stack.Compile(t, source, "-O2", "-shared", "-fPIC"), program)
	}

	for name, command := range map[string]func(*testing.T, harness.Workspace) []string{
		"static HDF5": func(t *testing.T, _ harness.Workspace) []string {
			return harness.Args(stack.Compile(t, checkpointSource, harness.StaticHDF5("mpich")...))
		},
		"static HDF5 and MPI": func(t *testing.T, _ harness.Workspace) []string {
			flags := harness.Args(harness.StaticHDF5("mpich"), "-no-pie", "-l:libmpich.a", "-lhwloc", "-l:libucp.so.0",
				"-l:libucs.so.0")
			return harness.Args(stack.Compile(t, checkpointSource, flags...))
		},
		"dlopen": func(t *testing.T, _ harness.Workspace) []string {
			return harness.Args(harness.Serial.Compile(t, "programs/load.c"),
				stack.Compile(t, checkpointSource, "-shared", "-fPIC"))
		},
		"renamed": func(t *testing.T, w harness.Workspace) []string {
			rename := func(content []byte) []byte {
				return bytes.ReplaceAll(content, []byte("libhdf5_mpich.so"), []byte("libdata-5f3a9.so"))
			}
			library := linkedLibrary(t, program, "libhdf5")
			w.Write(string(rename([]byte(filepath.Base(library)))), rename(w.Read(library)))
			return harness.Args("env", "LD_LIBRARY_PATH="+w.Dir, w.Write("program", rename(w.Read(program))))
		},
		"wrapper script": func(t *testing.T, w harness.Workspace) []string {
			for _, prefix := range []string{"libhdf5", "libmpich"} {
				library := linkedLibrary(t, program, prefix)
				w.Write(filepath.Base(library), w.Read(library))
			}
			return harness.Args(w.Write("wrapper",
				[]byte("#!/bin/sh\nexport LD_LIBRARY_PATH=$PWD\n"+program+" \"$@\"\nexit $?\n")))
		},
		"preloaded PMPI wrapper": func(t *testing.T,
			_ harness.Workspace) []string {
			return preloading(t, "programs/pmpi_wrapper.c")
		},
		"preloaded interposer": func(t *testing.T,
			_ harness.Workspace) []string {
			return preloading(t, "witness/witness.c")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			trace := w.Trace("--", stack.Launch(t, 2, command(t, w), "c.h5"))
			trace.ExpectComplete(t)
			harness.Equal(t, "calls", trace.Calls.Witnessed(), witnessed)
			trace.Calls.File(w.Path("c.h5")).Object("/step0").Path("H5Dwrite").Expect(t, 2, 2*8192)
			harness.Equal(t, "ranks", len(trace.Ranks), 2)
		})
	}
}

func linkedLibrary(t *testing.T, program, prefix string) string {
	t.Helper()
	listing := harness.NewWorkspace(t).Run("ldd", program).Stdout
	match := regexp.MustCompile(prefix + `\S* => (\S+)`).FindStringSubmatch(listing)
	if match == nil {
		t.Fatalf("%s is not linked with %s:\n%s", program, prefix, listing)
	}
	return match[1]
}

func TestAStrippedStaticProgramGivesAWarning(t *testing.T) {
	w := harness.NewWorkspace(t)
	program := harness.Serial.Compile(t, "programs/variants.c", harness.Args(harness.StaticHDF5("serial"), "-s")...)
	trace := w.Trace("--", program)
	if trace.Complete || !trace.Warns(program) {
		t.Errorf("complete is %v, and the warnings are %q", trace.Complete, trace.Warnings)
	}
	harness.Contains(t, trace.Stderr, "strip")
	trace.Calls.File(w.Path("variants.h5")).Path("pread64").Expect(t, 1, 100000)

	plan := w.Try(harness.Iotrace(t), "probes", program)
	harness.Contains(t, plan.Stdout+plan.Stderr, "strip")
}

func TestProbesShowsThePlan(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireTools(t, "ldd")
	program := harness.OpenMPI.Compile(t, checkpointSource)
	plan := harness.NewWorkspace(t).Run(harness.Iotrace(t), "probes", program).Stdout
	harness.Contains(t, plan, "libhdf5", "H5Dwrite", "MPI_File_write_at_all")
}
