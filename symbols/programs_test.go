package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"iotrace/internal/testenv"
)

func TestWrappersGetNoProbes(t *testing.T) {
	const forwarder = `.c
#include <dlfcn.h>
#define FORWARD(name) long name(long a) { return ((long (*)(long))dlsym(RTLD_NEXT, #name))(a); }
FORWARD(PMPI_Init) FORWARD(PMPI_Finalize) FORWARD(PMPI_File_open) FORWARD(PMPI_Send) FORWARD(PMPI_Comm_rank)
FORWARD(H5Dwrite) FORWARD(H5check_version) FORWARD(nc_open) FORWARD(ncmpi_open) FORWARD(fwrite)`
	for _, path := range []string{
		compile(t, "gcc", forwarder, "-shared", "-fPIC", "-fno-builtin", "-D_GNU_SOURCE"),
		compile(t, "mpicc.openmpi", testenv.Path("testdata/witness/witness.c"), "-I/usr/include/hdf5/openmpi",
			"-shared", "-fPIC"),
	} {
		if plan := mustScan(t, path, everything(t)); len(plan.Probes) > 0 || plan.ABI != UnknownABI {
			t.Errorf("a wrapper has ABI %v and probes %v", plan.ABI, probed(plan))
		}
	}
}

const hdf5Program = `.c
#include <hdf5.h>
int main(void) { return H5Fclose(H5Fcreate("f", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)); }`

func TestStaticallyLinkedHDF5(t *testing.T) {
	for _, mode := range []string{"-pie", "-no-pie", "-static", "-static-pie"} {
		t.Run(mode, func(t *testing.T) {
			// The archive's optional filters and drivers are never run here.
			program := compile(t, "gcc", hdf5Program, mode, "-I/usr/include/hdf5/serial",
				library(t, "libhdf5_serial.a"), "-lm",
				"-Wl,--gc-sections,--unresolved-symbols=ignore-all")
			plan := mustScan(t, program, everything(t))
			names := probed(plan)
			if !slices.Contains(names, "H5Fclose") ||
				slices.Contains(names, "fwrite") != strings.Contains(mode, "static") || plan.Warnings != nil {
				t.Errorf("probes %v, warnings %q", names, plan.Warnings)
			}
			checkOffsets(t, program, plan)

			run(t, "strip", program)
			plan = mustScan(t, program, everything(t))
			if len(plan.Probes) > 0 || len(plan.Warnings) != 1 ||
				!strings.Contains(plan.Warnings[0], "stripped and has HDF5") {
				t.Errorf("stripped: probes %v, warnings %q", probed(plan), plan.Warnings)
			}
		})
	}
}

func checkOffsets(t *testing.T, path string, plan *Plan) {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(read(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	text := file.Section(".text")
	for _, probe := range plan.Probes {
		if want := probe.Address - text.Addr + text.Offset; probe.Offset != want {
			t.Errorf("%s is at offset %#x, not %#x", probe.Symbol, want, probe.Offset)
		}
	}
}

func TestStaticallyLinkedMPICH(t *testing.T) {
	program := compile(t, "mpicc.mpich",
		".c\n#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }",
		library(t, "libmpich.a"), "-Wl,--gc-sections,--unresolved-symbols=ignore-all")
	plan := mustScan(t, program, everything(t))
	if pool := addresses(t, program)["MPIR_Datatype_mem"]; plan.ABI != MPICH || plan.DatatypeBlocks != pool+16 ||
		!slices.Contains(probed(plan), mpiInit) {
		t.Errorf("ABI %v, blocks at %#x of the pool at %#x, probes %v", plan.ABI, plan.DatatypeBlocks, pool,
			probed(plan))
	}
	run(t, "strip", program)
	if plan = mustScan(t, program, everything(t)); len(plan.Warnings) != 1 ||
		!strings.Contains(plan.Warnings[0], "has MPI linked") {
		t.Errorf("stripped: warnings %q", plan.Warnings)
	}
}

// Debian's static libraries cannot go into a shared one, so these have only their traces.
func TestALibraryThatHidesAnother(t *testing.T) {
	for name, traces := range map[string][2]string{
		"HDF5":    {"ftruncate", "Virtual File Layer"},
		"netCDF":  {"lseek", "NCRCENV_IGNORE"},
		"PnetCDF": {"MPI_File_open", "PNETCDF_SAFE_MODE"},
		"MPI":     {"gethostname", mpichSignature},
	} {
		source := fmt.Sprintf(".c\nint %s();\nconst char *save(void) { return %[1]s() ? %q : 0; }", traces[0],
			traces[1])
		plan := mustScan(t, compile(t, "gcc", source, "-shared", "-fPIC", "-s"), everything(t))
		if len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0], "has "+name+" linked") {
			t.Errorf("%s: warnings %q", name, plan.Warnings)
		}
	}
}

func TestStrippedProgramsWithNothingHiddenAreQuiet(t *testing.T) {
	static := compile(t, "gcc", ".c\nint main(void) { return 0; }", "-static", "-s")
	if plan := mustScan(t, static, everything(t)); len(plan.Warnings) != 1 ||
		!strings.Contains(plan.Warnings[0], "has stdio linked") {
		t.Errorf("with stdio requested, the warnings are %q", plan.Warnings)
	}
	request := everything(t)
	maps.DeleteFunc(request.Symbols, func(name string, _ int) bool { return familyOf(name) == stdio })
	for _, program := range []string{
		static,
		compile(t, "gcc", hdf5Program, "-s", "-I/usr/include/hdf5/serial", "-lhdf5_serial"),
	} {
		if plan := mustScan(t, program, request); len(plan.Warnings)+len(plan.Probes) > 0 {
			t.Errorf("probes %v, warnings %q", probed(plan), plan.Warnings)
		}
	}
}

func TestForeignFilesWarnOnlyOfTracedFunctions(t *testing.T) {
	for name, warnings := range map[string]int{"libhdf5_serial.so": 1, "libz.so.1": 0} {
		for _, field := range []int{elf.EI_CLASS, 18} {
			data := read(t, library(t, name))
			data[field] = 1
			plan, err := scanELF(bytes.NewReader(data), int64(len(data)), hostMachine, everything(t))
			if err != nil || len(plan.Probes) > 0 || len(plan.Warnings) != warnings {
				t.Errorf("%s: %+v, %v", name, plan, err)
			}
		}
	}
}

func TestSymbolVersions(t *testing.T) {
	script := write(t, t.TempDir()+"/versions",
		[]byte("OLD { global: apart; chained; }; NEW { global: apart; chained; chosen; local: *; } OLD;"))
	path := compile(t, "gcc", `.c
#define VERSION(name) __attribute__((symver(name), noipa))
VERSION("apart@OLD") int apart_old(int a) { return a + 1; }
VERSION("apart@@NEW") int apart_new(int a) { return a + 2; }
VERSION("chained@@NEW") int chained_new(int a) { return a + 3; }
VERSION("chained@OLD") int chained_old(int a) { return chained_new(a) + 4; }
static void *resolve(void) { return apart_new; }
int chosen(int) __attribute__((ifunc("resolve")));`, "-O2", "-shared", "-fPIC", "-Wl,--version-script="+script)
	plan := mustScan(t, path, Request{Symbols: map[string]int{"apart": 0, "chained": 1, "chosen": 2}})
	if got := probed(plan); !slices.Equal(got, []string{"apart", "apart", "chained"}) {
		t.Errorf("probes are %v", got)
	}
}
