package native

import (
	"math"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/x86"
)

// Mask registers.
const (
	maskTail      x86.Mask = 1 // the lanes of a row's last vector
	maskFirst     x86.Mask = 2
	maskCondition x86.Mask = 3
)

// bits is a constant with the same bits in each lane.
func (b *block) bits(bits uint64) *value {
	return inMemory(b.pattern(bits, b.float.Bytes(), b.lanes()))
}

func (b *block) bitsOf(number float64) uint64 {
	if b.float == plan.F64 {
		return math.Float64bits(number)
	}
	return uint64(math.Float32bits(float32(number)))
}

func (b *block) number(number float64) *value { return b.bits(b.bitsOf(number)) }

// firstLanes is a constant with all bits set in n lanes.
func (b *block) firstLanes(n int) *value {
	return inMemory(b.pattern(math.MaxUint64, b.float.Bytes(), n))
}

func (b *block) unary(op x86.Op, x *value, immediate ...byte) *value {
	return b.define(instruction{args: []*value{x}, lastInMemory: true, emit: func(_ int, dst x86.Vec, args []x86.Operand) {
		b.vector(op, dst, 0, args[0], immediate...)
	}})
}

func (b *block) binary(op x86.Op, x, y *value, immediate ...byte) *value {
	return b.define(instruction{args: []*value{x, y}, lastInMemory: true, emit: func(_ int, dst x86.Vec, args []x86.Operand) {
		b.vector(op, dst, args[0].(x86.Vec), args[1], immediate...)
	}})
}

// commutative leaves a shared operand in memory, whichever side it is on.
func (b *block) commutative(op x86.Op, x, y *value) *value {
	if x.shared {
		x, y = y, x
	}
	return b.binary(op, x, y)
}

func (b *block) add(x, y *value) *value { return b.commutative(b.typed(x86.Add), x, y) }
func (b *block) mul(x, y *value) *value { return b.commutative(b.typed(x86.Mul), x, y) }
func (b *block) sub(x, y *value) *value { return b.binary(b.typed(x86.Sub), x, y) }
func (b *block) div(x, y *value) *value { return b.binary(b.typed(x86.Div), x, y) }
func (b *block) and(x, y *value) *value { return b.commutative(x86.And, x, y) }
func (b *block) or(x, y *value) *value  { return b.commutative(x86.Or, x, y) }
func (b *block) xor(x, y *value) *value { return b.commutative(x86.Xor, x, y) }

// max and min return x if either operand is NaN.
func (b *block) max(x, y *value) *value { return b.binary(b.typed(x86.Max), y, x) }
func (b *block) min(x, y *value) *value { return b.binary(b.typed(x86.Min), y, x) }

func (b *block) shift(op x86.Op, direction x86.Vec, x *value, count int) *value {
	return b.define(instruction{args: []*value{x}, emit: func(_ int, dst x86.Vec, args []x86.Operand) {
		b.vector(op, direction, dst, args[0], byte(count))
	}})
}

// fusion is a product and a sum in one rounding, in the forms that overwrite a factor or the addend.
type fusion struct{ overFactor, overAddend x86.Op }

var (
	productPlus  = fusion{x86.MulAdd213, x86.MulAdd231}
	productMinus = fusion{x86.MulSub213, x86.MulSub231}
	minusProduct = fusion{x86.NegMulAdd213, x86.NegMulAdd231}
)

// fused combines x*y with z.
func (b *block) fused(how fusion, x, y, z *value) *value {
	if x.shared {
		x, y = y, x
	}
	op, args := how.overAddend, []*value{z, x, y}
	if z.shared && !y.shared {
		op, args = how.overFactor, []*value{x, y, z}
	}
	return b.define(instruction{args: args, lastInMemory: true, tied: true, emit: func(_ int, dst x86.Vec, args []x86.Operand) {
		b.vector(b.typed(op), dst, args[1].(x86.Vec), args[2])
	}})
}

