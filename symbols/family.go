package symbols

import (
	"slices"
	"strings"

	"iotrace/symbols/internal/elffile"
)

// A family is the functions of one library. They are probed only in a file
// that implements them, for a wrapper such as Darshan defines the same names
// and would make each call count twice.
type family struct {
	name     string
	prefixes []string
	// markers are internal functions: wrappers lack them, static links keep them.
	markers []string
	// signatures are ends of string literals that only the implementation has.
	signatures []string
	// hints are ends of string literals that a mere caller may have too.
	hints []string
	// imports are functions of which the implementation needs one, and which few other libraries do.
	imports []string
}

var (
	hdf5 = &family{
		name: "HDF5", prefixes: []string{"H5"},
		markers:    []string{"H5_init_library", "H5I_register", "H5I_object_verify"},
		signatures: []string{"Virtual File Layer"},
		hints:      []string{"HDF5", "H5Fcreate", "H5Fopen", "H5Dwrite", "H5Dread"},
		imports:    []string{"ftruncate", "ftruncate64"},
	}
	netCDF = &family{
		name: "netCDF", prefixes: []string{"nc_"},
		markers:    []string{"NC_check_id", "NC3_create", "NC3_open"},
		signatures: []string{"NCRCENV_IGNORE", "NCLOGFILE", "NCLOGGING"},
		hints:      []string{"NetCDF: Not a valid ID"},
		imports:    []string{"lseek", "lseek64"},
	}
	pnetCDF = &family{
		name: "PnetCDF", prefixes: []string{"ncmpi_"},
		markers:    []string{"PNC_check_id", "ncmpii_error_mpi2nc", "ncmpio_create"},
		signatures: []string{"PNETCDF_SAFE_MODE"},
		// gethostname stands in where MPI is linked in with hidden symbols.
		imports: []string{"MPI_File_open", "PMPI_File_open", "gethostname"},
	}
	mpi = &family{
		name: "MPI", prefixes: []string{"PMPI_", "MPI_", "PMPIX_", "MPIX_"},
		markers:    slices.Concat(openMPIMarkers, mpichMarkers, simGridMarkers),
		signatures: []string{mpichSignature, "MPI handles that were not freed or not"},
		hints:      []string{"MPI_Init", "MPI_Finalize", "MPI_File_open", "MPI_COMM_WORLD"},
		imports:    []string{"gethostname", "__gethostname_chk"},
	}
	// mpiIO is apart from MPI where ROMIO is a library of its own.
	mpiIO = &family{
		name: "MPI-IO", prefixes: []string{"PMPI_File_", "MPI_File_"},
		markers: []string{"ADIO_Open"},
	}
	stdio = &family{
		name:    "stdio",
		markers: []string{"_IO_file_xsputn", "_IO_new_file_xsputn", "__stdio_write", "__freadptrinc"},
	}

	families = []*family{hdf5, netCDF, pnetCDF, adios2, mpiIO, mpi, stdio}
)

// stdioStems recognise stdio's names in all their forms, such as __fread_chk.
var stdioStems = []string{
	"fopen", "fdopen", "freopen", "fclose", "fflush", "fread", "fwrite", "fseek", "ftell", "rewind", "etpos",
	"getc", "gets", "getw", "getline", "getdelim", "putc", "puts", "putw", "printf", "scanf", "tmpfile", "setvbuf",
}

// familyOf returns nil for a name that is probed wherever it is defined.
func familyOf(name string) *family {
	for _, family := range families {
		if slices.ContainsFunc(family.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return family
		}
	}
	if slices.ContainsFunc(stdioStems, func(stem string) bool { return strings.Contains(name, stem) }) {
		return stdio
	}
	return nil
}

// implements tells a library from a wrapper. Ask only about a family whose
// functions the file defines, as the answer may take a search of its strings.
func (s *scan) implements(f *family) bool {
	if f == nil {
		return true
	}
	answer, known := s.implemented[f]
	if !known {
		answer = s.defines(f.markers...) ||
			f == mpiIO && s.implements(mpi) ||
			f == mpi && s.isOtherMPI() ||
			// A build may export the public interface alone.
			len(f.signatures) > 0 && len(elffile.FindCStrings(s.file.Constants(), f.signatures)) > 0
		s.implemented[f] = answer
	}
	return answer
}
