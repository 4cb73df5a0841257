package sites

import (
	"os"
	"path"
	"regexp"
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

// anyOf is compiled at its first use, which spares a short run the time.
func anyOf(expressions ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(expressions, "|")) })
}

var (
	interpreters = anyOf(
		`^(lib)?(python|pypy|perl|ruby|julia|lua|luajit|tcl|tclsh|R|Rscript)([-.0-9].*)?$`,
		`^(lib)?(octave|octinterp|node|java|jvm|MATLAB|idl|bash|dash|zsh)([-.0-9].*)?$`)
	// These are known wherever a cluster has installed them.
	libraries = anyOf(
		`^ld-|^lib(c|m|dl|rt|z|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|gomp|omp|iomp5|[at]san)[-.]`,
		`^lib(gfortran|ifcore|ifport|flang|FortranRuntime|nvf|pgf)`,
		`^mca_|^lib(mpi|pmpi|open-|mca_|romio)`,
		`^lib(hdf5|netcdf|pnetcdf|pio[cf][-.]|adios|cgns|silo|exodus|cfitsio|gdal|eccodes|petsc|boost_|darshan)`,
		`/(site-packages|dist-packages|lib-dynload)/`, `^/(usr/)?(lib[^/]*|s?bin)/`)
	// These are the same libraries where they are linked or compiled into the user's file.
	libraryFunctions = anyOf(
		`^H5[A-Z_]|^h5[a-z_]+_(c|f)_?$|^__h5[a-z_]+_MOD_|^h5[a-z_]+_mp_`,
		`^(nc|NC|ncio|nf|nf90|ncmpio?|nfmpi|nf90mpi)[34]?_`+
			`(put|get|open|create|close|sync|def|inq|enddef|redef|wait|px)`,
		`^__p?netcdf_MOD_|^netcdf_mp_|^P?MPI[A-Z]*_[A-Z]|^[op]?mpi_file_|^mca_|^ADIOI?_`,
		`^_gfortran|^_Fortran|^for__?(write|read|open|close|flush)`,
		`^_IO_|^__GI_|^__[a-z0-9_]+$|^_(start|exit)$|^new_do_write$`,
		`^(f?(open|close|read|write|sync)|p(read|write)|fflush|v?f?printf|f?puts|lseek|exit)(64)?$`,
		`^(std|__gnu_cxx|H5|HighFive|netCDF|adios2|boost|fmt)::|^(__)?adios2_`)
	librarySources = anyOf(
		`^/usr/(lib/gcc|include)/|/sysroot/usr/include/|/include/(c\+\+|highfive|boost|fmt)/|/libgfortran/`,
		`/H5[A-Za-z0-9_]*\.(c|cpp|F90)$`,
		`/(libsrc4?|libdispatch|libhdf5)/|/netcdf-(fortran|cxx4)[^/]*/(fortran|cxx4)/`)
)

func roleOf(name string) role {
	base, folder := path.Base(name), path.Dir(name)
	switch {
	case interpreters().MatchString(base):
		return interpreter
	case libraries().MatchString(base), libraries().MatchString(name):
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
