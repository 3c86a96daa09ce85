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
	mean, _, scale := statistics(in[0], -1, n.Epsilon)
	return []*autograd.Value{in[0].Sub(mean).Mul(scale), scale}
}

// Backward removes from the gradient its parts along the ones and along the result.
func (Normalization) Backward(_, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	normal, scale := out[0], out[1]
	along := normal.Mul(grad.Mul(normal).Mean(-1))
	return []*autograd.Value{grad.Sub(grad.Mean(-1)).Sub(along).Mul(scale)}
}

// statistics takes the variance around the mean, since the mean of the squares
// would lose its digits far from zero. Scale is the reciprocal of the deviation.
func statistics(x *autograd.Value, axis int, epsilon float64) (mean, variance, scale *autograd.Value) {
	mean = x.Mean(axis)
	variance = x.Sub(mean).Square().Mean(axis)
	return mean, variance, autograd.Const(1).Div(variance.Shift(epsilon).Sqrt())
}

// BatchNormalization normalizes each column of its first input [rows, channels],
// then applies a gain and a bias, each [1, channels]. They are inputs because
// they too belong to a column: all that is known of one folds into a few numbers.
type BatchNormalization struct{ Epsilon float64 }

// BatchNorm normalizes each channel of x [..., channels] over all other axes,
// then applies a gain and a bias. It also returns each channel's mean and
// biased variance, [channels].
func BatchNorm(x, gain, bias *autograd.Value, epsilon float64) (y, mean, variance *autograd.Value) {
	channels := x.Dim(-1)
	out := autograd.Call(BatchNormalization{epsilon},
		x.Reshape(x.Size()/channels, channels), gain.Reshape(1, channels), bias.Reshape(1, channels))
	return out[0].Reshape(x.Shape()...), out[1].Reshape(channels), out[2].Reshape(channels)
}

// Forward returns the result, and each column's mean, variance and reciprocal deviation.
func (n BatchNormalization) Forward(in []*autograd.Value) []*autograd.Value {
	x, gain, bias := in[0], in[1], in[2]
	mean, variance, scale := statistics(x, 0, n.Epsilon)
	return []*autograd.Value{x.Sub(mean).Mul(scale.Mul(gain)).Add(bias), mean, variance, scale}
}

// Backward is that of Normalization. The two sums that it needs are the
// gradients of the gain and the bias.
func (BatchNormalization) Backward(in, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	centered, scale := in[0].Sub(out[1]), out[3]
	dBias, dGain := grad.Sum(0), grad.Mul(centered).Sum(0).Mul(scale)
	factor := scale.Mul(in[1])
	perRow := factor.Scale(-1 / float64(grad.Dim(0)))
	dx := grad.Mul(factor).Add(centered.Mul(dGain.Mul(scale).Mul(perRow)).Add(dBias.Mul(perRow)))
	return []*autograd.Value{dx, dGain, dBias}
}
