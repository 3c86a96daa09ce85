package layers

import (
	"math"

	"gorgonia.org/gorgonia"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

// Attention is causal self-attention. It takes qkv [batch*time, 3*width], with
// columns q|k|v, and gives [batch*time, width]. Keys are as for [Builder.Dropout].
func (b *Builder) Attention(qkv, keys *gorgonia.Node, a named.Attention) *gorgonia.Node {
	if a.Dropout == 0 {
		return b.Define("attention", func(in []*autograd.Value) *autograd.Value { return a.Apply(in[0], nil) }, qkv)
	}
	salt := b.nextSalt()
	return b.Define("attention", func(in []*autograd.Value) *autograd.Value {
		return a.Apply(in[0], salted(in[1], salt, a.Dropout))
	}, qkv, keys)
}

// Cache holds the keys and the values of a sequence so far, each [context, width].
// The rows of positions still to come are zero.
type Cache struct{ Keys, Values *gorgonia.Node }

// CachedAttention is [Builder.Attention] for one token. It takes qkv [1, 3*width]
// and the token's position [1], and also returns the cache with the token entered.
func (b *Builder) CachedAttention(qkv, position *gorgonia.Node, cache Cache, heads int) (*gorgonia.Node, Cache) {
	enter := func(rows *gorgonia.Node, part int) *gorgonia.Node {
		return b.Define("enter in cache", func(in []*autograd.Value) *autograd.Value {
			width := in[0].Dim(1)
			return in[0].ScatterAdd(in[1], in[2].Slice(1, part*width, (part+1)*width))
		}, rows, position, qkv)
	}
	cache = Cache{Keys: enter(cache.Keys, 1), Values: enter(cache.Values, 2)}
	mixed := b.Define("cached attention", func(in []*autograd.Value) *autograd.Value {
		return attendOnce(in[0].Slice(1, 0, in[2].Dim(1)), in[1], in[2], in[3], heads)
	}, qkv, position, cache.Keys, cache.Values)
	return mixed, cache
}

// attendOnce reads the keys and the values once each, in the order in which they lie.
func attendOnce(query, position, keys, values *autograd.Value, heads int) *autograd.Value {
	context, width := keys.Dim(0), keys.Dim(1)
	if heads < 1 || width%heads != 0 {
		return autograd.Invalid("width %d does not split into %d heads", width, heads)
	}
	depth := width / heads
	products := keys.Mul(query).Reshape(context*heads, depth).Sum(1)
	scores := products.Reshape(context, heads).T().Scale(1 / math.Sqrt(float64(depth)))
	weights := position.Less(autograd.Range(context)).Select(autograd.Const(math.Inf(-1)), scores).Softmax(1)
	weighted := values.Reshape(context, heads, depth).Mul(weights.T().Reshape(context, heads, 1))
	return weighted.Sum(0).Reshape(1, width)
}
