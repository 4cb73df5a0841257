package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

const (
	throwingErrhandler = "_ZN3MPI23ERRORS_THROW_EXCEPTIONSE"
	// hdf5Binding marks HDF5's C++ library, which throws only after a call returns.
	hdf5Binding = "_ZN2H59Exception9dontPrintEv"
)

var (
	throwMarkers = []string{"__cxa_throw", "__cxa_rethrow", "_ZSt24__throw_out_of_range_fmtPKcz"}
	// unwindMarkers show that an exception may pass through the file's frames.
	unwindMarkers    = []string{"__gxx_personality_v0", "_Unwind_Resume", "rust_eh_personality"}
	coroutineMarkers = []string{
		"makecontext", "swapcontext", "make_fcontext", "jump_fcontext", "ABT_thread_create", "qthread_fork",
	}
	// cancelCleanups show code that a cancelled thread runs only if its stack can be unwound.
	cancelCleanups = []string{"__gxx_personality_v0", "__gcc_personality_v0"}
	goMarkers      = []string{"runtime.main", "crosscall2"}
	loaderMarkers  = []string{"_dl_debug_state"}
	// muslMarkers are stages of musl's loader, which is part of its C library.
	muslMarkers = []string{"__dls2b", "__dls3"}

	// registrars start the names of functions that take a callback, which then
	// runs inside a traced call.
	registrars = []string{
		"MPI_Comm_create_errhandler", "MPI_File_create_errhandler", "MPI_Win_create_errhandler",
		"MPI_Session_create_errhandler", "MPI_Errhandler_create",
		"H5Eset_auto", "H5Literate", "H5Lvisit", "H5Ovisit", "H5Aiterate", "H5Giterate", "H5Zregister",
		"H5Tregister", "H5Pset_type_conv_cb",
		"_ZN3MPI4Comm17Create_errhandler", "_ZN3MPI4File17Create_errhandler", "_ZN3MPI3Win17Create_errhandler",
		"_ZN2H59Exception12setAutoPrint", "_ZN2H58H5Object12iterateAttrs", "_ZN2H58H5Object5visit",
		"_ZN2H510H5Location12iterateElems",
	}
	// tracedPrefixes start the names by which C, C++ and Fortran call traced libraries.
	tracedPrefixes = []string{
		"MPI_", "PMPI_", "mpi_init_", "mpi_comm_", "mpi_file_", "H5", "_ZN2H5", "__h5",
		"nc_open", "nc_create", "nc_put_", "nc_get_", "ncmpi_",
	}
)

func hazardMarkers() []string {
	return slices.Concat(throwMarkers, unwindMarkers, coroutineMarkers, goMarkers, loaderMarkers, muslMarkers,
		cancelCleanups, []string{throwingErrhandler, hdf5Binding, "pthread_cancel"})
}

// hazard says why a return probe on a library call could kill the process. The
// kernel replaces the return address, which stops an unwinder, and expects
// returns in the order of the calls, which coroutines break.
func (s *scan) hazard() string {
	if s.plan.ABI == SimGrid {
		return "SimGrid runs MPI ranks as coroutines"
	}
	for _, marker := range coroutineMarkers {
		if s.mentions(marker) && s.firstMention(tracedPrefixes) != "" {
			return fmt.Sprintf("it may switch coroutines (%s) inside a traced call", marker)
		}
	}
	if !s.file.IsProgram() && (s.markers[throwingErrhandler]&definedData != 0 || s.defines(hdf5Binding)) {
		return "" // The C++ bindings offer these means to every program.
	}
	isUser := s.file.IsProgram() || s.plan.ABI == UnknownABI && !s.defines("H5_init_library")
	if isUser && s.mentions("pthread_cancel") && s.mentions(cancelCleanups...) && s.firstMention(tracedPrefixes) != "" {
		return "it may cancel a thread (pthread_cancel) inside a traced call"
	}
	if s.mentions(throwingErrhandler) {
		return "it uses MPI::ERRORS_THROW_EXCEPTIONS, which throws through MPI calls"
	}
	if s.mentions(throwMarkers...) {
		if registrar := s.firstMention(registrars); registrar != "" {
			return fmt.Sprintf("it may throw a C++ exception from a callback (%s) inside a traced call", registrar)
		}
	}
	return ""
}

// firstMention returns one of the prefixes that starts a symbol's name, or "".
func (s *scan) firstMention(prefixes []string) string {
	var filter headFilter
	for _, prefix := range prefixes {
		filter.add(prefix)
	}
	for symbol := range s.file.Symbols() {
		if head := symbol.Head(); !*filter.slot(head) && head[0] != 'H' {
			continue
		}
		name := symbol.Name()
		for _, prefix := range prefixes {
			if bytes.HasPrefix(name, []byte(prefix)) {
				return prefix
			}
		}
	}
	return ""
}

// endangersRegions reports whether an exception or a change of stack may cross
// the file's own frames.
func (s *scan) endangersRegions() bool {
	isRuntime := func(library string) bool {
		return strings.HasPrefix(library, "libstdc++") || strings.HasPrefix(library, "libc++") ||
			strings.HasPrefix(library, "libsimgrid")
	}
	return s.mentions(slices.Concat(throwMarkers, unwindMarkers, coroutineMarkers, goMarkers, loaderMarkers)...) ||
		slices.ContainsFunc(s.file.Strings(elf.DT_NEEDED), isRuntime)
}
