#include "textflag.h"

TEXT ·idle(SB), NOSPLIT|NOFRAME, $0-0
	PUSHQ BP
	POPQ  BP
	RET

TEXT ·idleAddress(SB), NOSPLIT, $0-8
	LEAQ ·idle(SB), AX
	MOVQ AX, ret+0(FP)
	RET