// choose is yes where the predicate holds of x and y, and no elsewhere.
func (b *block) choose(predicate byte, x, y, yes, no *value) *value {
	if !b.avx512 {
		holds := b.binary(b.typed(x86.Compare), x, y, predicate)
		return b.define(instruction{args: []*value{no, holds, yes}, lastInMemory: true, emit: func(_ int, dst x86.Vec, args []x86.Operand) {
			b.vector(b.typed(x86.BlendByVec), dst, args[0].(x86.Vec), args[2], byte(args[1].(x86.Vec))<<4)
		}})
	}
	return b.define(instruction{args: []*value{no, yes, x, y}, lastInMemory: true, emit: func(_ int, dst x86.Vec, args []x86.Operand) {
		b.vector(b.typed(x86.Compare), x86.Vec(maskCondition), args[2].(x86.Vec), args[3], predicate)
		b.Vector(x86.Form{EVEX: true, Width: 64, Mask: maskCondition}, b.typed(x86.BlendByMask), dst, args[0].(x86.Vec), args[1])
	}})
}

// across combines the lanes of x, and leaves the result in every one.
func (b *block) across(x *value, combine func(x, y *value) *value) *value {
	const swapHalves, swapNeighbours = 0x4e, 0xb1
	if b.avx512 {
		x = combine(x, b.binary(x86.Shuffle128, x, x, swapHalves))
		x = combine(x, b.binary(x86.Shuffle128, x, x, swapNeighbours))
	} else {
		x = combine(x, b.binary(x86.Permute128, x, x, 1))
	}
	x = combine(x, b.unary(x86.PermuteInLane, x, swapHalves))
	if b.float == plan.F32 {
		x = combine(x, b.unary(x86.PermuteInLane, x, swapNeighbours))
	}
	return x
}

// address gives the place of a copy's vector. It may emit code that changes regPointer.
type address func(nth int) x86.Mem

func (b *block) read(op x86.Op, at address) *value {
	return b.define(instruction{emit: func(nth int, dst x86.Vec, _ []x86.Operand) { b.vector(op, dst, 0, at(nth)) }})
}

// load reads a vector of any type as floats.
func (b *block) load(t plan.Type, at address) *value {
	switch t {
	case plan.BF16:
		return b.shift(x86.Shift, x86.ShiftLeft, b.read(x86.Widen16, at), 16)
	case plan.I32:
		return b.read(b.typed(x86.FromInt32), at)
	}
	return b.read(x86.Move, at)
}

// splat reads one element of any type into every lane.
func (b *block) splat(t plan.Type, at address) *value {
	switch t {
	case plan.BF16:
		return b.shift(x86.Shift, x86.ShiftLeft, b.read(x86.Broadcast16, at), 16)
	case plan.I32:
		return b.unary(b.typed(x86.FromInt32), b.read(x86.Broadcast, at))
	}
	return b.read(b.typed(x86.Broadcast), at)
}

// store writes the first lanes of x as a type. If they are not all, they are
// one, or the row's tail.
func (b *block) store(t plan.Type, at address, x *value, lanes int) {
	form, op, args := b.form(), b.typed(x86.MoveOut), []*value{x}
	if t == plan.BF16 {
		form.Width, op, args[0] = 32, x86.MoveOut16, b.unary(x86.ToBF16, x)
	}
	switch {
	case lanes == b.lanes():
	case !b.avx512:
		op, args = b.typed(x86.MoveOutSome), append(args, b.firstLanes(lanes))
	case lanes == 1:
		form.Mask = maskFirst
	default:
		form.Mask = maskTail
	}
	b.do(instruction{args: args, emit: func(nth int, _ x86.Vec, args []x86.Operand) {
		var mask x86.Vec
		if len(args) > 1 {
			mask = args[1].(x86.Vec)
		}
		b.Vector(form, op, args[0].(x86.Vec), mask, at(nth))
	}})
}
