package layers

import (
	"gorgonia.org/gorgonia"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

// Convolution applies filters [out, in, height, width], as PyTorch stores them,
// to images [count, height, width, in], with the same padding on every side.
func (b *Builder) Convolution(images, filters *gorgonia.Node, stride, padding int) *gorgonia.Node {
	window := autograd.Window{Stride: stride, Top: padding, Bottom: padding, Left: padding, Right: padding}
	return b.Define("convolution", func(in []*autograd.Value) *autograd.Value {
		return in[0].Convolve(in[1].Transpose(2, 3, 1, 0), window).Narrow()
	}, images, filters)
}

// BatchNorm gives each channel of x [..., channels] mean 0 and variance 1 over
// the batch, then applies a gain and a bias. It also returns what it measured:
// the means followed by the unbiased variances, [2*channels].
func (b *Builder) BatchNorm(x, gain, bias *gorgonia.Node, epsilon float64) (y, measured *gorgonia.Node) {
	results := b.DefineAll("batch norm", 2, func(in []*autograd.Value) []*autograd.Value {
		y, mean, variance := named.BatchNorm(in[0], in[1], in[2], epsilon)
		count := float64(in[0].Size() / in[0].Dim(-1))
		if count < 2 {
			y = autograd.Invalid("a channel needs at least 2 values, and has 1")
		}
		return []*autograd.Value{y, autograd.Join(0, mean, variance.Scale(count/(count-1)))}
	}, x, gain, bias)
	return results[0], results[1]
}

// FrozenBatchNorm is [Builder.BatchNorm] in evaluation: it takes the means and
// the variances as given, so that examples do not affect each other.
func (b *Builder) FrozenBatchNorm(x, gain, bias, statistics *gorgonia.Node, epsilon float64) *gorgonia.Node {
	return b.Define("frozen batch norm", func(in []*autograd.Value) *autograd.Value {
		channels := in[0].Dim(-1)
		mean, variance := in[3].Slice(0, 0, channels), in[3].Slice(0, channels, 2*channels)
		return in[0].Sub(mean).Mul(in[1].Div(variance.Shift(epsilon).Sqrt())).Add(in[2])
	}, x, gain, bias, statistics)
}

// MaxPool keeps the largest of each square of pixels; see [named.MaxPool].
func (b *Builder) MaxPool(images *gorgonia.Node, size int) *gorgonia.Node {
	return b.Define("max pool", func(in []*autograd.Value) *autograd.Value { return named.MaxPool(in[0], size) }, images)
}

// SpatialMean averages each channel over an image's pixels: [count, channels].
func (b *Builder) SpatialMean(images *gorgonia.Node) *gorgonia.Node {
	return b.Define("spatial mean", func(in []*autograd.Value) *autograd.Value {
		return in[0].Mean(1, 2).Reshape(in[0].Dim(0), in[0].Dim(3))
	}, images)
}
