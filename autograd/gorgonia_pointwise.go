package autograd

import "math"

// lowerUnary translates an element-wise function, by Gorgonia's name for it.
func lowerUnary(name string, x *Value) *Value {
	switch name {
	case "abs":
		return x.Abs()
	case "sign":
		return x.Sign()
	case "ceil":
		return x.Neg().Floor().Neg()
	case "floor":
		return x.Floor()
	case "neg":
		return x.Neg()
	case "square":
		return x.Square()
	case "cube":
		return x.Square().Mul(x)
	case "sqrt":
		return x.Sqrt()
	case "inv":
		return Const(1).Div(x)
	case "invSqrt":
		return Const(1).Div(x.Sqrt())
	case "exp":
		return x.Exp()
	case "expm1":
		return x.Scale(0.5).Tanh().Mul(x.Exp().Shift(1)) // exp(x) - 1, without cancelling near 0
	case "ln":
		return x.Log()
	case "log2":
		return x.Log().Scale(math.Log2E)
	case "log1p":
		return logOnePlus(x)
	case "tanh":
		return x.Tanh()
	case "sigmoid":
		return x.Sigmoid()
	case "softplus":
		return x.Softplus()
	}
	return Invalid("the op %s is not supported", name)
}

// logOnePlus gives back what rounding takes from a small x in 1 + x.
func logOnePlus(x *Value) *Value {
	sum := x.Shift(1)
	lost := x.Abs().Less(Const(1)).Select(x.Sub(sum.Shift(-1)).Div(sum), Const(0))
	return sum.Log().Add(lost.Detach())
}

// lowerBinary translates an element-wise operator, by Gorgonia's symbol for it.
func lowerBinary(symbol string, x, y *Value) *Value {
	switch symbol {
	case "+":
		return x.Add(y)
	case "-":
		return x.Sub(y)
	case "⊙":
		return x.Mul(y)
	case "÷":
		return x.Div(y)
	case "^":
		return lowerPower(x, y)
	case "<":
		return x.Less(y)
	case ">":
		return y.Less(x)
	case "<=":
		return x.Less(y).Add(x.Equal(y))
	case ">=":
		return y.Less(x).Add(x.Equal(y))
	case "==":
		return x.Equal(y)
	case "!=":
		return Const(1).Sub(x.Equal(y))
	}
	return Invalid("the op %s is not supported", symbol)
}

// lowerPower follows math.Pow for finite operands.
func lowerPower(x, y *Value) *Value {
	if fill, ok := y.op.(Fill); ok && fill.Number == math.Trunc(fill.Number) && math.Abs(fill.Number) <= 64 {
		return wholePower(x, int(fill.Number))
	}
	zero, one := Const(0), Const(1)
	atZero := x.Equal(zero)
	magnitude := atZero.Select(one, x.Abs()).Log().Mul(y).Exp()
	parity := y.Sub(y.Scale(0.5).Floor().Scale(2))
	sign := parity.Equal(zero).Select(one, parity.Equal(one).Select(Const(-1), Const(math.NaN())))
	ofZero := y.Less(zero).Select(Const(math.Inf(1)), y.Equal(zero))
	return atZero.Select(ofZero, magnitude.Mul(x.Less(zero).Select(sign, one)))
}

// wholePower multiplies, which is exact where a logarithm is not, and smooth through 0.
func wholePower(x *Value, n int) *Value {
	switch {
	case n < 0:
		return Const(1).Div(wholePower(x, -n))
	case n == 0:
		return Const(1, x.shape...)
	case n%2 == 1:
		return wholePower(x, n-1).Mul(x)
	}
	return wholePower(x, n/2).Square()
}
