package sharpness

import (
	"thalweg/autograd"
	"thalweg/autograd/named"
)

// queryBlock is how many queries attend together.
const queryBlock = 64

// expand writes a gradient in primitives. Attention becomes blocks of queries,
// which skip most of what the causal mask hides, and whose backward pass reuses
// the forward one's weights: a probe computes those once, so it may as well keep them.
func expand(roots []*autograd.Value) []*autograd.Value {
	roots = autograd.Expand(roots, func(d autograd.Definition) bool {
		if gradient, ok := d.(named.AttentionGradient); ok {
			d = gradient.Of
		}
		attention, ok := d.(named.Attention)
		return ok && attention.Dropout == 0
	})
	cuts := map[cutKey]*cutAttention{}
	cut := func(a named.Attention, qkv *autograd.Value) *cutAttention {
		key := cutKey{a, qkv}
		if cuts[key] == nil {
			cuts[key] = newCutAttention(a, qkv)
		}
		return cuts[key]
	}
	return autograd.Rewrite(roots, func(v *autograd.Value, in []*autograd.Value) *autograd.Value {
		op, _ := v.Op().(autograd.Named)
		switch d := op.Definition.(type) {
		case named.Attention:
			if op.Index == 0 {
				return cut(d, in[0]).result
			}
		case named.AttentionGradient:
			return cut(d.Of, in[0]).gradient(in[3])
		}
		return v.With(in...)
	})
}

type cutKey struct {
	named.Attention
	qkv *autograd.Value
}

// cutAttention is one attention in blocks. Each has all the keys up to its last query.
type cutAttention struct {
	named.Attention
	time, depth int
	blocks      []named.Block
	mixed       []*autograd.Value // by block
	result      *autograd.Value
}

func newCutAttention(a named.Attention, qkv *autograd.Value) *cutAttention {
	c := &cutAttention{Attention: a, time: qkv.Dim(0) / a.Batch, depth: qkv.Dim(1) / (3 * a.Heads)}
	all := c.byHead(qkv)
	part := func(i, start, end int) *autograd.Value {
		return all.Slice(1, i*a.Heads, (i+1)*a.Heads).Slice(2, start, end)
	}
	var rows [][]*autograd.Value
	for start := 0; start < c.time; start += queryBlock {
		end := min(start+queryBlock, c.time)
		block := named.Block{Q: part(0, start, end), K: part(1, 0, end), V: part(2, 0, end), FirstQuery: start}
		mixed, _ := block.Mix()
		c.blocks, c.mixed, rows = append(c.blocks, block), append(c.mixed, mixed), append(rows, []*autograd.Value{mixed})
	}
	c.result = c.join(rows)
	return c
}

// gradient is that of qkv, given that of the result.
func (c *cutAttention) gradient(grad *autograd.Value) *autograd.Value {
	grad = c.byHead(grad)
	rows := make([][]*autograd.Value, len(c.blocks))
	var later []*autograd.Value // the gradients of the keys and values, from the blocks so far
	for i := len(c.blocks) - 1; i >= 0; i-- {
		b := c.blocks[i]
		start, end := b.FirstQuery, b.K.Dim(2)
		shares := autograd.PullBack(c.mixed[i], grad.Slice(2, start, end), b.Q, b.K, b.V)
		for k, sum := range later {
			shares[1+k] = shares[1+k].Add(sum.Slice(2, 0, end))
		}
		later = shares[1:]
		rows[i] = []*autograd.Value{shares[0], later[0].Slice(2, start, end), later[1].Slice(2, start, end)}
	}
	return c.join(rows)
}

// byHead turns [batch*time, n*depth] into [batch, n, time, depth].
func (c *cutAttention) byHead(x *autograd.Value) *autograd.Value {
	return x.Reshape(c.Batch, c.time, x.Dim(1)/c.depth, c.depth).Transpose(0, 2, 1, 3)
}

// join undoes byHead, for a list of blocks that each list runs of heads.
func (c *cutAttention) join(rows [][]*autograd.Value) *autograd.Value {
	var blocks []*autograd.Value
	for _, row := range rows {
		var runs []*autograd.Value
		for _, x := range row {
			runs = append(runs, x.Transpose(0, 2, 1, 3))
		}
		blocks = append(blocks, autograd.Join(2, runs...))
	}
	all := autograd.Join(1, blocks...)
	return all.Reshape(c.Batch*c.time, all.Dim(2)*c.depth)
}
