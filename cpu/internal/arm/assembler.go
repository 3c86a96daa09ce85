// Package arm encodes the vector machine of package asm for AArch64 with NEON.
// Where the machine has an operand in memory, or an address that Arm cannot
// express, the encoder goes through registers that it keeps for itself.
package arm

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
)

// NEON is the instruction set. Its last two vector registers are the encoder's.
var NEON = asm.Target{VectorBytes: 16, Registers: 30, New: func(float plan.Type) asm.Assembler {
	// The first instruction will find the constants.
	return &assembler{float: float, code: make([]byte, 4)}
}}

// A general register has the number of its asm.Reg, so the frame arrives in x0. These are the encoder's.
const (
	xValue  = 15
	xBase   = 16
	xOffset = 17
)

// reach is how far a conditional branch, and an address relative to the code, can go.
const reach = 1 << 20

type assembler struct {
	float plan.Type
	code  []byte
	// held is the constant that the register for memory operands holds, if any.
	held asm.Operand
}

func (a *assembler) emit(word uint32) { a.code = binary.LittleEndian.AppendUint32(a.code, word) }

// emit3 emits an instruction with the usual places for its registers.
func (a *assembler) emit3(op, d, n, m uint32) { a.emit(op | m<<16 | n<<5 | d) }

func (a *assembler) Finish(constants []byte) ([]byte, error) {
	a.emit(0xd65f03c0) // ret
	a.code = append(a.code, make([]byte, -len(a.code)&(asm.CacheLine-1))...)
	if len(a.code) >= reach {
		return nil, errors.New("a formula needs over 1 MiB of code")
	}
	binary.LittleEndian.PutUint32(a.code, 0x10000000|uint32(len(a.code))/4<<5|uint32(asm.Constants)) // adr
	return append(a.code, constants...), nil
}

// set loads any number, 16 bits at a time.
func (a *assembler) set(dst uint32, n int) {
	const movz, movn, movk = 0xd2800000, 0x92800000, 0xf2800000
	first, low, background := uint32(movz), uint16(n), uint16(0)
	if n < 0 {
		first, low, background = movn, ^low, 0xffff
	}
	a.emit3(first, dst, uint32(low), 0)
	for part := uint32(1); part < 4; part++ {
		if half := uint16(n >> (16 * part)); half != background {
			a.emit3(movk|part<<21, dst, uint32(half), 0)
		}
	}
}

const addRegister = 0x8b000000

func (a *assembler) add(dst, src uint32, n int) {
	if n >= 0 && n < 1<<12 {
		a.emit3(0x91000000|uint32(n)<<10, dst, src, 0)
		return
	}
	a.set(xOffset, n)
	a.emit3(addRegister, dst, src, xOffset)
}

// access is a load or a store, in its form with a scaled offset.
type access struct {
	op    uint32
	bytes int
}

var (
	loadPointer, storePointer = access{0xf9400000, 8}, access{0xf9000000, 8}
	prefetch                  = access{0xf9800000, 8}
	// These move the low bytes of a vector register.
	loads  = map[int]access{4: {0xbd400000, 4}, 8: {0xfd400000, 8}, 16: {0x3dc00000, 16}}
	stores = map[int]access{4: {0xbd000000, 4}, 8: {0xfd000000, 8}, 16: {0x3d800000, 16}}
)

func (a *assembler) access(how access, reg uint32, at asm.Mem) {
	base := uint32(at.Base)
	if at.Scale != 0 {
		a.emit3(addRegister|uint32(bits.TrailingZeros(uint(at.Scale)))<<10, xBase, base, uint32(at.Index))
		base = xBase
	}
	if units := at.Offset / how.bytes; at.Offset%how.bytes == 0 && units >= 0 && units < 1<<12 {
		a.emit3(how.op|uint32(units)<<10, reg, base, 0)
		return
	}
	a.set(xOffset, at.Offset)
	const scaledOffset, registerOffset = 1 << 24, 1<<21 | 0b011010<<10
	a.emit3(how.op&^scaledOffset|registerOffset, reg, base, xOffset)
}

func (a *assembler) Load(dst asm.Reg, src asm.Operand) {
	if at, ok := src.(asm.Mem); ok {
		a.access(loadPointer, uint32(dst), at)
		return
	}
	a.add(uint32(dst), uint32(src.(asm.Reg)), 0)
}

func (a *assembler) Store(dst asm.Mem, src asm.Reg) { a.access(storePointer, uint32(src), dst) }
func (a *assembler) Set(dst asm.Reg, n int)         { a.set(uint32(dst), n) }

func (a *assembler) Add(dst asm.Operand, n int) {
	if n == 0 {
		return
	}
	switch dst := dst.(type) {
	case asm.Reg:
		a.add(uint32(dst), uint32(dst), n)
	case asm.Mem:
		a.access(loadPointer, xValue, dst)
		a.add(xValue, xValue, n)
		a.access(storePointer, xValue, dst)
	}
}

// The conditions of a branch.
const ifNotZero, ifNegative, ifNotNegative = 1, 4, 5

func branch(condition uint32, bytes int) uint32 {
	return 0x54000000 | uint32(bytes/4)&(1<<19-1)<<5 | condition
}

func (a *assembler) countDown(counter asm.Reg, step int) {
	a.emit3(0xf1000000|uint32(step)<<10, uint32(counter), uint32(counter), 0) // subs
}

func (a *assembler) loop(counter asm.Reg, step int, again uint32, body func()) {
	top := len(a.code)
	a.held = nil // a later turn begins with what the last one left
	body()
	a.countDown(counter, step)
	a.emit(branch(again, top-len(a.code)))
}

func (a *assembler) Loop(counter asm.Reg, body func()) { a.loop(counter, 1, ifNotZero, body) }

func (a *assembler) While(counter asm.Reg, step int, body func()) {
	a.countDown(counter, step)
	skip := len(a.code)
	a.emit(0)
	a.loop(counter, step, ifNotNegative, body)
	binary.LittleEndian.PutUint32(a.code[skip:], branch(ifNegative, len(a.code)-skip))
	a.held = nil // the loop may not have run
	a.Add(counter, step)
}

func (a *assembler) Prefetch(level asm.Cache, at asm.Mem) {
	a.access(prefetch, uint32(level-asm.L1)<<1, at)
}
