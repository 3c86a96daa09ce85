package autograd

import (
	"math"
	"slices"
)

// Func is a function of up to three numbers. A back end implements each one;
// everything else pointwise is written in terms of these.
type Func uint8

// The functions, each described by the method of [Value] with its name.
const (
	Add Func = iota
	Sub
	Mul
	Div
	Max
	Min
	Less
	Equal
	Hash
	Neg
	Abs
	Floor
	Sqrt
	Exp
	Log
	Tanh
	Narrow
	Detach
	Select
)

var funcNames = [...]string{
	"add", "sub", "mul", "div", "max", "min", "less", "equal", "hash",
	"neg", "abs", "floor", "sqrt", "exp", "log", "tanh", "narrow", "detach", "select",
}

func (f Func) String() string { return funcNames[f] }

// Eval is the function's meaning. It ignores operands that f does not take.
func (f Func) Eval(a, b, c float64) float64 {
	switch f {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case Max:
		return choose(b > a, b, a)
	case Min:
		return choose(b < a, b, a)
	case Less:
		return choose(a < b, 1, 0)
	case Equal:
		return choose(a == b, 1, 0)
	case Hash:
		return float64(hash(uint32(a), uint32(b)))
	case Neg:
		return -a
	case Abs:
		return math.Abs(a)
	case Floor:
		return math.Floor(a)
	case Sqrt:
		return math.Sqrt(a)
	case Exp:
		return math.Exp(a)
	case Log:
		return math.Log(a)
	case Tanh:
		return math.Tanh(a)
	case Select:
		return choose(a != 0, b, c)
	default: // Narrow and Detach
		return a
	}
}

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}

// chain multiplies t by the derivative of out in its operand i. The Jacobian is
// diagonal, so this one rule serves both modes.
func (f Func) chain(out *Value, i int, t *Value) *Value {
	in, zero := out.inputs, Const(0)
	// route passes t to operand first where condition holds, and to the next one elsewhere.
	route := func(condition *Value, first int) *Value {
		if i == first {
			return condition.Select(t, zero)
		}
		return condition.Select(zero, t)
	}
	switch {
	case f == Add, f == Narrow, f == Sub && i == 0:
		return t
	case f == Sub, f == Neg:
		return t.Neg()
	case f == Mul:
		return t.Mul(in[1-i])
	case f == Div && i == 0:
		return t.Div(in[1])
	case f == Div:
		return t.Div(in[1]).Mul(out).Neg()
	case f == Max:
		return route(in[1].Less(in[0]), 0)
	case f == Min:
		return route(in[0].Less(in[1]), 0)
	case f == Abs:
		return t.Mul(in[0].Sign())
	case f == Sqrt:
		return t.Scale(0.5).Div(out)
	case f == Exp:
		return t.Mul(out)
	case f == Log:
		return t.Div(in[0])
	case f == Tanh:
		return t.Mul(Const(1).Sub(out.Square()))
	case f == Select && i > 0:
		return route(in[0], 1)
	default: // piecewise constant, or detached
		return nil
	}
}

// Pointwise applies a function to operands of one shape, element by element.
type Pointwise struct{ Func Func }

func (p Pointwise) String() string { return p.Func.String() }

func (p Pointwise) apply(_ *Value, in []*Value) *Value { return pointwise(p.Func, in...) }

func (p Pointwise) eval(out *Value, in [][]float64) []float64 {
	result, last := make([]float64, out.Size()), len(in)-1
	for i := range result {
		result[i] = p.Func.Eval(in[0][i], in[min(1, last)][i], in[last][i])
	}
	return result
}

func (p Pointwise) reverse(out, grad *Value) []*Value {
	shares := make([]*Value, len(out.inputs))
	for i := range shares {
		shares[i] = p.Func.chain(out, i, grad)
	}
	return shares
}

func (p Pointwise) forward(out *Value, tangents []*Value) (sum *Value) {
	for i, t := range tangents {
		if t != nil {
			sum = accumulate(sum, p.Func.chain(out, i, t))
		}
	}
	return sum
}

