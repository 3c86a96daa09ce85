// Package x86 encodes the vector machine of package asm for AVX-512 and AVX2.
// Memory operands always take a 32-bit displacement, which spares the rules for
// compressing one.
package x86

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
)

// The instruction sets.
var (
	AVX512 = target(64)
	AVX2   = target(32)
)

func target(width int) asm.Target {
	return asm.Target{
		VectorBytes: width, Registers: width / 2, OverwritesFactors: true, Scales: width == 64,
		New: func(float plan.Type) asm.Assembler {
			a := &assembler{full: form{evex: width == 64, width: width}, float: float}
			a.bytes(0x48, 0x8d, numbers[asm.Constants]<<3|5) // lea, relative to the next instruction
			a.int32(0)
			a.start = len(a.code)
			return a
		},
	}
}

// numbers leaves SP, BP and R14 to Go. The frame arrives in DI.
var numbers = [...]byte{
	asm.Pointer: 0, asm.Column: 1, asm.Rows: 2, asm.Constants: 3, asm.Scratch: 6, asm.Frame: 7,
	asm.A: 8, asm.B: 9, asm.Inner: 10, asm.Outer: 11, asm.Ahead: 12, asm.TileA: 13, asm.Sums: 15,
}

type assembler struct {
	full  form
	float plan.Type
	code  []byte
	start int // the end of the instruction that finds the constants
	err   error
}

func (a *assembler) Finish(constants []byte) ([]byte, error) {
	a.bytes(0xc3) // ret
	a.bytes(make([]byte, -len(a.code)&(asm.CacheLine-1))...)
	binary.LittleEndian.PutUint32(a.code[a.start-4:], uint32(len(a.code)-a.start))
	return append(a.code, constants...), a.err
}

func (a *assembler) bytes(b ...byte) { a.code = append(a.code, b...) }

func (a *assembler) int32(n int) {
	if (n < math.MinInt32 || n > math.MaxInt32) && a.err == nil {
		a.err = fmt.Errorf("a stride of %d bytes is past the limit of 2 GiB", n)
	}
	a.code = binary.LittleEndian.AppendUint32(a.code, uint32(n))
}

// extension gives the bits of rm's register numbers that go in a prefix.
func extension(rm asm.Operand) (x, b byte) {
	switch rm := rm.(type) {
	case asm.Mem:
		return numbers[rm.Index] >> 3, numbers[rm.Base] >> 3
	case asm.Reg:
		return 0, numbers[rm] >> 3
	case asm.Vec:
		return byte(rm >> 4), byte(rm >> 3 & 1)
	}
	return 0, 0
}

func (a *assembler) modRM(reg byte, rm asm.Operand) {
	reg = reg & 7 << 3
	switch rm := rm.(type) {
	case asm.Mem:
		const noIndex = 4 << 3
		scaledIndex := byte(noIndex)
		if rm.Scale != 0 {
			scaledIndex = byte(bits.TrailingZeros(uint(rm.Scale)))<<6 | numbers[rm.Index]&7<<3
		}
		a.bytes(0x84|reg, scaledIndex|numbers[rm.Base]&7)
		a.int32(rm.Offset)
	case asm.Reg:
		a.bytes(0xc0 | reg | numbers[rm]&7)
	case asm.Vec:
		a.bytes(0xc0 | reg | byte(rm&7))
	}
}

// integer emits a 64-bit instruction.
func (a *assembler) integer(reg byte, rm asm.Operand, opcode ...byte) {
	x, b := extension(rm)
	a.bytes(0x48 | reg>>3<<2 | x<<1 | b)
	a.bytes(opcode...)
	a.modRM(reg, rm)
}

func (a *assembler) Load(dst asm.Reg, src asm.Operand) { a.integer(numbers[dst], src, 0x8b) }
func (a *assembler) Store(dst asm.Mem, src asm.Reg)    { a.integer(numbers[src], dst, 0x89) }

func (a *assembler) Set(dst asm.Reg, n int) {
	a.integer(0, dst, 0xc7)
	a.int32(n)
}

func (a *assembler) Add(dst asm.Operand, n int) {
	if n != 0 {
		a.integer(0, dst, 0x81)
		a.int32(n)
	}
}

func (a *assembler) Loop(counter asm.Reg, body func()) {
	top := len(a.code)
	body()
	a.integer(1, counter, 0xff) // dec
	a.bytes(0x0f, 0x85)         // jnz
	a.int32(top - len(a.code) - 4)
}

func (a *assembler) While(counter asm.Reg, step int, body func()) {
	a.Add(counter, -step)
	a.bytes(0x0f, 0x88, 0, 0, 0, 0) // js, past the loop
	top := len(a.code)
	body()
	a.Add(counter, -step)
	a.bytes(0x0f, 0x89) // jns
	a.int32(top - len(a.code) - 4)
	binary.LittleEndian.PutUint32(a.code[top-4:], uint32(len(a.code)-top))
	a.Add(counter, step)
}

func (a *assembler) Prefetch(level asm.Cache, at asm.Mem) { a.integer(byte(level), at, 0x0f, 0x18) }
