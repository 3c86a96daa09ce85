package native

import (
	"math"
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
)

// format is what the elementary functions need to know of a float type. The
// series are as long as it takes to be right to the last bit or two.
type format struct {
	fractionBits, bias int
	expTerms, logTerms int
}

func (t target) format() format {
	if t.float == plan.F64 {
		return format{fractionBits: 52, bias: 1023, expTerms: 13, logTerms: 11}
	}
	return format{fractionBits: 23, bias: 127, expTerms: 7, logTerms: 5}
}

// whole is the power of two from which a float's last bit counts ones. Adding
// it to a small number rounds that, and leaves it in the low bits.
func (f format) whole() float64 { return math.Ldexp(1, f.fractionBits) }

// apply computes any function of the IR.
func (b *block) apply(f autograd.Func, args ...*value) *value {
	x, y, zero := args[0], args[min(1, len(args)-1)], b.number(0)
	signBit := uint64(1) << (8*b.float.Bytes() - 1)
	switch f {
	case autograd.Add:
		return b.add(x, y)
	case autograd.Sub:
		return b.sub(x, y)
	case autograd.Mul:
		return b.mul(x, y)
	case autograd.Div:
		return b.div(x, y)
	case autograd.Max:
		return b.max(x, y)
	case autograd.Min:
		return b.min(x, y)
	case autograd.Less, autograd.Equal:
		return b.choose(predicates[f], x, y, b.number(1), zero)
	case autograd.Select:
		return b.choose(asm.ChooseIfUnequal, x, zero, y, args[2])
	case autograd.Hash:
		return b.hash(x, y)
	case autograd.Neg:
		return b.xor(x, b.bits(signBit))
	case autograd.Abs:
		return b.and(x, b.bits(signBit-1))
	case autograd.Floor:
		return b.op(asm.Floor, x)
	case autograd.Sqrt:
		return b.op(asm.Sqrt, x)
	case autograd.Exp:
		return b.exp(x)
	case autograd.Log:
		return b.log(x)
	case autograd.Tanh:
		return b.tanh(x)
	}
	return x // Narrow and Detach
}

var predicates = map[autograd.Func]asm.Op{autograd.Less: asm.ChooseIfLess, autograd.Equal: asm.ChooseIfEqual}

// polynomial has its coefficients in ascending order.
func (b *block) polynomial(x *value, coefficients []float64) *value {
	last := len(coefficients) - 1
	sum := b.number(coefficients[last])
	for _, c := range slices.Backward(coefficients[:last]) {
		sum = b.fused(productPlus, sum, x, b.number(c))
	}
	return sum
}

// exponentialSeries is the coefficients of exp, from the given power on.
func (b *block) exponentialSeries(from int) (coefficients []float64) {
	for power := from; power <= b.format().expTerms; power++ {
		coefficients = append(coefficients, 1/math.Gamma(float64(power+1)))
	}
	return coefficients
}

// ln 2 in two parts. The first has few bits, so that its multiples are exact.
const (
	ln2High = 355.0 / 512
	ln2Low  = math.Ln2 - ln2High
)

// rounder, added to a small number, rounds it and leaves its biased exponent in the low bits.
func (b *block) rounder() *value { return b.number(1.5*b.format().whole() + float64(b.format().bias)) }

// powerOfTwo is 2^n, given n plus the rounder.
func (b *block) powerOfTwo(biased *value) *value {
	return b.shift(asm.ShiftLeft, biased, b.format().fractionBits)
}

// reduce clamps x to a limit, and writes it as n ln 2 + r, with |r| <= ln 2 / 2.
// Biased is n plus the rounder.
func (b *block) reduce(x *value, limit float64) (r, n, biased *value) {
	x = b.clamp(x, limit)
	biased = b.fused(productPlus, x, b.number(math.Log2E), b.rounder())
	n = b.sub(biased, b.rounder())
	return b.fused(minusProduct, n, b.number(ln2Low), b.fused(minusProduct, n, b.number(ln2High), x)), n, biased
}

