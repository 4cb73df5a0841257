package symbols

import (
	"debug/elf"
	"encoding/binary"

	"iotrace/symbols/internal/elffile"
)

// mpichSizeOffset follows the handle and reference count of an MPIR_Datatype.
const mpichSizeOffset = 8

// findDatatypePool looks for the initial value of MPICH's hidden MPIR_Datatype_mem:
//
//	... zeros ..., int kind, int size, void *direct, int direct_size
//
// It returns the address of kind, or 0 unless exactly one place has that shape.
func findDatatypePool(file *elffile.File) uint64 {
	const (
		datatypeKind          = 3
		zerosSize, fieldsSize = 24, 24
	)
	le := binary.LittleEndian
	var found []uint64
	for _, segment := range file.Initialized(elf.PF_W) {
		data, _ := file.Read(segment.Start, segment.End-segment.Start)
		for at := zerosSize + int(-segment.Start%4); at+fieldsSize <= len(data) && len(found) < 2; at += 4 {
			if le.Uint32(data[at:]) != datatypeKind || [zerosSize]byte(data[at-zerosSize:]) != [zerosSize]byte{} {
				continue
			}
			kind := segment.Start + uint64(at)
			direct := (kind + 8 + 7) &^ 7
			size, directSize := le.Uint32(data[at+4:]), le.Uint32(data[direct+8-segment.Start:])
			if size%8 == 0 && size >= 128 && size <= 4096 && directSize >= 5 && directSize <= 4096 && file.IsWritable(file.Pointer(direct)) {
				found = append(found, kind)
			}
		}
	}
	if len(found) != 1 {
		return 0
	}
	return found[0]
}
