package harness

import (
	"path/filepath"
	"testing"

	"iotrace/internal/testenv"
)

// A Stack is an MPI implementation and the HDF5 built for it.
type Stack struct {
	Name        string
	CC, CXX, FC []string
	// HDF5 holds the compiler's and the linker's flags.
	HDF5     []string
	Launcher []string
	// Python is empty for Debian's.
	Python string
}

var (
	// Four ranks share the cores of a small machine, so a waiting one must yield.
	openMPIFlags = Args("--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--mca", "mpi_yield_when_idle",
		"1")
	// GCC takes MPICH's MPI_STATUSES_IGNORE for an empty array.
	mpichFlags = Args("-Wno-stringop-overflow")
)

// Debian's stacks. OpenMPI does its I/O with ompio.
var (
	OpenMPI = Stack{
		Name: "openmpi", CC: Args("mpicc.openmpi"), CXX: Args("mpicxx.openmpi", "-DOMPI_SKIP_MPICXX"),
		FC:   Args("mpifort.openmpi"),
		HDF5: debianHDF5("openmpi"), Launcher: Args("mpirun.openmpi", openMPIFlags),
	}
	ROMIO = OpenMPI.With("openmpi-romio", "--mca", "io", "romio321")
	MPICH = Stack{
		Name: "mpich", CC: Args("mpicc.mpich", mpichFlags), CXX: Args("mpicxx.mpich", mpichFlags),
		FC:   Args("mpifort.mpich"),
		HDF5: debianHDF5("mpich"), Launcher: Args("mpirun.mpich"),
	}
	Serial = Stack{Name: "serial", CC: Args("gcc"), CXX: Args("g++"), FC: Args("gfortran"), HDF5: debianHDF5("serial")}
)

func debianHDF5(flavour string) []string {
	return Args("-I/usr/include/hdf5/"+flavour, "-lhdf5_"+flavour)
}

// StaticHDF5 returns the flags for Compile that link one of Debian's HDF5
// flavours (openmpi, mpich or serial) into the program, as h5pcc does.
func StaticHDF5(flavour string) []string {
	return Args("-l:libhdf5_"+flavour+".a", "-lsz", "-lz", "-lm", "-lcurl", "-lcrypto")
}

// Flags for Compile. Debian builds both libraries for Open MPI only.
var (
	NetCDF  = Args("-I/usr/lib/x86_64-linux-gnu/netcdf/mpi/include", "-lnetcdf_mpi")
	PnetCDF = Args("-lpnetcdf")
)

// Conda returns the stack in a conda environment, built for with the system's C compiler.
func Conda(prefix string) Stack {
	lib := filepath.Join(prefix, "lib")
	stack := Stack{
		Name: filepath.Base(prefix),
		CC: Args("gcc", mpichFlags, "-I"+filepath.Join(prefix, "include"), "-L"+lib, "-Wl,-rpath,"+lib,
			"-Wl,--allow-shlib-undefined"),
		HDF5:     Args("-lhdf5", "-lmpi"),
		Launcher: Args(filepath.Join(prefix, "bin", "mpirun")),
	}
	if matches, _ := filepath.Glob(filepath.Join(prefix, "bin", "ompi_info")); len(matches) > 0 {
		return stack.With(stack.Name, openMPIFlags...)
	}
	return stack
}

// With returns the stack under another name, with more flags for its launcher.
func (s Stack) With(name string, launcherFlags ...string) Stack {
	s.Name, s.Launcher = name, Args(s.Launcher, launcherFlags)
	return s
}

// Launch returns the command line that runs a program on some ranks.
func (s Stack) Launch(t testing.TB, ranks int, command ...any) []string {
	t.Helper()
	testenv.RequireTools(t, s.Launcher[0])
	return Args(s.Launcher, "-n", ranks, Args(command...))
}

// Each runs a subtest for each stack.
func Each(t *testing.T, stacks []Stack, test func(*testing.T, Stack)) {
	t.Helper()
	for _, stack := range stacks {
		t.Run(stack.Name, func(t *testing.T) { test(t, stack) })
	}
}
