//go:build !cgo

#include "textflag.h"

#define RLIMIT_AS 9
#define MIB 1048576

DATA _cgo_init(SB)/8, $·checkAddressSpace(SB)
GLOBL _cgo_init(SB), NOPTR, $8

GLOBL threadStorage<>(SB), NOPTR, $64

// On this architecture the runtime does without 512 MiB of its reservation if it cannot have them. So where they would
// leave too little for the heap, the limit is lowered until the runtime has started.
TEXT ·checkAddressSpace(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ  $97, AX // getrlimit
	MOVQ  $RLIMIT_AS, DI
	LEAQ  ·addressSpace(SB), SI
	SYSCALL
	TESTQ AX, AX
	JNZ   run
	CMPQ  ·addressSpace(SB), $(850*MIB)
	JB    refuse
	CMPQ  ·addressSpace(SB), $(1000*MIB)
	JB    run
	CMPQ  ·addressSpace(SB), $(1900*MIB)
	JAE   run
	MOVQ  $(1000*MIB), ·lowered+0(SB)
	MOVQ  ·addressSpace+8(SB), AX
	MOVQ  AX, ·lowered+8(SB)
	MOVQ  $160, AX // setrlimit
	LEAQ  ·lowered(SB), SI
	SYSCALL

run:
	// The runtime leaves it to _cgo_init to give the first thread its storage, which lies below FS.
	MOVQ $158, AX // arch_prctl
	MOVQ $0x1002, DI // ARCH_SET_FS
	LEAQ threadStorage<>+32(SB), SI
	SYSCALL
	RET

refuse:
	MOVQ $1, AX // write
	MOVQ $2, DI
	MOVQ ·refusal+0(SB), SI
	MOVQ ·refusal+8(SB), DX
	SYSCALL
	MOVQ $231, AX // exit_group
	MOVQ $125, DI
	SYSCALL
	RET
