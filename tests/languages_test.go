package tests

import (
	"fmt"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// Debian's Python packages are installed for this interpreter, whichever is first on PATH.
const debianPython = "/usr/bin/python3"

func TestFortranBindings(t *testing.T) {
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		for i, binding := range []string{"mpif.h", "mpi", "mpi_f08"} {
			t.Run(binding, func(t *testing.T) {
				w := harness.NewWorkspace(t)
				program := stack.Compile(t, "programs/bindings.F90", fmt.Sprint("-DBINDING=", i+1), "-fno-inline",
					"-Wno-unused", "-J", w.Dir)
				trace := w.Trace("--layers", "mpiio,mpi", "--region", "restart::dump_state", "--",
					stack.Launch(t, 2, program))
				trace.ExpectComplete(t)
				for rank := range 2 {
					rows := trace.Calls.Rank(rank).File(w.Path("state.dat"))
					rows.Path("*dump_state*/MPI_File_write_at_all*").Expect(t, 1, 800)
					rows.Path("*dump_state*/MPI_File_read_at*").Expect(t, 1, 400)
				}
				harness.Equal(t, "messages", trace.Messages.Pairs,
					[]harness.Pair{{From: 0, To: 1, Messages: 1, Bytes: 200}})
			})
		}
	})
}

func TestH5py(t *testing.T) {
	w := harness.NewWorkspace(t)
	testenv.RequireTools(t, debianPython)
	testenv.Require(t, w.Try(debianPython, "-c", "import h5py._debian_h5py_mpi").Status == 0,
		"python3-h5py-mpi is not installed: run make setup")
	launcher := harness.OpenMPI.Launch(t, 2)
	script := harness.Args(debianPython, testenv.Path("testdata/programs/arrays.py"))
	t.Setenv("WITNESS_ALSO", linkedLibrary(t, harness.OpenMPI.Compile(t, checkpointSource), "libhdf5"))

	trace := w.Trace("--", launcher, script)
	harness.Equal(t, "calls", trace.Calls.Witnessed(), harness.Witness(t, launcher, script))
	rows := trace.Calls.File(w.Path("arrays.h5"))
	rows.Object("/fields/together").Path("H5Dwrite/MPI_File_write_at_all").Expect(t, 2, 16000)
	rows.Object("/fields/alone").Path("H5Dwrite/MPI_File_write_at").Expect(t, 2, 16000)
	rows.Object("/fields/alone").Path("H5Dread").Expect(t, 2, 16000)
	rows.Within("H5Idec_ref").Function("MPI_File_close").Expect(t, 4, 0)
}

func TestNetCDF(t *testing.T) {
	trace, rows := traceAgainstWitness(t, "programs/climate.c", harness.NetCDF, "climate.nc")
	trace.ExpectComplete(t)
	rows.Object("/temperature").Path("nc_put_vara_float/H5Dwrite/MPI_File_write_at_all").Expect(t, 2, 8000)
	rows.Object("/ocean/salinity").Path("nc_put_vara/H5Dwrite/MPI_File_write_at").Expect(t, 2, 8000)
	rows.Object("/ocean/salinity").Path("nc_get_vara_float/H5Dread").Expect(t, 2, 8000)
	rows.Object("/ocean/salinity").Path("nc_get_vara_float").Expect(t, 2, harness.Any)
	for function, calls := range map[string]int64{"nc_create_par": 2, "nc_open_par": 2, "nc_enddef": 2, "nc_sync": 2,
		"nc_close": 4} {
		rows.Path(function).Expect(t, calls, harness.Any)
	}
}

func TestPnetCDF(t *testing.T) {
	trace, rows := traceAgainstWitness(t, "programs/weather.c", harness.PnetCDF, "weather.nc")
	trace.ExpectComplete(t)
	rows.Object("/wind").Path("ncmpi_put_vara_float_all").Expect(t, 2, 8000)
	rows.Object("/rain").Path("ncmpi_iput_vara_float").Expect(t, 2, 0)
	rows.Path("ncmpi_wait_all").Expect(t, 2, 8000)
	rows.Object("/rain").Path("ncmpi_get_vara_float_all").Expect(t, 2, 8000)
	for function, calls := range map[string]int64{"ncmpi_create": 2, "ncmpi_open": 2, "ncmpi_enddef": 2,
		"ncmpi_sync": 2, "ncmpi_close": 4} {
		rows.Path(function).Expect(t, calls, harness.Any)
	}
}

// traceAgainstWitness runs a program on two ranks, and returns the rows of one of its files too.
func traceAgainstWitness(t *testing.T, source string, flags []string, file string) (harness.Trace, harness.Rows) {
	t.Helper()
	w := harness.NewWorkspace(t)
	launcher, program := harness.OpenMPI.Launch(t, 2), harness.OpenMPI.Compile(t, source, flags...)
	trace := w.Trace("--", launcher, program)
	harness.Equal(t, "calls", trace.Calls.Witnessed(), harness.Witness(t, launcher, program))
	return trace, trace.Calls.File(w.Path(file))
}

func TestPackagedApplication(t *testing.T) {
	testenv.RequireTools(t, "h5repack")
	source := harness.NewWorkspace(t)
	source.Run(harness.Serial.Compile(t, "programs/names.c"))
	command := harness.Args("h5repack", "--filter", "GZIP=1", source.Path("first.h5"), "data/packed.h5")

	w := harness.NewDataWorkspace(t)
	trace := w.Trace("--", command)
	trace.ExpectComplete(t)
	harness.Equal(t, "library calls", trace.Calls.Witnessed(),
		harness.Witness(t, harness.Args("env"), command[:4], "packed.h5"))
	harness.Equal(t, "system calls", w.Straced(trace.Calls), harness.NewDataWorkspace(t).Strace(command))
	trace.Calls.File(source.Path("first.h5")).Object("/outer/inner/nested").Path("H5Dread").Expect(t, 1, 102000)
}
