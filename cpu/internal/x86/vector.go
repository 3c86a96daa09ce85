package x86

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
)

// form says how a vector instruction is encoded.
type form struct {
	evex  bool // AVX-512; otherwise VEX
	width int  // in bytes
	mask  asm.Vec
}

// AVX-512's mask registers. Mask 0 selects every lane.
const (
	maskTail asm.Vec = iota + 1
	maskFirst
	maskCondition
)

// encode emits an instruction from its three fields. For most, reg is the
// destination, and second and rm are the sources. A store has its source in reg;
// a shift has its destination in second. An unused field is 0.
func (a *assembler) encode(f form, op opcode, reg, second asm.Vec, rm asm.Operand, immediate ...byte) {
	x, b := extension(rm)
	inverted := ^(byte(reg>>3&1)<<7 | x<<6 | b<<5) & 0xe0
	middle := ^byte(second)&15<<3 | op.prefix
	if op.wide && (f.evex || op != broadcast[1]) {
		middle |= 0x80
	}
	length := byte(f.width / 32)
	if f.evex {
		a.bytes(0x62, inverted|^byte(reg)&16|op.table, middle|4, length<<5|^byte(second)&16>>1|byte(f.mask))
	} else {
		a.bytes(0xc4, inverted|op.table, middle|length<<2)
	}
	a.bytes(op.code)
	a.modRM(byte(reg), rm)
	a.bytes(immediate...)
}

func (a *assembler) typed(op twins) opcode { return op[a.float.Bytes()/8] }

func (a *assembler) Vector(op asm.Op, dst asm.Vec, sources ...asm.Operand) {
	const downwardsQuietly = 9
	switch code := a.typed(opcodes[op]); {
	case len(sources) == 4:
		a.choose(predicates[op], dst, sources[0].(asm.Vec), sources[1].(asm.Vec), sources[2].(asm.Vec), sources[3])
	case len(sources) == 2:
		a.encode(a.full, code, dst, sources[0].(asm.Vec), sources[1])
	case op == asm.Floor:
		a.encode(a.full, code, dst, 0, sources[0], downwardsQuietly)
	default:
		a.encode(a.full, code, dst, 0, sources[0])
	}
}

func (a *assembler) choose(predicate byte, dst, no, yes, x asm.Vec, y asm.Operand) {
	if a.full.evex {
		a.encode(a.full, a.typed(compare), maskCondition, x, y, predicate)
		a.encode(form{true, a.full.width, maskCondition}, a.typed(blendByMask), dst, no, yes)
		return
	}
	a.encode(a.full, a.typed(compare), dst, x, y, predicate)
	a.encode(a.full, a.typed(blendByVec), dst, no, yes, byte(dst)<<4)
}

func (a *assembler) Shift(op asm.Op, dst, src asm.Vec, bits int) {
	const right, left asm.Vec = 2, 6
	direction := right
	if op == asm.ShiftLeft || op == asm.ShiftLeft32 {
		direction = left
	}
	a.encode(a.full, a.typed(opcodes[op]), direction, dst, src, byte(bits))
}

func (a *assembler) Swap(dst, src asm.Vec, bytes int) {
	// Both kinds of shuffle order four units.
	order := map[int]byte{4: 0xb1, 8: 0x4e, 16: 0xb1, 32: 0x4e}[bytes]
	switch {
	case bytes < 16:
		a.encode(a.full, permuteInLane, dst, 0, src, order)
	case a.full.evex:
		a.encode(a.full, shuffle128, dst, src, src, order)
	default:
		a.encode(a.full, permute128, dst, src, src, 1)
	}
}

func (a *assembler) Gather(dst asm.Vec, pieces []asm.Mem) {
	a.encode(form{evex: a.full.evex, width: 16}, opcodes[asm.Move][0], dst, 0, pieces[0])
	for i, piece := range pieces[1:] {
		a.encode(a.full, insert128, dst, dst, piece, byte(i+1))
	}
}

func (a *assembler) Put(t plan.Type, at asm.Mem, src asm.Vec) { a.putMasked(t, at, src, 0) }

func (a *assembler) putMasked(t plan.Type, at asm.Mem, src, mask asm.Vec) {
	f, op := form{a.full.evex, a.full.width, mask}, a.typed(moveOut)
	if t == plan.BF16 {
		f.width, op = f.width/2, moveOut16
	}
	a.encode(f, op, src, 0, at)
}

func (a *assembler) PutSome(t plan.Type, at asm.Mem, src asm.Vec, lanes int, spare asm.Vec) {
	if a.full.evex {
		mask := maskTail
		if lanes == 1 {
			mask = maskFirst
		}
		a.putMasked(t, at, src, mask)
		return
	}
	// In pieces, since AVX2's masked store is very slow on AMD's processors.
	bytes, half := lanes*t.Bytes(), form{width: 16}
	if bytes&16 != 0 {
		a.encode(half, moveOut[0], src, 0, at)
		a.encode(a.full, extract128, src, 0, spare, 1)
		src, at = spare, at.Plus(16)
	}
	if bytes&8 != 0 {
		a.encode(half, moveOut64, src, 0, at)
	}
	if bytes&4 != 0 {
		a.encode(half, extract32, src, 0, at.Plus(bytes&8), byte(bytes&8/4))
	}
}

func (a *assembler) SetTail(lanes int) {
	set := func(mask asm.Vec, lanes int) {
		a.Set(asm.Pointer, 1<<lanes-1)
		a.encode(form{width: 16}, setMask, mask, 0, asm.Pointer)
	}
	if a.full.evex {
		set(maskTail, lanes)
		set(maskFirst, 1)
	}
}
