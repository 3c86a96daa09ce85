package named

import "thalweg/autograd"

// Normalization gives its input mean 0 and variance 1 along an axis.
type Normalization struct {
	Axis    int
	Epsilon float64
}

// LayerNorm normalizes the last axis of x, then applies a gain and a bias.
func LayerNorm(x, gain, bias *autograd.Value, epsilon float64) *autograd.Value {
	return autograd.Call(Normalization{-1, epsilon}, x)[0].Mul(gain).Add(bias)
}

// BatchNorm normalizes each channel of x [..., channels] over all other axes,
// then applies a gain and a bias. It also returns each channel's mean and
// biased variance, [channels].
func BatchNorm(x, gain, bias *autograd.Value, epsilon float64) (y, mean, variance *autograd.Value) {
	channels := x.Dim(-1)
	out := autograd.Call(Normalization{0, epsilon}, x.Reshape(x.Size()/channels, channels))
	return out[0].Mul(gain).Add(bias).Reshape(x.Shape()...), out[2].Reshape(channels), out[3].Reshape(channels)
}

// Forward returns the normalized input, the reciprocal of its deviation, its mean and its variance.
func (n Normalization) Forward(in []*autograd.Value) []*autograd.Value {
	mean := in[0].Mean(n.Axis)
	centered := in[0].Sub(mean)
	variance := centered.Square().Mean(n.Axis)
	scale := autograd.Const(1).Div(variance.Shift(n.Epsilon).Sqrt())
	return []*autograd.Value{centered.Mul(scale), scale, mean, variance}
}

// Backward removes from the gradient its parts along the ones and along the result.
func (n Normalization) Backward(_, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	normal, scale := out[0], out[1]
	along := normal.Mul(grad.Mul(normal).Mean(n.Axis))
	return []*autograd.Value{grad.Sub(grad.Mean(n.Axis)).Sub(along).Mul(scale)}
}
