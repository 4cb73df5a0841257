package tests

import (
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// No distribution has Open MPI 6 yet, so this runs on a stand-in.
func TestOpenMPI6sLibrariesGiveBytesAndPeers(t *testing.T) {
	for library, flags := range map[string][]string{"libmpi.so.80": nil, "libmpi_abi.so.1": {"-DSTANDARD"}} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			testenv.RequireTools(t, "gcc")
			w := harness.NewWorkspace(t)
			compile := harness.Args("gcc", "-O1", "-Wall", "-Werror", flags, "-Wl,-rpath,"+w.Dir,
				testenv.Path("testdata/programs/openmpi6.c"))
			w.Run(compile, "-DCORE", "-shared", "-fPIC", "-o", "libopen_mpi.so")
			w.Run(compile, "-DFRONT", "-shared", "-fPIC", "-Wl,-soname,"+library, "-o", library, "-L.", "-lopen_mpi")
			w.Run(compile, "-o", "app", library, "-L.", "-lopen_mpi")
			trace := w.Trace("--layers", "mpiio,posix,mpi", "--", "./app")
			trace.ExpectComplete(t)
			trace.Calls.Path("MPI_File_write_at").Expect(t, 2, 3*8+5*40)
			harness.Equal(t, "messages", trace.Messages.Pairs, []harness.Pair{{Messages: 1, Bytes: 2 * 40}})
		})
	}
}
