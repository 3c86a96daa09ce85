package named

import (
	"math"

	"thalweg/autograd"
)

// Attention is causal multi-head self-attention over Batch sequences. Its inputs
// are qkv [batch*time, 3*width], with columns q|k|v, and, if Dropout is not 0,
// one random key for each head [batch, heads].
type Attention struct {
	Batch, Heads int
	Dropout      float64 // the rate at which attention weights are dropped
}

// Apply returns the mixed values, [batch*time, width]. Keys holds one random key
// for each sequence, and may be nil without dropout.
func (a Attention) Apply(qkv, keys *autograd.Value) *autograd.Value {
	if qkv.Err() != nil {
		return qkv
	}
	if a.Batch < 1 || a.Heads < 1 || len(qkv.Shape()) != 2 || qkv.Dim(0)%a.Batch != 0 || qkv.Dim(1)%(3*a.Heads) != 0 {
		return autograd.Invalid("attention: %v is not q, k and v for %d sequences and %d heads", qkv.Shape(), a.Batch, a.Heads)
	}
	in := []*autograd.Value{qkv.Narrow()}
	if a.Dropout != 0 {
		if keys == nil {
			return autograd.Invalid("attention: dropout needs a random key for each sequence")
		}
		in = append(in, keys.Reshape(a.Batch).Split(a.Heads))
	}
	return autograd.Call(a, in...)[0]
}

// Forward returns the mixed values, and the logarithm of each softmax's
// denominator, [batch, heads, time, 1].
func (a Attention) Forward(in []*autograd.Value) []*autograd.Value {
	mixed, normalizer := a.heads(in[0], in[1:]).Mix()
	return []*autograd.Value{a.merge(mixed).Narrow(), normalizer}
}

// Backward saves no attention weights: it computes them again.
func (a Attention) Backward(in, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	saved := append([]*autograd.Value{in[0], out[0], out[1], grad.Narrow()}, in[1:]...)
	return autograd.Call(AttentionGradient{a}, saved...)
}

// AttentionGradient is the backward pass of an Attention. Its inputs are qkv,
// the two results of Forward, the gradient of the first, and the random keys if any.
type AttentionGradient struct{ Of Attention }

// Forward returns the gradient of qkv.
func (g AttentionGradient) Forward(in []*autograd.Value) []*autograd.Value {
	a := g.Of
	mixed, normalizer, grad := a.split(in[1]), in[2], a.split(in[3])
	dq, dk, dv := a.heads(in[0], in[4:]).Gradients(normalizer, grad, MeanGradient(mixed, grad))
	return []*autograd.Value{autograd.Join(1, a.merge(dq), a.merge(dk), a.merge(dv)).Narrow()}
}

func (a Attention) heads(qkv *autograd.Value, keys []*autograd.Value) Block {
	width := qkv.Dim(1) / 3
	part := func(i int) *autograd.Value { return a.split(qkv.Slice(1, i*width, (i+1)*width)) }
	block := Block{Q: part(0), K: part(1), V: part(2), Dropout: a.Dropout}
	if a.Dropout != 0 {
		block.RandomKey = keys[0].Reshape(a.Batch, a.Heads, 1, 1)
	}
	return block
}

// split turns [batch*time, width] into [batch, heads, time, depth], and merge turns it back.
func (a Attention) split(x *autograd.Value) *autograd.Value {
	return x.Reshape(a.Batch, x.Dim(0)/a.Batch, a.Heads, x.Dim(1)/a.Heads).Transpose(0, 2, 1, 3)
}

func (a Attention) merge(x *autograd.Value) *autograd.Value {
	return x.Transpose(0, 2, 1, 3).Reshape(a.Batch*x.Dim(2), a.Heads*x.Dim(3))
}

// Block is attention between a run of queries and a run of keys. The whole
// operation is one block; a fast path cuts it into several, to skip what the
// causal mask hides and to stay in cache, and so shares these formulas.
type Block struct {
	Q                    *autograd.Value // [..., queries, depth]
	K, V                 *autograd.Value // [..., keys, depth]
	FirstQuery, FirstKey int             // positions in the sequence
	Dropout              float64
	RandomKey            *autograd.Value // [..., 1, 1]; nil without dropout
}

// Mix returns each query's average of the values, and the logarithm of its
// softmax's denominator. The block must hold all keys that its queries see.
func (b Block) Mix() (mixed, normalizer *autograd.Value) {
	query, key := positions(b.FirstQuery, b.Q).T(), positions(b.FirstKey, b.K)
	scores := b.masked(b.Q.MatMul(b.K.T()), query, key)
	top := scores.MaxOver(-1).Detach()
	weights := scores.Sub(top).Exp()
	total := weights.Sum(-1)
	normalizer, share := top.Add(total.Log()), autograd.Const(1).Div(total)
	return b.drop(weights, query, key).MatMul(b.V).Mul(share), normalizer
}

// MeanGradient is the gradient of each query's attention weights, averaged by those weights.
func MeanGradient(mixed, grad *autograd.Value) *autograd.Value { return mixed.Mul(grad).Sum(-1) }

// Gradients returns the block's share of the gradients of Q, K and V. The
// arguments have a row for each query: Mix's normalizer, the gradient of its
// average, and their MeanGradient.
func (b Block) Gradients(normalizer, grad, mean *autograd.Value) (dq, dk, dv *autograd.Value) {
	// Keys run down and queries across, so that two of the three products read along rows.
	query, key := positions(b.FirstQuery, b.Q), positions(b.FirstKey, b.K).T()
	weights := b.masked(b.K.MatMul(b.Q.T()), query, key).Sub(normalizer.T()).Exp().Narrow()
	dv = b.drop(weights, query, key).MatMul(grad)
	dScores := b.drop(b.V.MatMul(grad.T()), query, key).Sub(mean.T()).Mul(weights).Scale(b.temperature())
	dk = dScores.MatMul(b.Q)
	return dScores.T().MatMul(b.K), dk, dv
}

func (b Block) temperature() float64 { return 1 / math.Sqrt(float64(b.Q.Dim(-1))) }

func (b Block) masked(products, query, key *autograd.Value) *autograd.Value {
	return query.Less(key).Select(autograd.Const(math.Inf(-1)), products.Scale(b.temperature()))
}

func (b Block) drop(x, query, key *autograd.Value) *autograd.Value {
	if b.Dropout == 0 {
		return x
	}
	return x.Dropout(b.Dropout, b.RandomKey.Hash(query).Hash(key))
}

// positions numbers the rows of x from first on, as [1, rows].
func positions(first int, x *autograd.Value) *autograd.Value {
	numbers := make([]float64, x.Dim(-2))
	for i := range numbers {
		numbers[i] = float64(first + i)
	}
	return autograd.NewTable(autograd.Float, numbers, 1, len(numbers))
}
