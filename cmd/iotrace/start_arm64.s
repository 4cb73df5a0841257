//go:build !cgo

#include "textflag.h"

#define RLIMIT_AS 9
#define MIB 1048576

DATA _cgo_init(SB)/8, $·checkAddressSpace(SB)
GLOBL _cgo_init(SB), NOPTR, $8

TEXT ·checkAddressSpace(SB), NOSPLIT|NOFRAME, $0-0
	MOVD $163, R8 // getrlimit
	MOVD $RLIMIT_AS, R0
	MOVD $·addressSpace(SB), R1
	SVC
	CBNZ R0, run
	MOVD ·addressSpace(SB), R0
	MOVD $(1400*MIB), R1
	CMP  R1, R0
	BLO  refuse

run:
	RET

refuse:
	MOVD $64, R8 // write
	MOVD $2, R0
	MOVD ·refusal+0(SB), R1
	MOVD ·refusal+8(SB), R2
	SVC
	MOVD $94, R8 // exit_group
	MOVD $125, R0
	SVC
	RET
