package autograd

// Scale is x times a number.
func (x *Value) Scale(factor float64) *Value { return x.Mul(Const(factor)) }

// Shift is x plus a number.
func (x *Value) Shift(offset float64) *Value { return x.Add(Const(offset)) }

// Square is x times x.
func (x *Value) Square() *Value { return x.Mul(x) }

// Sign is -1, 0 or 1.
func (x *Value) Sign() *Value { return Const(0).Less(x).Sub(x.Less(Const(0))) }

// ReLU is max(x, 0).
func (x *Value) ReLU() *Value { return x.Max(Const(0)) }

// Sigmoid is 1/(1 + exp(-x)), to full relative precision in both tails.
func (x *Value) Sigmoid() *Value {
	top := x.ReLU().Detach()
	e := x.Sub(top).Exp()
	return e.Div(e.Add(top.Neg().Exp()))
}

// Softplus is log(1 + exp(x)), without overflow.
func (x *Value) Softplus() *Value {
	top := x.ReLU().Detach()
	return top.Add(x.Sub(top).Exp().Add(top.Neg().Exp()).Log())
}

// LogSumExp is log(sum(exp(x))) along an axis, which stays with extent 1.
func (x *Value) LogSumExp(axis int) *Value {
	top := x.MaxOver(axis).Detach()
	return top.Add(x.Sub(top).Exp().Sum(axis).Log())
}

// Softmax is exp(x), scaled to sum to 1 along an axis.
func (x *Value) Softmax(axis int) *Value {
	e := x.Sub(x.MaxOver(axis).Detach()).Exp()
	return e.Div(e.Sum(axis))
}

// Mean is the average along the axes, which stay with extent 1.
func (x *Value) Mean(axes ...int) *Value {
	sum := x.Sum(axes...)
	return sum.Scale(float64(sum.Size()) / float64(x.Size()))
}

// SumAll is the sum of all elements, as a scalar.
func (x *Value) SumAll() *Value { return x.Sum(x.allAxes()...).Reshape() }

// MeanAll is the average of all elements, as a scalar.
func (x *Value) MeanAll() *Value { return x.Mean(x.allAxes()...).Reshape() }

// MaxAll is the largest element, as a scalar.
func (x *Value) MaxAll() *Value { return x.MaxOver(x.allAxes()...).Reshape() }

// T swaps the last two axes.
func (x *Value) T() *Value {
	order := x.allAxes()
	if n := len(order); n >= 2 {
		order[n-2], order[n-1] = order[n-1], order[n-2]
	}
	return x.Transpose(order...)
}

func (x *Value) allAxes() []int {
	axes := make([]int, len(x.shape))
	for i := range axes {
		axes[i] = i
	}
	return axes
}