// pointwise broadcasts the operands against each other and applies f.
func pointwise(f Func, operands ...*Value) *Value {
	var shape Shape
	for _, x := range operands {
		joint, ok := broadcastShapes(shape, x.shape)
		if !ok || x.err != nil {
			return invalid(operands, "%v: shapes %v and %v do not broadcast", f, shape, x.shape)
		}
		shape = joint
	}
	in := slices.Clone(operands)
	for i, x := range in {
		in[i] = x.BroadcastTo(shape...)
	}
	if simpler := simplify(f, in); simpler != nil {
		return simpler
	}
	return newValue(Pointwise{f}, Float, shape, in...)
}

// simplify returns f(in) in a cheaper form, or nil. It never looks past an
// operand, since a gradient may later be asked for that very value.
func simplify(f Func, in []*Value) *Value {
	var numbers [3]float64
	constants := 0
	for i, x := range in {
		if fill, ok := x.op.(Fill); ok {
			numbers[i] = fill.Number
			constants++
		}
	}
	if constants == len(in) && f != Narrow {
		return Const(f.Eval(numbers[0], numbers[1], numbers[2]), in[0].shape...)
	}
	if f != Add && f != Mul {
		return nil
	}
	for i, x := range in {
		other := in[1-i]
		if other.kind == Float && (f == Add && x.isFill(0) || f == Mul && x.isFill(1)) {
			return other
		}
	}
	return nil
}

// Add is x + y. Like all pointwise methods it broadcasts as NumPy does.
func (x *Value) Add(y *Value) *Value { return pointwise(Add, x, y) }

// Sub is x - y.
func (x *Value) Sub(y *Value) *Value { return pointwise(Sub, x, y) }

// Mul is x * y, element by element.
func (x *Value) Mul(y *Value) *Value { return pointwise(Mul, x, y) }

// Div is x / y.
func (x *Value) Div(y *Value) *Value { return pointwise(Div, x, y) }

// Max is the larger of x and y, and x if either is NaN. At a tie the derivative is y's.
func (x *Value) Max(y *Value) *Value { return pointwise(Max, x, y) }

// Min is the smaller of x and y, and x if either is NaN. At a tie the derivative is y's.
func (x *Value) Min(y *Value) *Value { return pointwise(Min, x, y) }

// Less is 1 where x < y, and 0 elsewhere.
func (x *Value) Less(y *Value) *Value { return pointwise(Less, x, y) }

// Equal is 1 where x == y, and 0 elsewhere.
func (x *Value) Equal(y *Value) *Value { return pointwise(Equal, x, y) }

// Neg is -x.
func (x *Value) Neg() *Value { return pointwise(Neg, x) }

// Abs is |x|.
func (x *Value) Abs() *Value { return pointwise(Abs, x) }

// Floor rounds x down to a whole number.
func (x *Value) Floor() *Value { return pointwise(Floor, x) }

// Sqrt is the square root of x.
func (x *Value) Sqrt() *Value { return pointwise(Sqrt, x) }

// Exp is e to the power x.
func (x *Value) Exp() *Value { return pointwise(Exp, x) }

// Log is the natural logarithm of x.
func (x *Value) Log() *Value { return pointwise(Log, x) }

// Tanh is the hyperbolic tangent of x.
func (x *Value) Tanh() *Value { return pointwise(Tanh, x) }

// Narrow is x, marked as worth saving rather than computing again, and in 16
// bits on a device of that precision. Operands of matrix products are narrowed without asking.
func (x *Value) Narrow() *Value { return pointwise(Narrow, x) }

// Detach is x, with a derivative of zero.
func (x *Value) Detach() *Value { return pointwise(Detach, x) }

// Select is yes where x is not zero, and no elsewhere.
func (x *Value) Select(yes, no *Value) *Value { return pointwise(Select, x, yes, no) }
