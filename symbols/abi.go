package symbols

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"iotrace/symbols/catalog"
	"iotrace/symbols/internal/elffile"
)

var (
	openMPIMarkers = []string{"ompi_mpi_init", "ompi_mpi_finalize"}
	// mpichMarkers hold for its derivatives too, which keep its handles.
	mpichMarkers   = []string{"MPIR_Err_create_code", "MPIR_Err_return_comm", "MPII_Comm_get_attr"}
	simGridMarkers = []string{"smpi_main", "SMPI_init"}

	// unwrappedMPI are functions that no profiler replaces under these names.
	unwrappedMPI = []string{"PMPI_Comm_rank", "PMPI_Get_processor_name", "PMPI_Group_incl", "PMPI_Error_string"}
	// translatorMarkers belong to MPItrampoline, Mukautuva and Wi4MPI, which
	// define all of MPI and forward it to an implementation.
	translatorMarkers = []string{"MPIABI_Init", "MUK_Init", "A_MPI_Init"}
)

const (
	mpiInit     = "PMPI_Init"
	mpiFinalize = "PMPI_Finalize"
	mpiTypeSize = "PMPI_Type_size"

	mpichSignature = "MPIR_PARAM_ASYNC_PROGRESS"

	openMPISizeOffset = 24
)

func abiMarkers() []string {
	return slices.Concat(unwrappedMPI, translatorMarkers, []string{mpiInit, mpiFinalize, intelMarker}, mpich4Markers)
}

// isOtherMPI recognises an implementation whose internals are hidden or unknown.
func (s *scan) isOtherMPI() bool {
	lacks := func(name string) bool { return !s.defines(name) }
	return !slices.ContainsFunc(unwrappedMPI, lacks) && !s.mentions(translatorMarkers...)
}

func (s *scan) abi() ABI {
	if !s.defines(mpiInit, mpiFinalize) || !s.implements(mpi) {
		return UnknownABI
	}
	isStandard := func(soname string) bool { return strings.HasPrefix(soname, "libmpi_abi") }
	switch {
	case s.defines(simGridMarkers...):
		return SimGrid
	case slices.ContainsFunc(s.file.Strings(elf.DT_SONAME), isStandard):
		return StandardABI
	// Open MPI comes before MPICH, as it holds ROMIO with some of MPICH's names. Since version 6 its
	// library only imports the markers, from libopen_mpi.
	case s.mentions(openMPIMarkers...):
		return OpenMPI
	case s.defines(mpichMarkers...), len(elffile.FindCStrings(s.file.Constants(), []string{mpichSignature})) > 0:
		return MPICH
	}
	return UnknownABI
}

func (s *scan) describeMPI() {
	s.plan.ABI = s.abi()
	switch s.plan.ABI {
	case OpenMPI:
		s.plan.DatatypeSizeOffset = openMPISizeOffset
		s.findPredefinedCommunicators()
	case StandardABI:
		// Open MPI's build of this ABI passes its own objects for the derived types.
		if s.mentions(openMPIMarkers...) {
			s.plan.DatatypeSizeOffset = openMPISizeOffset
		}
	case SimGrid:
		s.plan.Coroutines = true
		s.plan.Warnings = append(s.plan.Warnings, "it runs ranks as coroutines, so library calls are only counted. "+
			"Their times, nesting, errors, files and messages are left out, and all ranks count as one")
		s.plan.DatatypeSizeOffset = s.simGridSizeOffset()
	case MPICH:
		s.describeDatatypePool()
	}
}

// simGridSizeOffset is read from the code, as it is a C++ class's private layout.
func (s *scan) simGridSizeOffset() int32 {
	for symbol := range s.file.Symbols() {
		if symbol.IsFunction() && string(unversioned(symbol)) == mpiTypeSize {
			return s.code.CopiedField(symbol.Range())
		}
	}
	return 0
}

// String is the name by which users know the ABI.
func (a ABI) String() string {
	return cmp.Or(map[ABI]string{OpenMPI: "Open MPI", MPICH: "MPICH", StandardABI: "MPI-5 standard",
		SimGrid: "SimGrid"}[a], "unknown")
}

// findPredefinedCommunicators prefers the library's relocated pointers, because
// a program that names MPI_COMM_WORLD holds its own copy of the object.
func (s *scan) findPredefinedCommunicators() {
	const world, self = "ompi_mpi_comm_world", "ompi_mpi_comm_self"
	s.plan.World, s.plan.Self = s.file.Slot(world), s.file.Slot(self)
	if s.plan.ThroughSlots = s.plan.World != 0 && s.plan.Self != 0; s.plan.ThroughSlots {
		return
	}
	for symbol := range s.file.Symbols() {
		switch string(unversioned(symbol)) {
		case world:
			s.plan.World = symbol.Range().Start
		case self:
			s.plan.Self = symbol.Range().Start
		}
	}
}

// describeHDF5 finds the table through which the BPF programs reach the selection of a transfer.
func (s *scan) describeHDF5() {
	const table = "H5I_type_info_array_g"
	if len(s.requested["H5Dread"]) == 0 || s.request.Inline {
		return
	}
	for symbol := range s.file.Symbols() {
		if string(unversioned(symbol)) == table {
			s.plan.HDF5Identifiers = symbol.Range().Start
			return
		}
	}
}

// adios2SelectBlock shows where a variable keeps the type of its selection, and which type stands for a block. Both
// depend on the release and on whether it was built for GPUs.
const adios2SelectBlock = "_ZN6adios24core12VariableBase17SetBlockSelectionEm"

// adios2's marker takes a std::string, so only a build with libstdc++'s present strings has it. The probes read those.
var adios2 = &family{
	name: "ADIOS2", prefixes: []string{"_ZN6adios2", "_ZNK6adios2"},
	markers: []string{catalog.ADIOS2Open},
}

func (s *scan) describeADIOS2() {
	if _, isWanted := s.request.Symbols[catalog.ADIOS2Open]; !isWanted || !s.defines(adios2SelectBlock) {
		return
	}
	if !s.implements(adios2) {
		s.warn("its ADIOS2 is built for libc++ or for the old strings of libstdc++, so only the system calls " +
			"beneath ADIOS2 are counted; use a build for libstdc++")
		return
	}
	for symbol := range s.file.Symbols() {
		if symbol.IsFunction() && string(unversioned(symbol)) == adios2SelectBlock {
			s.plan.SelectionOffset, s.plan.BlockSelection = s.code.StoredConstant(symbol.Range())
		}
	}
	if s.plan.SelectionOffset == 0 {
		s.warn("the layout of its ADIOS2 variables is unknown, so puts and gets have no bytes; use ADIOS2 2.8 to 2.12")
	}
}
