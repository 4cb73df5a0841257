package symbols

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestLibrariesAgreeWithNm(t *testing.T) {
	for _, c := range []struct {
		name, example string
		abi           ABI
	}{
		{"libmpi.so.40", "PMPI_File_write_at", OpenMPI},
		{"libmpich.so", "PMPI_File_write_at_c", MPICH},
		{"libsimgrid.so", "PMPI_File_read", SimGrid},
		{"libhdf5_openmpi.so", "H5FD_truncate", UnknownABI},
		{"libhdf5_serial.so", "H5Dwrite", UnknownABI},
		{"libnetcdf_mpi.so", "nc_put_vara_double", UnknownABI},
		{"libpnetcdf.so", "ncmpi_put_vara_double_all", UnknownABI},
		{"libc.so.6", "fwrite", UnknownABI},
		{"libstdc++.so.6", "__cxa_begin_catch", UnknownABI},
	} {
		t.Run(c.name, func(t *testing.T) {
			path, request := library(t, c.name), everything(t)
			plan, table := mustScan(t, path, request), addresses(t, "-D", path)
			lowest := map[uint64]int{}
			for name, number := range request.Symbols {
				if other, seen := lowest[table[name]]; table[name] != 0 && (!seen || number < other) {
					lowest[table[name]] = number
				}
			}
			got := map[uint64]int{}
			for _, probe := range plan.Probes {
				got[table[probe.Symbol]] = probe.Function
				if probe.Address-table[probe.Symbol] > 64 {
					t.Errorf("%s is probed at %#x, far from %#x", probe.Symbol, probe.Address, table[probe.Symbol])
				}
			}
			if diff := cmp.Diff(lowest, got); diff != "" || len(plan.Probes) != len(lowest) {
				t.Errorf("%d probes for %d addresses (-nm +plan):\n%s", len(plan.Probes), len(lowest), diff)
			}
			if !slices.Contains(probed(plan), c.example) || plan.ABI != c.abi ||
				len(plan.Warnings) != map[ABI]int{SimGrid: 1}[c.abi] {
				t.Errorf("want %s and ABI %v; got ABI %v and warnings %q", c.example, c.abi, plan.ABI, plan.Warnings)
			}
			if plan.Coroutines != (c.abi == SimGrid) {
				t.Errorf("coroutines is %v", plan.Coroutines)
			}
		})
	}
}

func disassemble(t *testing.T, path string) map[uint64]string {
	t.Helper()
	listing := map[uint64]string{}
	for line := range strings.Lines(run(t, "objdump", "-d", "--no-show-raw-insn", path)) {
		if address, text, ok := strings.Cut(strings.TrimSpace(line), ":\t"); ok {
			number, _ := strconv.ParseUint(address, 16, 64)
			listing[number] = text
		}
	}
	return listing
}

func TestPlacesAgreeWithObjdump(t *testing.T) {
	requireAMD64(t)
	for _, name := range []string{"libmpi.so.40", "libnetcdf_mpi.so"} {
		path, request := library(t, name), everything(t)
		listing := disassemble(t, path)
		emulated := regexp.MustCompile(`^(push +%|(j[a-z]+|call) +[0-9a-f]|nop$)`)
		for _, probe := range mustScan(t, path, request).Probes {
			if text := listing[probe.Address]; text == "" || emulated.MatchString(text) != probe.Emulated {
				t.Errorf("%s: emulated is %v at %q", probe.Symbol, probe.Emulated, text)
			}
			if len(probe.Exits)+len(probe.TailJumps) == 0 {
				t.Errorf("%s has no exit", probe.Symbol)
			}
			for _, exit := range probe.Exits {
				// The entries of Open MPI's error handlers need not be emulated, as they are rarely reached.
				text := listing[exit.Address]
				if text == "" || exit.Addend != -1 && emulated.MatchString(text) != exit.Emulated {
					t.Errorf("%s: the exit %+v is at %q", probe.Symbol, exit, text)
				}
			}
			for _, offset := range probe.TailJumps {
				if text := listing[offset+probe.Address-probe.Offset]; !strings.Contains(text, "jmp") {
					t.Errorf("%s: want a jump at %#x, got %q", probe.Symbol, offset, text)
				}
			}
		}
	}
}

func TestBindingsAndOrdinaryToolsAreQuiet(t *testing.T) {
	self, _ := os.Executable()
	paths := []string{"/bin/ls", "/bin/bash", self, "helpers_test.go", os.DevNull, t.TempDir()}
	for _, name := range []string{
		"libmpi_cxx.so", "libmpichcxx.so", "libmpi_mpifh.so", "libmpichfort.so", "libhdf5_openmpi_cpp.so",
		"libhdf5_openmpi_fortran.so",
	} {
		paths = append(paths, library(t, name))
	}
	for _, path := range paths {
		if diff := cmp.Diff(&Plan{}, mustScan(t, path, everything(t)),
			cmpopts.IgnoreFields(Plan{}, "IsStatic")); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestSectionHeadersAreNotNeeded(t *testing.T) {
	request := everything(t)
	for _, name := range []string{"libmpi.so.40", "libc.so.6"} {
		path := library(t, name)
		data := read(t, path)
		clear(data[40:48])
		clear(data[58:64])
		renamed := write(t, filepath.Join(t.TempDir(), "renamed"), data)
		if diff := cmp.Diff(mustScan(t, path, request), mustScan(t, renamed, request)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestMPICHDatatypePoolHoldsSizes(t *testing.T) {
	checkDatatypePool(t, "mpicc.mpich", library(t, "libmpich.so"))
}

func checkDatatypePool(t *testing.T, compiler, path string, flags ...string) {
	t.Helper()
	plan := mustScan(t, path, Request{})
	program := compile(t, compiler, "testdata/datatypes.c", append(flags, "-fPIE", "-pie")...)
	arguments := fmt.Sprint(addresses(t, "-D", path)[mpiInit], plan.DatatypePool, plan.DatatypeBlocks,
		plan.DatatypeSizeOffset)
	if got := run(t, program, strings.Fields(arguments)...); got != "3000 of 3000\n" {
		t.Errorf("with %s, the right sizes are %s", arguments, got)
	}
}

func TestSimGridDatatypeSizeOffset(t *testing.T) {
	requireAMD64(t)
	path := library(t, "libsimgrid.so")
	load := fmt.Sprintf("mov    %#x(%%rdi),", mustScan(t, path, Request{}).DatatypeSizeOffset)
	start := addresses(t, "-D", path)[mpiTypeSize]
	listing := run(t, "objdump", "-d", fmt.Sprint("--start-address=", start), fmt.Sprint("--stop-address=", start+256),
		path)
	if !strings.Contains(listing, load) {
		t.Errorf("%s has no %q:\n%s", mpiTypeSize, load, listing)
	}
}

func BenchmarkScan(b *testing.B) {
	for _, name := range []string{"libz.so.1", "libcrypto.so.3", "libhdf5_openmpi.so", "libmpi.so.40", "libmpich.so"} {
		for _, regions := range [][]string{nil, {"write_checkpoint"}} {
			b.Run(fmt.Sprint(name, regions), func(b *testing.B) {
				path, request := library(b, name), everything(b)
				request.Regions = regions
				for b.Loop() {
					mustScan(b, path, request)
				}
			})
		}
	}
}
