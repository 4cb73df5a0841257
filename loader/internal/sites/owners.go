package sites

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A role says whose code a file holds.
type role int

const (
	users role = iota
	library
	// The frames beyond an interpreter's say nothing of the script that it runs.
	interpreter
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	interpreters = pattern(`^(lib)?(python|pypy|perl|ruby|julia|lua|luajit|tcl|tclsh|R|Rscript|octave|octinterp|node|java|jvm|` +
		`MATLAB|idl|bash|dash|zsh)([-.0-9].*)?$`)
	// These are known wherever a site has installed them.
	libraries = pattern(`^(ld-|mca_|lib(c|m|dl|rt|z|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|gomp|omp|iomp5|pioc|piof)[-.]|` +
		`lib(hdf5|netcdf|pnetcdf|mpi|pmpi|open-|mca_|romio|gfortran|ifcore|ifport|flang|FortranRuntime|nvf|pgf|` +
		`adios|cgns|silo|exodus|cfitsio|gdal|eccodes|petsc|boost_|darshan|[at]san|.*_intel_))`)
	// These are the same libraries, and the C library, where they are linked or compiled into the user's file.
	libraryFunctions = pattern(`^(H5[A-Z_]|h5[a-z_]+_(c|f)_?$|__h5[a-z_]+_MOD_|h5[a-z_]+_mp_|(nc|NC|nc3|NC3|nc4|NC4|ncx|ncio|` +
		`nf|nf90|ncmpi|ncmpio|nfmpi|nf90mpi|P?MPI[A-Z]*|p?mpi|ompi|mca|ADIOI?)_(put|get|open|create|close|sync|def|inq|` +
		`enddef|redef|wait|[Ff]ile|px|[A-Z])|__p?netcdf_MOD_|netcdf_mp_|_gfortran|for__?(write|read|open|close|flush)|_Fortran|` +
		`_IO_|__(libc|GI|stdio)_|__[a-z0-9_]+$|_+(start|v?f?printf|f?write|f?read|open|close|lseek|p(read|write))(64|_.*)?$|` +
		`(new_do_write|f?(open|close|read|write|sync)|p(read|write)|fflush|v?f?printf|f?puts|lseek|exit)(64)?$|` +
		`(std|__gnu_cxx|H5|HighFive|netCDF|boost|fmt)::)`)
	librarySources = pattern(`^/usr/(lib/gcc|include)/|/include/(c\+\+|highfive|boost|fmt)/|/sysroot/usr/include/|` +
		`/libgfortran/|/H5[A-Za-z0-9_]*\.(c|cpp|F90)$|/(libsrc4?|libdispatch|libhdf5)/|/netcdf-(c|fortran|cxx4)[^/]*/(fortran|cxx4)/`)
)

func roleOf(name string) role {
	base, folder := path.Base(name), path.Dir(name)
	isIn := func(top string) bool { return strings.HasPrefix(name, top) }
	switch {
	case interpreters().MatchString(base):
		return interpreter
	case libraries().MatchString(base), strings.Contains(name, "/site-packages/"), strings.Contains(name, "/dist-packages/"),
		strings.Contains(name, "/lib-dynload/"),
		slices.ContainsFunc([]string{"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib64/", "/bin/", "/sbin/"}, isIn):
		return library
	}
	// A user may install their own program with conda or Spack, but the libraries there are others'.
	for _, marker := range []string{"/../conda-meta", "/../.spack"} {
		if _, err := os.Stat(folder + marker); err == nil && strings.HasPrefix(path.Base(folder), "lib") {
			return library
		}
	}
	return users
}
