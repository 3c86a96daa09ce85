package native

import (
	"math"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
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

// op is an instruction whose last argument may stay in memory.
func (b *block) op(op asm.Op, args ...*value) *value {
	return b.define(instruction{args: args, lastInMemory: true, emit: b.plain(op)})
}

func (b *block) plain(op asm.Op) func(int, asm.Vec, []asm.Operand) {
	return func(_ int, dst asm.Vec, args []asm.Operand) { b.Vector(op, dst, args...) }
}

// commutative leaves a shared operand in memory, whichever side it is on.
func (b *block) commutative(op asm.Op, x, y *value) *value {
	if x.shared {
		x, y = y, x
	}
	return b.op(op, x, y)
}

func (b *block) add(x, y *value) *value { return b.commutative(asm.Add, x, y) }
func (b *block) mul(x, y *value) *value { return b.commutative(asm.Mul, x, y) }
func (b *block) sub(x, y *value) *value { return b.op(asm.Sub, x, y) }
func (b *block) div(x, y *value) *value { return b.op(asm.Div, x, y) }
func (b *block) and(x, y *value) *value { return b.commutative(asm.And, x, y) }
func (b *block) or(x, y *value) *value  { return b.commutative(asm.Or, x, y) }
func (b *block) xor(x, y *value) *value { return b.commutative(asm.Xor, x, y) }

// max and min return x if either operand is NaN.
func (b *block) max(x, y *value) *value { return b.op(asm.Max, y, x) }
func (b *block) min(x, y *value) *value { return b.op(asm.Min, y, x) }

func (b *block) shift(op asm.Op, x *value, bits int) *value {
	return b.define(instruction{args: []*value{x}, emit: func(_ int, dst asm.Vec, args []asm.Operand) {
		b.Shift(op, dst, args[0].(asm.Vec), bits)
	}})
}

// fusion is a product and a sum in one rounding, in the forms that overwrite a factor or the addend.
type fusion struct{ overFactor, overAddend asm.Op }

var (
	productPlus  = fusion{asm.TimesPlus, asm.PlusProduct}
	productMinus = fusion{asm.TimesMinus, asm.ProductMinus}
	minusProduct = fusion{asm.MinusTimes, asm.MinusProduct}
)

// fused combines x*y with z.
func (b *block) fused(how fusion, x, y, z *value) *value {
	if x.shared {
		x, y = y, x
	}
	op, args := how.overAddend, []*value{z, x, y}
	if z.shared && !y.shared && b.OverwritesFactors {
		op, args = how.overFactor, []*value{x, y, z}
	}
	return b.define(instruction{args: args, lastInMemory: true, tied: true, emit: func(_ int, dst asm.Vec, args []asm.Operand) {
		b.Vector(op, dst, args[1:]...)
	}})
}

// choose is yes where the comparison of x and y holds, and no elsewhere.
func (b *block) choose(comparison asm.Op, x, y, yes, no *value) *value {
	return b.define(instruction{args: []*value{no, yes, x, y}, lastInMemory: true, apart: true, emit: b.plain(comparison)})
}

// across combines the lanes of x, and leaves the result in every one.
func (b *block) across(x *value, combine func(x, y *value) *value) *value {
	for half := b.VectorBytes / 2; half >= b.float.Bytes(); half /= 2 {
		x = combine(x, b.define(instruction{args: []*value{x}, emit: b.swap(half)}))
	}
	return x
}

func (b *block) swap(bytes int) func(int, asm.Vec, []asm.Operand) {
	return func(_ int, dst asm.Vec, args []asm.Operand) { b.Swap(dst, args[0].(asm.Vec), bytes) }
}

// address gives the place of a copy's vector. It may emit code that changes asm.Pointer.
type address func(nth int) asm.Mem

func (b *block) read(op asm.Op, at address) *value {
	return b.define(instruction{emit: func(nth int, dst asm.Vec, _ []asm.Operand) { b.Vector(op, dst, at(nth)) }})
}

// load reads a vector of any type as floats.
func (b *block) load(t plan.Type, at address) *value {
	switch t {
	case plan.BF16:
		return b.shift(asm.ShiftLeft32, b.read(asm.Widen16, at), 16)
	case plan.I32:
		return b.read(asm.FromInt32, at)
	}
	return b.read(asm.Move, at)
}

// splat reads one element of any type into every lane.
func (b *block) splat(t plan.Type, at address) *value {
	switch t {
	case plan.BF16:
		return b.shift(asm.ShiftLeft32, b.read(asm.Broadcast16, at), 16)
	case plan.I32:
		return b.op(asm.FromInt32, b.read(asm.Broadcast32, at))
	}
	return b.read(asm.Broadcast, at)
}

// store writes the first lanes of x as a type. If they are not all, they are
// one, or the row's tail.
func (b *block) store(t plan.Type, at address, x *value, lanes int) {
	if t == plan.BF16 {
		x = b.op(asm.ToBF16, x)
	}
	if lanes == b.lanes() {
		b.do(instruction{args: []*value{x}, emit: func(nth int, _ asm.Vec, args []asm.Operand) { b.Put(t, at(nth), args[0].(asm.Vec)) }})
		return
	}
	b.define(instruction{args: []*value{x}, emit: func(nth int, spare asm.Vec, args []asm.Operand) {
		b.PutSome(t, at(nth), args[0].(asm.Vec), lanes, spare)
	}})
}
