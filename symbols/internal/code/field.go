package code

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"

	"iotrace/symbols/internal/elffile"
)

// CopiedField reads an amd64 getter like "*out = object->field", whose
// arguments are the object and out, and returns the field's offset, or 0.
func (r *Reader) CopiedField(function elffile.Range) int32 {
	f, err := r.sweep(function)
	if err != nil || !r.x86 {
		return 0
	}
	var offset int32
	for _, i := range f.instructions {
		decoded, _ := x86asm.Decode(f.bytes(i), 64)
		if i.flow == call || i.flow == returns ||
			decoded.Args[0] == x86asm.RDI && decoded.Op != x86asm.CMP && decoded.Op != x86asm.TEST {
			break // The arguments may be gone.
		}
		if decoded.Op != x86asm.MOV {
			continue
		}
		if source, ok := decoded.Args[1].(x86asm.Mem); ok && source.Base == x86asm.RDI && source.Index == 0 {
			offset = int32(source.Disp)
		}
		if destination, ok := decoded.Args[0].(x86asm.Mem); ok && destination == (x86asm.Mem{Base: x86asm.RSI}) {
			return offset
		}
	}
	return 0
}

// StoredConstant reads a setter like "object->field = constant", whose field has 32 bits. It returns the field's
// offset and the constant, or zeros.
func (r *Reader) StoredConstant(function elffile.Range) (offset, constant uint32) {
	const moveWide, store = 0x14a, 0x2e4 // The top ten bits of arm64's instructions for 32 bits.
	f, err := r.sweep(function)
	if err != nil {
		return 0, 0
	}
	for _, i := range f.instructions {
		if !r.x86 {
			word := binary.LittleEndian.Uint32(f.bytes(i))
			if word>>22 == moveWide {
				constant = word >> 5 & 0xffff
			} else if word>>22 == store && constant != 0 {
				return word >> 10 & 0xfff * 4, constant
			}
			continue
		}
		decoded, _ := x86asm.Decode(f.bytes(i), 64)
		field, isField := decoded.Args[0].(x86asm.Mem)
		if value, ok := decoded.Args[1].(x86asm.Imm); ok && isField && decoded.Op == x86asm.MOV &&
			decoded.MemBytes == 4 {
			return uint32(field.Disp), uint32(value)
		}
	}
	return 0, 0
}
