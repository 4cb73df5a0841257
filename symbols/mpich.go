package symbols

import (
	"debug/elf"
	"encoding/binary"

	"iotrace/symbols/internal/elffile"
)

// mpichSizeOffset follows the handle and reference count of an MPIR_Datatype.
const mpichSizeOffset = 8

// intelMarker belongs to Intel MPI, which has the functions of MPICH 4 and the pool of MPICH 3.
const intelMarker = "I_MPI_Check_image_status"

var mpich4Markers = []string{"PMPI_Type_size_c", "MPIR_Session_mem"}

func (s *scan) describeDatatypePool() {
	kind := findDatatypePool(s.file)
	if kind == 0 {
		return
	}
	// Between the pointer indirect and kind stand one int before MPICH 4, three
	// in 4.0, and four by 4.3.
	counters := uint64(1)
	if kind%8 == 0 {
		counters = 4
	} else if s.mentions(mpich4Markers...) && !s.mentions(intelMarker) {
		counters = 3
	}
	s.plan.DatatypePool, s.plan.DatatypeBlocks, s.plan.DatatypeSizeOffset = kind, kind-4*counters-8, mpichSizeOffset
}

// findDatatypePool looks for the initial value of MPICH's hidden MPIR_Datatype_mem:
//
//	... zeros ..., int kind, int size, void *direct, int direct_size
//
// It returns the address of kind, or 0 unless exactly one place has that shape.
func findDatatypePool(file *elffile.File) uint64 {
	const (
		datatypeKind               = 3
		maxSegments, maxCandidates = 8, 16
		zerosSize, fieldsSize      = 24, 24
	)
	le := binary.LittleEndian
	var found []uint64
	candidates := 0
	segments := file.Initialized(elf.PF_W)
	for _, segment := range segments[:min(len(segments), maxSegments)] {
		data, _ := file.Read(segment.Start, segment.End-segment.Start)
		for at := zerosSize + int(-segment.Start%4); at+fieldsSize <= len(data) && len(found) < 2; at += 4 {
			if le.Uint32(data[at:]) != datatypeKind || [zerosSize]byte(data[at-zerosSize:]) != [zerosSize]byte{} {
				continue
			}
			kind := segment.Start + uint64(at)
			direct := (kind + 8 + 7) &^ 7
			size, directSize := le.Uint32(data[at+4:]), le.Uint32(data[direct+8-segment.Start:])
			if size%8 != 0 || size < 128 || size > 4096 || directSize > 4096 {
				continue
			}
			if candidates++; candidates > maxCandidates {
				return 0
			}
			// MPICH 5 puts all derived types into blocks, and has no direct array here.
			if array := file.Pointer(direct); array == 0 && directSize == 0 ||
				directSize > 0 && file.IsWritable(array) {
				found = append(found, kind)
			}
		}
	}
	if len(found) != 1 {
		return 0
	}
	return found[0]
}
