#include "textflag.h"

// func call(code unsafe.Pointer, frame *kernel.Frame)
TEXT ·call(SB), NOSPLIT, $16-16
	STMXCSR saved-8(SP)
	MOVL    saved-8(SP), AX
	ORL     $0x8040, AX // flush to zero, denormals are zero
	MOVL    AX, fast-16(SP)
	LDMXCSR fast-16(SP)
	MOVQ    code+0(FP), AX
	MOVQ    frame+8(FP), DI
	CALL    AX
	VZEROUPPER
	LDMXCSR saved-8(SP)
	RET
