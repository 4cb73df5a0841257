package doctor

import (
	"debug/elf"
	"encoding/binary"
	"runtime"
)

// The test program calls one traced function, which writes to stdout.
// It is made here because iotrace itself will not do: a call's end is missed when a Go stack moves.
const (
	testFunction = "H5Fflush"
	testCalls    = 100
	testBytes    = 8
)

func testCode() (machine elf.Machine, start, function []byte) {
	if runtime.GOARCH == "arm64" {
		return elf.EM_AARCH64, encode([]uint32{
				0xd2800013 | testCalls<<5, // mov x19, calls
				0x94000006,                // bl function
				0xf1000673,                // subs x19, x19, 1
				0x54ffffc1,                // b.ne to the bl
				0xd2800000,                // mov x0, 0
				0xd2800bc8,                // mov x8, exit_group
				0xd4000001,                // svc 0
			}), encode([]uint32{
				0xa9bf7bfd,                // stp x29, x30, [sp, -16]!
				0xd2800020,                // mov x0, 1
				0x910003e1,                // mov x1, sp
				0xd2800002 | testBytes<<5, // mov x2, bytes
				0xd2800808,                // mov x8, write
				0xd4000001,                // svc 0
				0xd2800000,                // mov x0, 0
				0xa8c17bfd,                // ldp x29, x30, [sp], 16
				0xd65f03c0,                // ret
			})
	}
	return elf.EM_X86_64, []byte{
			0xbb, testCalls, 0, 0, 0, // mov ebx, calls
			0xe8, 13, 0, 0, 0, // call function
			0xff, 0xcb, // dec ebx
			0x75, 0xf7, // jnz to the call
			0x31, 0xff, // xor edi, edi
			0xb8, 231, 0, 0, 0, // mov eax, exit_group
			0x0f, 0x05, // syscall
		}, []byte{
			0x55,             // push rbp
			0xbf, 1, 0, 0, 0, // mov edi, 1
			0x48, 0x89, 0xe6, // mov rsi, rsp
			0xba, testBytes, 0, 0, 0, // mov edx, bytes
			0xb8, 1, 0, 0, 0, // mov eax, write
			0x0f, 0x05, // syscall
			0x31, 0xc0, // xor eax, eax
			0x5d, // pop rbp
			0xc3, // ret
		}
}

// testProgram returns a static ELF file with one segment. The name of its entry point
// marks it as HDF5 itself, for the functions of a mere wrapper are not probed.
func testProgram() []byte {
	const (
		base  = 0x400000
		names = "\x00.text\x00.symtab\x00.strtab\x00" + testFunction + "\x00H5_init_library\x00"

		textName, symbolsName, namesName, functionName = 1, 7, 15, 23
		markerName                                     = functionName + uint32(len(testFunction)) + 1
		headerSize, segmentSize, sectionSize           = 64, 56, 64
		sectionsAt                                     = headerSize + segmentSize
		symbolsAt                                      = sectionsAt + 4*sectionSize
		textAt                                         = symbolsAt + 3*elf.Sym64Size
	)
	machine, start, function := testCode()
	functionAt := uint64(textAt + len(start))
	end := functionAt + uint64(len(function))
	return encode(
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
			Entry: base + textAt, Ehsize: headerSize,
			Phoff: headerSize, Phentsize: segmentSize, Phnum: 1, Shoff: sectionsAt, Shentsize: sectionSize, Shnum: 4,
			Shstrndx: 3,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: base, Filesz: end, Memsz: end,
			Align: 1 << 16},
		[]elf.Section64{
			{},
			{Name: textName, Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR),
				Addr: base + textAt, Off: textAt, Size: end - textAt},
			{Name: symbolsName, Type: uint32(elf.SHT_SYMTAB), Off: symbolsAt, Size: textAt - symbolsAt, Link: 3,
				Info: 1, Entsize: elf.Sym64Size},
			{Name: namesName, Type: uint32(elf.SHT_STRTAB), Off: end, Size: uint64(len(names))},
		},
		[]elf.Sym64{
			{},
			{Name: markerName, Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: base + textAt,
				Size: functionAt - textAt},
			{Name: functionName, Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: base + functionAt,
				Size: end - functionAt},
		},
		start, function, []byte(names),
	)
}

func encode(parts ...any) (data []byte) {
	for _, part := range parts {
		data, _ = binary.Append(data, binary.LittleEndian, part) // All have a fixed size.
	}
	return data
}
