// Package asm is the vector machine for which kernels are described, once.
// Packages x86 and arm turn its instructions into a processor's own.
package asm

import "thalweg/autograd/plan"

// Reg is a general register, named for what it holds. Generated code uses no stack.
type Reg uint8

// The general registers.
const (
	Frame     Reg = iota // the kernel's argument
	Scratch              // its private memory
	Constants            // the data after its code
	Pointer              // an operand's row, for one instruction
	Column
	Rows // counts down, as do the next two
	Inner
	Outer
	A
	B
	Ahead
	TileA
	Sums
)

// Vec is a vector register.
type Vec uint8

// Mem is the address Base + Index*Scale + Offset. A Scale of 0 means no index.
type Mem struct {
	Base, Index   Reg
	Scale, Offset int
}

// At is the address base + offset.
func At(base Reg, offset int) Mem { return Mem{Base: base, Offset: offset} }

// Plus is the address that many bytes on.
func (m Mem) Plus(bytes int) Mem {
	m.Offset += bytes
	return m
}

// Operand is a register or an address.
type Operand interface{ operand() }

func (Reg) operand() {}
func (Vec) operand() {}
func (Mem) operand() {}

// Cache is the level that a prefetch fills.
type Cache byte

// The cache levels.
const (
	L1 Cache = 1
	L2 Cache = 2
)

// CacheLine is in bytes.
const CacheLine = 64

// Target describes an instruction set.
type Target struct {
	VectorBytes, Registers int
	// OverwritesFactors says that it has the instructions from TimesPlus on, and
	// Scales that it has ScaleByPower.
	OverwritesFactors, Scales bool
	// New starts a function that computes in F32 or F64.
	New func(float plan.Type) Assembler
}

// Assembler writes one function.
type Assembler interface {
	// Finish ends the function, and appends the data that Constants points at.
	// The error is the first operand that could not be encoded.
	Finish(constants []byte) ([]byte, error)

	Load(dst Reg, src Operand)
	Store(dst Mem, src Reg)
	Set(dst Reg, n int)
	// Add adds to a general register, or to a pointer in memory.
	Add(dst Operand, n int)
	// Loop emits body, to run as often as counter says, which is at least once.
	Loop(counter Reg, body func())
	// While emits body, to run and take step from counter as long as that leaves 0 or more.
	While(counter Reg, step int, body func())
	// Prefetch asks for the cache line at an address, which need not be valid.
	Prefetch(Cache, Mem)

	// Vector emits an instruction. Its last source may be in memory.
	Vector(op Op, dst Vec, sources ...Operand)
	// Shift emits one of the shifts.
	Shift(op Op, dst, src Vec, bits int)
	// Swap exchanges neighbouring groups of that many bytes.
	Swap(dst, src Vec, bytes int)
	// Gather fills a vector from pieces of 16 bytes.
	Gather(dst Vec, pieces []Mem)
	// Put stores a whole vector of floats, or of BF16.
	Put(t plan.Type, at Mem, src Vec)
	// PutSome stores the first lane, or as many as SetTail was told, and may change spare.
	PutSome(t plan.Type, at Mem, src Vec, lanes int, spare Vec)
	// SetTail gives the lanes in a row's last vector. It changes Pointer.
	SetTail(lanes int)
}
