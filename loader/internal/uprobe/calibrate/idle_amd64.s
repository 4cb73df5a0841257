#include "textflag.h"

TEXT ·idle(SB), NOSPLIT|NOFRAME, $0-0
	BYTE $0x90 // nop
	BYTE $0xf8 // clc
	BYTE $0x90 // nop
	RET

TEXT ·idleAddress(SB), NOSPLIT, $0-8
	LEAQ ·idle(SB), AX
	MOVQ AX, ret+0(FP)
	RET
