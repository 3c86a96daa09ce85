package named

import (
	"math"

	"thalweg/autograd"
)

// GELU is the Gaussian error linear unit (Hendrycks and Gimpel, 2016) as GPT-2
// computes it: x/2 (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))).
type GELU struct{}

// Apply returns the unit's value at each element of x. A device that cannot fuse
// it into the product before it passes x, and later the gradient, in 16 bits.
func (g GELU) Apply(x *autograd.Value) *autograd.Value { return autograd.Call(g, x.Narrow())[0] }

// Forward returns the value and the slope. Saving the slope in the place of x
// takes no more memory, and spares the backward pass a second tanh.
func (GELU) Forward(in []*autograd.Value) []*autograd.Value {
	x, linear := in[0], math.Sqrt(2/math.Pi)
	cubic, square := 0.044715*linear, x.Square()
	gate := square.Scale(cubic).Shift(linear).Mul(x).Tanh().Scale(0.5).Shift(0.5)
	y := gate.Mul(x)
	slope := y.Sub(y.Mul(gate)).Mul(square.Scale(6 * cubic).Shift(2 * linear)).Add(gate)
	return []*autograd.Value{y, slope.Narrow()}
}

// Backward multiplies by the saved slope.
func (GELU) Backward(_, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	return []*autograd.Value{grad.Narrow().Mul(out[1])}
}
