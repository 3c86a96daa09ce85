package optimizers

import (
	"math"

	"thalweg/autograd"
)

// Gate decides on the device what the host otherwise decides, so that an update
// can be queued before the gradient has been seen. Both are scalars.
type Gate struct {
	// Norm is the gradient's, from which the clipping follows. See [Norm].
	Norm *autograd.Value
	// Where Open is 0, the update changes neither the weights nor the state.
	Open *autograd.Value
}

// Norm is [Optimizer.GradientNorm] as a formula, for a device of the given precision.
func Norm(precision autograd.Precision, vector *autograd.Value) *autograd.Value {
	infinity := autograd.Const(math.Inf(1))
	norm, scales := infinity, normScales(precision)
	for i := range scales {
		scale := scales[len(scales)-1-i]
		sum := vector.Scale(scale).Square().SumAll()
		norm = sum.Equal(infinity).Select(norm, sum.Sqrt().Scale(1/scale))
	}
	return norm
}

// clipFactor is the function of that name, as a formula.
func (g *Gate) clipFactor(limit float64) *autograd.Value {
	return autograd.Const(limit).Div(g.Norm.Shift(clipEpsilon)).Min(autograd.Const(1))
}

// pass gives the new value if the gate is open, or if there is none.
func (g *Gate) pass(old, next *autograd.Value) *autograd.Value {
	if g == nil {
		return next
	}
	return g.Open.Select(next, old)
}
