package code

import (
	"encoding/binary"
	"strings"
)

// The operands of each opcode, 16 to a line, from Intel's opcode maps. Finding
// lengths takes no more than this, and unlike x86asm it covers the vector
// extensions and is quick enough to sweep a whole MPI library.
//
//	.  none            m  ModRM                p  a prefix or an escape
//	b  8-bit value     B  ModRM, 8-bit value   j  8-bit branch
//	z  16 or 32 bits   Z  ModRM, 16 or 32      J  32-bit branch
//	w  16-bit value    e  24 bits              t  ModRM; test has a value
//	v  up to 64 bits   a  an address           !  invalid, or not for programs
const (
	oneByteOpcodes = "" +
		"mmmmbz!!mmmmbz!p" + "mmmmbz!!mmmmbz!!" + "mmmmbzp!mmmmbzp!" + "mmmmbzp!mmmmbzp!" +
		"pppppppppppppppp" + "................" + "!!pmppppzZbB...." + "jjjjjjjjjjjjjjjj" +
		"BZ!Bmmmmmmmmmmmm" + "..........!....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.ppBZe.!!.b!!" + "mmmm!!!.mmmmmmmm" + "jjjjbbbbJJ!j...." + "p.pp..tt......mm"
	twoByteOpcodes = "" +
		"mmmm!.!!!!!.!m.B" + "mmmmmmmmmmmmmmmm" + "!!!!!!!!mmmmmmmm" + "......!.p!p!!!!!" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.!!!!mmmm" +
		"JJJJJJJJJJJJJJJJ" + "mmmmmmmmmmmmmmmm" + "...mBm!!...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"

	maxAMD64Length = 15
)

// integerResults lists, for each map, the VEX and EVEX opcodes that may write an
// integer register.
var integerResults = [4]string{
	1: "\x2c\x2d\x50\x78\x79\x7e\x93\xc5\xd7",
	2: "\xe0\xe1\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xea\xeb\xec\xed\xee\xef\xf2\xf3\xf5\xf6\xf7",
	3: "\x14\x15\x16\x17\x61\x63\xf0",
}

// x86Decoder holds one instruction, padded so that no index needs a check.
type x86Decoder struct {
	bytes                       [2 * maxAMD64Length]byte
	at, relativeAt              int
	rex                         byte
	shortOperand, narrowAddress bool
	refused, vectorOnly         bool
}

func (d *x86Decoder) next() byte {
	d.at++
	return d.bytes[d.at-1]
}

func decodeAMD64(code []byte, address uint64) (instruction, bool) {
	var d x86Decoder
	copy(d.bytes[:maxAMD64Length], code)
	d.skipPrefixes()
	prefixes := d.at
	opcode, form := d.opcode()
	modRM := d.bytes[d.at]
	if !d.skipOperands(opcode, form) || d.at > min(len(code), maxAMD64Length) {
		return instruction{}, false
	}
	i := instruction{address: address, length: uint8(d.at), refused: d.refused, vectorOnly: d.vectorOnly}
	i.relativeAt = uint8(d.relativeAt)
	end := address + uint64(d.at)
	switch {
	case form == 'j':
		i.flow, i.target = conditionalJump, end+uint64(int8(d.bytes[d.at-1]))
		i.emulated = prefixes == 0 && opcode&0xfc != 0xe0 // All but loop and jrcxz.
	case form == 'J':
		i.flow, i.target = conditionalJump, end+uint64(int32(binary.LittleEndian.Uint32(d.bytes[d.at-4:])))
		i.emulated = prefixes == 0
	case opcode == 0xc2, opcode == 0xc3:
		i.flow = returns
	case opcode == 0xff && modRM>>3&6 == 4:
		i.flow = indirectJump
	case opcode&^7 == 0x50:
		i.emulated = prefixes == 0 || prefixes == 1 && d.rex == 0x41
	case opcode == 0x90:
		i.emulated = prefixes == 0
	}
	switch opcode {
	case 0xcc, 0xcd, 0xf4: // int3, int, hlt
		i.refused = true
	case 0xe8:
		i.flow = call
	case 0xe9, 0xeb:
		i.flow = jump
	}
	return i, true
}