func (b *block) exp(x *value) *value {
	r, n, biased := b.reduce(x, float64(b.format().bias))
	series := b.polynomial(r, b.exponentialSeries(0))
	if b.Scales {
		return b.op(asm.ScaleByPower, series, n)
	}
	// In two factors, since 2^n itself may be out of range when the result is not.
	half := b.fused(productPlus, n, b.number(0.5), b.rounder())
	return b.mul(b.mul(series, b.powerOfTwo(half)), b.powerOfTwo(b.sub(biased, b.sub(half, b.rounder()))))
}

func (b *block) clamp(x *value, limit float64) *value {
	return b.min(b.max(x, b.number(-limit)), b.number(limit))
}

// shortTanh is x P(x^2)/Q(x^2), fitted for the least relative error up to where
// tanh rounds to 1 in float32. It is within 3.1e-7, in half of tanh's latency.
func (b *block) shortTanh(x *value) *value {
	x = b.clamp(x, 9.02)
	square := b.mul(x, x)
	p := b.polynomial(square, []float64{1, 0.133826867, 0.0034974576, 2.063582e-05, 1.33842875e-08})
	q := b.polynomial(square, []float64{1, 0.467160076, 0.0258843601, 0.000328851718, 7.79024788e-07})
	return b.clamp(b.div(b.mul(p, x), q), 1)
}

// tanh is e/(e + 2) for e = exp(2x) - 1, which keeps its digits near 0.
func (b *block) tanh(x *value) *value {
	if b.float == plan.F32 {
		return b.shortTanh(x)
	}
	const saturated = 40
	r, _, biased := b.reduce(b.add(x, x), saturated)
	power, small := b.powerOfTwo(biased), b.mul(b.polynomial(r, b.exponentialSeries(1)), r)
	e := b.fused(productPlus, small, power, b.sub(power, b.number(1)))
	return b.div(e, b.add(e, b.number(2)))
}

// log writes x as m 2^n with m within a factor sqrt 2 of 1, and log m as 2 atanh((m-1)/(m+1)).
func (b *block) log(x *value) *value {
	f := b.format()
	lowest := b.bitsOf(1 / math.Sqrt2)
	moved := b.op(asm.AddBits, x, b.bits(b.bitsOf(1)-lowest))
	exponent := b.shift(asm.ShiftRight, moved, f.fractionBits)
	n := b.sub(b.or(exponent, b.number(f.whole())), b.number(f.whole()+float64(f.bias)))
	m := b.op(asm.AddBits, b.and(moved, b.bits(1<<f.fractionBits-1)), b.bits(lowest))
	s := b.div(b.sub(m, b.number(1)), b.add(m, b.number(1)))
	series := make([]float64, f.logTerms)
	for i := range series {
		series[i] = 2 / float64(2*i+1)
	}
	y := b.fused(productPlus, n, b.number(math.Ln2), b.mul(b.polynomial(b.mul(s, s), series), s))

	y = b.choose(asm.ChooseIfLess, x, b.number(math.Inf(1)), y, x) // infinity and NaN stay
	y = b.choose(asm.ChooseIfEqual, x, b.number(0), b.number(math.Inf(-1)), y)
	return b.choose(asm.ChooseIfLess, x, b.number(0), b.number(math.NaN()), y)
}

// hash works in the low 32 bits of each lane.
func (b *block) hash(key, counter *value) *value {
	whole, keyBits := b.number(b.format().whole()), b.bits(1<<autograd.HashBits-1)
	integer := func(x *value) *value { return b.and(b.add(x, whole), keyBits) }
	times := func(x *value, factor uint32) *value { return b.op(asm.MulInt32, x, b.bits(uint64(factor))) }
	h := b.xor(times(integer(key), autograd.HashKeyFactor), integer(counter))
	for _, round := range autograd.HashRounds {
		h = times(b.xor(h, b.shift(asm.ShiftRight32, h, int(round.Shift))), round.Factor)
	}
	return b.sub(b.or(b.shift(asm.ShiftRight32, h, 32-autograd.HashBits), whole), whole)
}
