#include "textflag.h"

TEXT ·idle(SB), NOSPLIT|NOFRAME, $0-0
	MOVD R0, R0
	RET

TEXT ·idleAddress(SB), NOSPLIT, $0-8
	MOVD $·idle(SB), R0
	MOVD R0, ret+0(FP)
	RET
