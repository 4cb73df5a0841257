package symbols

import (
	"slices"
	"strings"
	"testing"
)

func checkRegions(t *testing.T, path string, cases map[string]string) {
	t.Helper()
	for pattern, want := range cases {
		var names []string
		for _, probe := range mustScan(t, path, Request{Regions: []string{pattern}}).Probes {
			names = append(names, probe.Region)
			if probe.Function != -1 || !slices.Equal(probe.Patterns, []string{pattern}) || probe.Undecodable {
				t.Errorf("%s: %+v", pattern, probe)
			}
		}
		slices.Sort(names)
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
}

func checkNear(t *testing.T, path string, cases map[string]string) {
	t.Helper()
	for pattern, want := range cases {
		plan := mustScan(t, path, Request{Regions: []string{pattern}})
		if near := plan.NearRegions[pattern]; len(plan.Probes) > 0 || len(near) == 0 || near[0] != want {
			t.Errorf("%s: matches %v and is near %q, want %s", pattern, probed(plan), near, want)
		}
	}
}

func TestCRegions(t *testing.T) {
	path := compile(t, "gcc", `.c
void write_checkpoint(void) {} static void write_log(void) {} void step1(void) {} void step2(void) {}
int main(void) { write_log(); }`)
	checkRegions(t, path, map[string]string{
		"write_checkpoint": "write_checkpoint", "write_*": "write_checkpoint write_log", "step?": "step1 step2",
		"step[!1]": "step2", "step[1-2]": "step1 step2", "main": "main",
		"WRITE_LOG": "", "_start": "", "write": "", "[": "", "": "", "__libc_start_main": "",
	})
	checkNear(t, path, map[string]string{
		"write_chekpoint": "write_checkpoint", "checkpoint": "write_checkpoint", "WRITE_LOG": "write_log",
		"mian":       "main",
		"wirte_log*": "write_log",
	})
}

func TestCPlusPlusRegions(t *testing.T) {
	path := compile(t, "g++", `.cc
namespace io {
struct Other { virtual void other() {} };
struct Base { virtual void flush(bool); };
void Base::flush(bool) {}
struct Writer : Other, Base {
	void flush(bool) override;
	int size() const;
	int operator[](int);
};
void Writer::flush(bool b) { if (b) throw 1; }
int Writer::size() const { return 0; }
int Writer::operator[](int) { return 0; }
template <class T> T save(T t) { return t; }
void put(char *) {} void put(char **) {} void put(Writer &, int) {}
[[gnu::abi_tag("v2")]] void tagged() {}
}
namespace { void hidden() {} }
int main() { io::Writer w; hidden(); io::save(1); io::save(1.0); }`)
	checkRegions(t, path, map[string]string{
		"io::Writer::flush": "io::Writer::flush", "Writer::flush(bool)": "io::Writer::flush",
		"_ZN2io6Writer5flushEb": "io::Writer::flush",
		"flush":                 "io::Base::flush io::Writer::flush",
		"*Writer*":              "io::Writer::flush io::Writer::operator[] io::Writer::size",
		"size()":                "io::Writer::size", "Writer::size() const": "io::Writer::size",
		"Writer::operator[]": "io::Writer::operator[]",
		"save":               "io::save<double> io::save<int>", "io::save<int>": "io::save<int>",
		"int io::save<int>(int)": "io::save<int>",
		"put(char*)":             "io::put", "put(io::Writer &, int)": "io::put", "put(*)": "io::put io::put io::put",
		"tagged": "io::tagged", "hidden": "(anonymous namespace)::hidden", "o::put": "",
	})
	checkNear(t, path, map[string]string{"io::Writer::siez_": "io::Writer::size", "Wrong::tagged": "io::tagged",
		"taggd()": "io::tagged"})
}

func TestFortranRegions(t *testing.T) {
	path := compile(t, "gfortran", `.f90
module output
contains
  subroutine Write_Restart
  end subroutine
end module
subroutine Solve
end subroutine
subroutine intel() bind(c, name="grid_mp_refine_")
end subroutine
program main
  call inner
contains
  subroutine inner
  end subroutine
end program
`, "-J"+t.TempDir())
	const restart = "output::write_restart"
	checkRegions(t, path, map[string]string{
		"Write_Restart": restart, "OUTPUT::write_restart": restart, "__output_MOD_write_restart": restart,
		"output::*": restart,
		"WRITE_*":   restart, "solve": "solve", "SOLVE": "solve", "solve_": "solve", "Refine": "grid::refine",
		"inner": "inner",
	})
	checkNear(t, path, map[string]string{"write_restrat": restart, "Solver": "solve"})
}

func TestClonesCountOnce(t *testing.T) {
	requireAMD64(t)
	path := compile(t, "gcc", `.s
.macro function name, body:vararg
.type \name, @function
\name: \body
ret
.size \name, . - \name
.endm
function whole, jne whole.part.0
function whole.part.0, jne whole.part.0.cold
function whole.part.0.cold, nop
function split, jne split.part.0
function split.part.0, nop
function special.constprop.0.isra.0, nop
function caller, call split.part.0
`, "-shared", "-Wl,-z,noexecstack")
	got := probed(mustScan(t, path, Request{Regions: []string{"whole", "split", "special"}}))
	if want := []string{"special.constprop.0.isra.0", "split.part.0", "whole"}; !slices.Equal(got, want) {
		t.Errorf("probes are %v, want %v", got, want)
	}
}

func TestRegionYieldsToCatalog(t *testing.T) {
	request := Request{Symbols: map[string]int{"PMPI_Barrier": 7}, Regions: []string{"MPI_Barrier"}}
	probes := mustScan(t, library(t, "libmpi.so.40"), request).Probes
	if len(probes) != 1 || probes[0].Function != 7 || !slices.Equal(probes[0].Patterns, request.Regions) {
		t.Errorf("probes are %+v", probes)
	}
}

func TestFunctionsThatReturnTwiceAreNoRegions(t *testing.T) {
	checkRegions(t, library(t, "libc.so.6"),
		map[string]string{"*setjmp": "", "vfork": "", "swapcontext": "", "mkstemp": "mkstemp"})
}
