#include "textflag.h"

TEXT ·idle(SB), NOSPLIT|NOFRAME, $0-0
	WORD $0x14000001 // b to the next
	WORD $0xaa0003e0 // mov x0, x0
	WORD $0x14000001 // b to the next
	RET

TEXT ·idleAddress(SB), NOSPLIT, $0-8
	MOVD $·idle(SB), R0
	MOVD R0, ret+0(FP)
	RET
