// Package x86 encodes the few x86-64 instructions that generated kernels use.
// Operands are in Intel's order, destination first. Memory operands always take
// a 32-bit displacement, which spares the rules for compressing one.
package x86

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

// GPR is a general-purpose register.
type GPR uint8

// The registers that a kernel may change. Go needs SP, BP and R14 to stay.
const (
	AX  GPR = 0
	CX  GPR = 1
	DX  GPR = 2
	BX  GPR = 3
	SI  GPR = 6
	DI  GPR = 7
	R8  GPR = 8
	R9  GPR = 9
	R10 GPR = 10
	R11 GPR = 11
	R12 GPR = 12
	R13 GPR = 13
	R15 GPR = 15
)

// Operand is a register or a memory address.
type Operand interface{ operand() }

// Mem is the address Base + Index*Scale + Offset. A Scale of 0 means no index.
type Mem struct {
	Base, Index   GPR
	Scale, Offset int
}

// At is the address base + offset.
func At(base GPR, offset int) Mem { return Mem{Base: base, Offset: offset} }

// Plus is the address that many bytes on.
func (m Mem) Plus(bytes int) Mem {
	m.Offset += bytes
	return m
}

func (GPR) operand() {}
func (Mem) operand() {}

// Assembler collects machine code.
type Assembler struct {
	code []byte
	err  error
}

// Code returns the machine code, or the first operand that could not be encoded.
func (a *Assembler) Code() ([]byte, error) { return a.code, a.err }

// Here is the position of the next instruction.
func (a *Assembler) Here() int { return len(a.code) }

func (a *Assembler) bytes(b ...byte) { a.code = append(a.code, b...) }

func (a *Assembler) int32(n int) {
	if (n < math.MinInt32 || n > math.MaxInt32) && a.err == nil {
		a.err = fmt.Errorf("a stride of %d bytes is past the limit of 2 GiB", n)
	}
	a.code = binary.LittleEndian.AppendUint32(a.code, uint32(n))
}

// extension gives the bits of rm's register numbers that go in a prefix.
func extension(rm Operand) (x, b byte) {
	switch rm := rm.(type) {
	case Mem:
		return byte(rm.Index >> 3), byte(rm.Base >> 3)
	case GPR:
		return 0, byte(rm >> 3)
	case Vec:
		return byte(rm >> 4), byte(rm >> 3 & 1)
	}
	return 0, 0
}

func (a *Assembler) modRM(reg byte, rm Operand) {
	reg = reg & 7 << 3
	switch rm := rm.(type) {
	case Mem:
		const noIndex = 4 << 3
		scaledIndex := byte(noIndex)
		if rm.Scale != 0 {
			scaledIndex = byte(bits.TrailingZeros(uint(rm.Scale)))<<6 | byte(rm.Index&7)<<3
		}
		a.bytes(0x84|reg, scaledIndex|byte(rm.Base&7))
		a.int32(rm.Offset)
	case GPR:
		a.bytes(0xc0 | reg | byte(rm&7))
	case Vec:
		a.bytes(0xc0 | reg | byte(rm&7))
	}
}

// integer emits a 64-bit instruction.
func (a *Assembler) integer(reg byte, rm Operand, opcode ...byte) {
	x, b := extension(rm)
	a.bytes(0x48 | reg>>3<<2 | x<<1 | b)
	a.bytes(opcode...)
	a.modRM(reg, rm)
}

// Load is dst = src.
func (a *Assembler) Load(dst GPR, src Operand) { a.integer(byte(dst), src, 0x8b) }

// Store is dst = src.
func (a *Assembler) Store(dst Mem, src GPR) { a.integer(byte(src), dst, 0x89) }

// Set is dst = n.
func (a *Assembler) Set(dst Operand, n int) {
	a.integer(0, dst, 0xc7)
	a.int32(n)
}

// Add is dst += n.
func (a *Assembler) Add(dst Operand, n int) {
	if n != 0 {
		a.integer(0, dst, 0x81)
		a.int32(n)
	}
}

// Loop emits body, to run as often as counter says, which is at least once.
func (a *Assembler) Loop(counter GPR, body func()) {
	top := a.Here()
	body()
	a.integer(1, counter, 0xff) // dec
	a.bytes(0x0f, 0x85)         // jnz
	a.int32(top - a.Here() - 4)
}

// Repeat emits body, to run n times.
func (a *Assembler) Repeat(counter GPR, n int, body func()) {
	switch {
	case n == 1:
		body()
	case n > 1:
		a.Set(counter, n)
		a.Loop(counter, body)
	}
}

// PointAhead sets dst to the address of data that the returned function appends
// after the code, on a cache line of its own.
func (a *Assembler) PointAhead(dst GPR) (appendData func([]byte)) {
	a.bytes(0x48|byte(dst)>>3<<2, 0x8d, byte(dst)&7<<3|5) // lea dst, [rip+...]
	a.int32(0)
	next := a.Here()
	return func(data []byte) {
		a.bytes(make([]byte, -a.Here()&63)...)
		binary.LittleEndian.PutUint32(a.code[next-4:], uint32(a.Here()-next))
		a.bytes(data...)
	}
}

// Cache is the level that a prefetch fills.
type Cache byte

// The cache levels.
const (
	L1 Cache = 1
	L2 Cache = 2
)

// Prefetch asks for the cache line at an address, which need not be valid.
func (a *Assembler) Prefetch(level Cache, address Mem) { a.integer(byte(level), address, 0x0f, 0x18) }

// Return ends a function.
func (a *Assembler) Return() { a.bytes(0xc3) }
