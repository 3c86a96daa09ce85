package layers

import (
	"gorgonia.org/gorgonia"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

// Embedding picks a row of table [entries, width] for each index: [indices, width].
func (b *Builder) Embedding(table, indices *gorgonia.Node) *gorgonia.Node {
	return b.Define("embedding", func(in []*autograd.Value) *autograd.Value {
		return in[0].Gather(in[1].Reshape(in[1].Size()))
	}, table, indices)
}

// Unembedding scores each row of x [rows, width] against each entry of an
// embedding's table [entries, width]. It is the output layer with tied weights.
func (b *Builder) Unembedding(x, table *gorgonia.Node) *gorgonia.Node {
	return b.Define("unembedding", func(in []*autograd.Value) *autograd.Value {
		return in[0].MatMul(in[1].T())
	}, x, table)
}

// AddPositions adds positions [time, width] to each sequence in x [batch*time, width].
func (b *Builder) AddPositions(x, positions *gorgonia.Node) *gorgonia.Node {
	return b.Define("add positions", func(in []*autograd.Value) *autograd.Value {
		x, time := in[0], in[1].Dim(0)
		return x.Reshape(x.Dim(0)/time, time, x.Dim(1)).Add(in[1]).Reshape(x.Shape()...)
	}, x, positions)
}

// Add is x + y, with NumPy's broadcasting.
func (b *Builder) Add(x, y *gorgonia.Node) *gorgonia.Node {
	return b.Define("add", func(in []*autograd.Value) *autograd.Value { return in[0].Add(in[1]) }, x, y)
}

// Linear is x [rows, in] times weight [in, out], plus bias [out].
func (b *Builder) Linear(x, weight, bias *gorgonia.Node) *gorgonia.Node {
	return b.Define("linear", func(in []*autograd.Value) *autograd.Value {
		return in[0].MatMul(in[1]).Add(in[2])
	}, x, weight, bias)
}

// Dense is [Builder.Linear] for a weight [out, in], as PyTorch stores it.
func (b *Builder) Dense(x, weight, bias *gorgonia.Node) *gorgonia.Node {
	return b.Define("dense", func(in []*autograd.Value) *autograd.Value {
		return in[0].MatMul(in[1].T()).Add(in[2])
	}, x, weight, bias)
}

// ReLU is max(x, 0).
func (b *Builder) ReLU(x *gorgonia.Node) *gorgonia.Node {
	return b.Define("relu", func(in []*autograd.Value) *autograd.Value { return in[0].ReLU() }, x)
}

// LayerNorm gives each row of x mean 0 and variance 1, then applies a gain and a bias.
func (b *Builder) LayerNorm(x, gain, bias *gorgonia.Node, epsilon float64) *gorgonia.Node {
	return b.Define("layer norm", func(in []*autograd.Value) *autograd.Value {
		return named.LayerNorm(in[0], in[1], in[2], epsilon)
	}, x, gain, bias)
}

// GELU is the Gaussian error linear unit in GPT-2's form; see [named.GELU].
func (b *Builder) GELU(x *gorgonia.Node) *gorgonia.Node {
	return b.Define("gelu", func(in []*autograd.Value) *autograd.Value { return named.GELU{}.Apply(in[0]) }, x)
}

// Dropout zeroes each element of x [batch*time, width] with probability rate, and
// scales the others to keep the mean. Keys [batch] holds a random key for each
// example, whose mask depends on nothing else in the batch. With a rate of 0, x
// is returned and keys may be nil.
func (b *Builder) Dropout(x, keys *gorgonia.Node, rate float64) *gorgonia.Node {
	if rate == 0 {
		return x
	}
	salt := b.nextSalt()
	return b.Define("dropout", func(in []*autograd.Value) *autograd.Value {
		return in[0].Dropout(rate, salted(in[1], salt, rate).SplitTo(in[0].Shape()...))
	}, x, keys)
}

// salted derives the keys of one layer that drops at the given rate.
func salted(keys *autograd.Value, salt, rate float64) *autograd.Value {
	if !(0 <= rate && rate < 1) {
		return autograd.Invalid("the rate of dropout is %v, and must be at least 0 and below 1", rate)
	}
	return keys.Hash(autograd.Const(salt))
}

// CrossEntropy is the mean loss of logits [rows, classes] against one target for
// each row, in nats. A row whose target is negative counts as 0.
func (b *Builder) CrossEntropy(logits, targets *gorgonia.Node) *gorgonia.Node {
	return b.Define("cross-entropy", func(in []*autograd.Value) *autograd.Value {
		return named.CrossEntropy(in[0].Narrow(), in[1].Reshape(in[1].Size())).MeanAll()
	}, logits, targets)
}
