package sites

import (
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

func TestRoles(t *testing.T) {
	for name, want := range map[string]role{
		"/home/a/model":                                 users,
		"/home/a/lib/libmodel.so":                       users,
		"/home/a/libclimate.so":                         users,
		"/opt/hdf5/lib/libhdf5_fortran.so.310":          library,
		"/opt/gcc/lib64/libgfortran.so.5":               library,
		"/usr/bin/h5repack":                             library,
		"/env/lib/python3.12/site-packages/h5py/h5d.so": library,
		"/env/bin/python3.12":                           interpreter,
		"/env/lib/libpython3.12.so.1.0":                 interpreter,
	} {
		if got := roleOf(name); got != want {
			t.Errorf("%s has the role %d, want %d", name, got, want)
		}
	}
}

func TestLibrariesInTheUsersFile(t *testing.T) {
	for name, want := range map[string]bool{
		"H5Dwrite": true, "H5::DataSet::write": true, "h5dwrite_f_c": true, "nf90_put_var_1d": true,
		"_gfortran_st_write":     true,
		"__netcdf_MOD_nf90_open": true, "std::ostream::flush": true, "__fopen_internal": true, "MPI_File_write": true,
		"main": false, "write_step": false, "open_output": false, "__output_MOD_save": false, "model::Log::save": false,
	} {
		if got := libraryFunctions().MatchString(name); got != want {
			t.Errorf("%s counts as a library's: %t, want %t", name, got, want)
		}
	}
}

// A process can write anything into its samples.
func TestAnySampleGivesASiteInItsOwnCodeOrNone(t *testing.T) {
	const name = "/proc/self/exe"
	handle, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer handle.Close()
	code, table := CodeOf(handle, name)[0], New()
	space := table.AddCode(nil, code.Note(1, os.Getpid(), 0))
	address := rapid.OneOf(rapid.Uint64(), rapid.Uint64Range(code.Start+1, code.End))
	rapid.Check(t, func(t *rapid.T) {
		origin := records.Origin{Pc: address.Draw(t, "pc"), Sp: address.Draw(t, "sp"), Fp: address.Draw(t, "fp")}
		stack := rapid.SliceOf(rapid.Byte()).Draw(t, "stack")
		note := slices.Concat(records.Encode(&records.StackHead{
			Origin: origin, IsSplit: rapid.Uint64Max(1).Draw(t, "split"),
		}), stack)
		number := table.AddStack(space, note)
		for _, p := range table.places[number] {
			if p.address < code.Start || p.address >= code.End {
				t.Fatalf("the frame at %#x is outside the code", p.address)
			}
		}
	})
	if sites := table.Sites(); sites[0] != (profile.Site{}) || len(sites) < 2 {
		t.Errorf("the sites are %v, want the unknown one and others", sites)
	}
}
