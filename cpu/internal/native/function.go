package native

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"thalweg/cpu/internal/asm"
	"thalweg/cpu/internal/kernel"
)

var (
	frameCount    = asm.At(asm.Frame, int(unsafe.Offsetof(kernel.Frame{}.Count)))
	frameScratch  = asm.At(asm.Frame, int(unsafe.Offsetof(kernel.Frame{}.Scratch)))
	frameOperands = asm.At(asm.Frame, int(unsafe.Offsetof(kernel.Frame{}.Operands)))
	frameA        = asm.At(asm.Frame, int(unsafe.Offsetof(kernel.Frame{}.A)))
	frameB        = asm.At(asm.Frame, int(unsafe.Offsetof(kernel.Frame{}.B)))
	frameSums     = asm.At(asm.Frame, int(unsafe.Offsetof(kernel.Frame{}.Sums)))
	frameAhead    = asm.At(asm.Frame, int(unsafe.Offsetof(kernel.Frame{}.Ahead)))
)

// function is one kernel in the making: its code, constants and scratch memory.
type function struct {
	asm.Assembler
	target
	pool         []byte
	constants    map[string]asm.Mem
	scratchBytes int
}

func (f *function) assemble(body func(*function)) ([]byte, error) {
	f.Load(asm.Scratch, frameScratch)
	body(f)
	return f.Finish(f.pool)
}

// repeat emits body, to run n times.
func (f *function) repeat(counter asm.Reg, n int, body func()) {
	switch {
	case n == 1:
		body()
	case n > 1:
		f.Set(counter, n)
		f.Loop(counter, body)
	}
}

// reserve sets scratch memory aside.
func (f *function) reserve(size int) asm.Mem {
	at := asm.At(asm.Scratch, f.scratchBytes)
	f.scratchBytes += (size + asm.CacheLine - 1) / asm.CacheLine * asm.CacheLine
	return at
}

// pattern is a constant vector that has the low size bytes of bits in its first
// count units, and zeros after them.
func (f *function) pattern(bits uint64, size, count int) asm.Mem {
	vector := make([]byte, f.VectorBytes)
	copy(vector, bytes.Repeat(binary.LittleEndian.AppendUint64(nil, bits)[:size], count))
	at, ok := f.constants[string(vector)]
	if !ok {
		at = asm.At(asm.Constants, len(f.pool))
		f.constants[string(vector)], f.pool = at, append(f.pool, vector...)
	}
	return at
}