func (d *x86Decoder) skipPrefixes() {
	for ; d.at < maxAMD64Length; d.at++ {
		switch b := d.bytes[d.at]; {
		case b&0xf0 == 0x40:
			d.rex = b
		case oneByteOpcodes[b] != 'p', b == 0x0f, b == 0x62, b == 0xc4, b == 0xc5:
			return
		default:
			d.rex = 0 // REX counts only right before the opcode.
			d.shortOperand = d.shortOperand || b == 0x66
			d.narrowAddress = d.narrowAddress || b == 0x67
			d.refused = d.refused || b == 0xf0 || b&0xe7 == 0x26 // lock, es, cs, ss, ds
		}
	}
}

// opcode returns a one-byte opcode, or -1 for a longer one, and its operands' form.
func (d *x86Decoder) opcode() (opcode int, form byte) {
	switch first := d.next(); {
	case first == 0x0f:
		second := d.next()
		if twoByteOpcodes[second] != 'p' {
			return -1, twoByteOpcodes[second]
		}
		return -1, d.extendedForm(2+second>>1&1, 0) // 0F 38 and 0F 3A.
	case first == 0xc5:
		return -1, d.extendedForm(1, 1)
	case first == 0xc4:
		return -1, d.extendedForm(d.bytes[d.at]&0x1f, 2)
	case first == 0x62:
		return -1, d.extendedForm(d.bytes[d.at]&7, 3)
	case first == 0x8f && d.bytes[d.at]&0x38 != 0:
		return -1, '!' // AMD's XOP.
	default:
		return int(first), oneByteOpcodes[first]
	}
}

// extendedForm reads an opcode of a numbered map, after a VEX or EVEX payload.
func (d *x86Decoder) extendedForm(opcodeMap byte, payload int) byte {
	d.at += payload
	opcode := d.next()
	if payload > 0 {
		d.refused = true
		d.vectorOnly = opcodeMap < 4 && strings.IndexByte(integerResults[opcodeMap], opcode) < 0
	}
	switch {
	case opcodeMap == 1 && opcode == 0x77:
		return '.' // vzeroupper
	case opcodeMap == 3, opcodeMap == 1 && twoByteOpcodes[opcode] == 'B':
		return 'B'
	case opcodeMap == 1, opcodeMap == 2, opcodeMap == 5, opcodeMap == 6:
		return 'm'
	}
	return '!'
}

func (d *x86Decoder) skipOperands(opcode int, form byte) bool {
	wide, word := d.rex&8 != 0, 4
	if d.shortOperand && !wide {
		word = 2
	}
	isTest := d.bytes[d.at]>>3&7 < 2
	if form == 'm' || form == 'B' || form == 'Z' || form == 't' {
		d.skipModRM()
	}
	switch {
	case form == '.', form == 'm', form == 't' && !isTest:
	case form == 'b', form == 'B', form == 'j', form == 't' && opcode == 0xf6:
		d.at++
	case form == 'v' && wide, form == 'a' && !d.narrowAddress:
		d.at += 8
	case form == 'z', form == 'Z', form == 't', form == 'v':
		d.at += word
	case form == 'a', form == 'J' && word == 4: // Intel and AMD disagree on 16-bit branches.
		d.at += 4
	case form == 'w':
		d.at += 2
	case form == 'e':
		d.at += 3
	default:
		return false
	}
	return true
}

func (d *x86Decoder) skipModRM() {
	modRM := d.next()
	mode, base := modRM>>6, modRM&7
	if mode == 0 && base == 5 {
		d.relativeAt = d.at
	}
	if mode != 3 && base == 4 {
		base = d.next() & 7
	}
	switch {
	case mode == 1:
		d.at++
	case mode == 2, mode == 0 && base == 5:
		d.at += 4
	}
}
