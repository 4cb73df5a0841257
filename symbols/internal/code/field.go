package code

import (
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
