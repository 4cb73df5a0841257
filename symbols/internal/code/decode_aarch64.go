package code

import "encoding/binary"

const arm64Length = 4

func decodeARM64(code []byte, address uint64) (instruction, bool) {
	if len(code) < arm64Length || address%arm64Length != 0 {
		return instruction{}, false
	}
	word := binary.LittleEndian.Uint32(code)
	i := instruction{address: address, length: arm64Length, emulated: true}
	// target sign-extends a field that counts instructions.
	target := func(lowestBit, width int) uint64 {
		return address + uint64(int32(word<<(32-lowestBit-width))>>(32-width))*arm64Length
	}
	switch {
	case word&0xfc000000 == 0x14000000: // b
		i.flow, i.target = jump, target(0, 26)
	case word&0xfc000000 == 0x94000000: // bl
		i.flow, i.target = call, target(0, 26)
	case word&0xff000000 == 0x54000000, word&0x7e000000 == 0x34000000: // b.cond, cbz, cbnz
		i.flow, i.target = conditionalJump, target(5, 19)
	case word&0x7e000000 == 0x36000000: // tbz, tbnz
		i.flow, i.target = conditionalJump, target(5, 14)
	case word&0xfffffc1f == 0xd61f0000: // br
		i.flow = indirectJump
	case word&0xfffffc1f == 0xd65f0000: // ret
		i.flow = returns
	case word&0xfebff800 == 0xd61f0800: // retaa, braa and their kin: the kernel cannot probe them.
		return instruction{}, false
	default:
		i.emulated = word&0x1f000000 == 0x10000000 // adr, adrp
	}
	return i, true
}
