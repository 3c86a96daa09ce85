package named

import "thalweg/autograd"

// Normalization gives each row, along the last axis, mean 0 and variance 1.
type Normalization struct{ Epsilon float64 }

// LayerNorm normalizes the last axis of x, then applies a gain and a bias.
func LayerNorm(x, gain, bias *autograd.Value, epsilon float64) *autograd.Value {
	return autograd.Call(Normalization{epsilon}, x)[0].Mul(gain).Add(bias)
}

// Forward returns the normalized rows and the reciprocal of their deviation.
func (n Normalization) Forward(in []*autograd.Value) []*autograd.Value {
	centered := in[0].Sub(in[0].Mean(-1))
	scale := autograd.Const(1).Div(centered.Square().Mean(-1).Shift(n.Epsilon).Sqrt())
	return []*autograd.Value{centered.Mul(scale), scale}
}

// Backward removes from the gradient its parts along the ones and along the result.
func (Normalization) Backward(_, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	normal, scale := out[0], out[1]
	along := normal.Mul(grad.Mul(normal).Mean(-1))
	return []*autograd.Value{grad.Sub(grad.Mean(-1)).Sub(along).Mul(scale)}
}
