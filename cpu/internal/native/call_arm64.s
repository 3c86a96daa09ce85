#include "textflag.h"

// func call(code unsafe.Pointer, frame *kernel.Frame)
TEXT ·call(SB), NOSPLIT, $16-16
	MRS  FPCR, R19
	ORR  $(1<<24), R19, R1 // flush denormals to zero
	MSR  R1, FPCR
	MOVD code+0(FP), R1
	MOVD frame+8(FP), R0
	CALL (R1)
	MSR  R19, FPCR
	RET
