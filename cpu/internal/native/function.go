package native

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"thalweg/cpu/internal/kernel"
	"thalweg/cpu/internal/x86"
)

// What each general register holds. Generated code uses no stack.
const (
	regFrame     = x86.DI
	regScratch   = x86.SI
	regConstants = x86.BX
	regPointer   = x86.AX // an operand's row, for one instruction
	regColumn    = x86.CX
	regRows      = x86.DX // counts down, as do the next two
	regInner     = x86.R10
	regOuter     = x86.R11
	regA         = x86.R8
	regB         = x86.R9
	regAhead     = x86.R12
	regTileA     = x86.R13
	regSums      = x86.R15
)

var (
	frameCount    = x86.At(regFrame, int(unsafe.Offsetof(kernel.Frame{}.Count)))
	frameScratch  = x86.At(regFrame, int(unsafe.Offsetof(kernel.Frame{}.Scratch)))
	frameOperands = x86.At(regFrame, int(unsafe.Offsetof(kernel.Frame{}.Operands)))
	frameA        = x86.At(regFrame, int(unsafe.Offsetof(kernel.Frame{}.A)))
	frameB        = x86.At(regFrame, int(unsafe.Offsetof(kernel.Frame{}.B)))
	frameSums     = x86.At(regFrame, int(unsafe.Offsetof(kernel.Frame{}.Sums)))
	frameAhead    = x86.At(regFrame, int(unsafe.Offsetof(kernel.Frame{}.Ahead)))
)

const cacheLine = 64

// function is one kernel in the making: its code, constants and scratch memory.
type function struct {
	x86.Assembler
	target
	pool         []byte
	constants    map[string]x86.Mem
	scratchBytes int
}

func (f *function) assemble(body func(*function)) ([]byte, error) {
	appendPool := f.PointAhead(regConstants)
	f.Load(regScratch, frameScratch)
	body(f)
	f.Return()
	appendPool(f.pool)
	return f.Code()
}

// vector emits an instruction at full width.
func (f *function) vector(op x86.Op, reg, second x86.Vec, rm x86.Operand, immediate ...byte) {
	f.Vector(f.form(), op, reg, second, rm, immediate...)
}

// reserve sets scratch memory aside.
func (f *function) reserve(size int) x86.Mem {
	at := x86.At(regScratch, f.scratchBytes)
	f.scratchBytes += (size + cacheLine - 1) / cacheLine * cacheLine
	return at
}

// pattern is a constant vector that has the low size bytes of bits in its first
// count units, and zeros after them.
func (f *function) pattern(bits uint64, size, count int) x86.Mem {
	vector := make([]byte, f.vectorBytes())
	copy(vector, bytes.Repeat(binary.LittleEndian.AppendUint64(nil, bits)[:size], count))
	at, ok := f.constants[string(vector)]
	if !ok {
		at = x86.At(regConstants, len(f.pool))
		f.constants[string(vector)], f.pool = at, append(f.pool, vector...)
	}
	return at
}
