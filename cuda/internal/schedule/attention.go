package schedule

import (
	"fmt"
	"math"

	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/autograd/plan"
)

const (
	// maxDepth is the widest head whose sums fit in a warp's registers.
	maxDepth = 128
	// A block of four warps owns this many queries or keys, as in attention.cuh.
	attentionRows    = 64
	attentionThreads = 4 * warp
)

// attentionOf finds the attention that a definition is, or is the gradient of.
func attentionOf(definition autograd.Definition) (a named.Attention, ok bool) {
	if gradient, ok := definition.(named.AttentionGradient); ok {
		return gradient.Of, true
	}
	a, ok = definition.(named.Attention)
	return a, ok
}

// fastPaths claims attention where tensor cores can run it. Elsewhere its definition is expanded.
func fastPaths(precision autograd.Precision, assignments []autograd.Assignment) func(autograd.Definition) bool {
	var values []*autograd.Value
	for _, a := range assignments {
		values = append(values, a.Value)
	}
	isAttention := func(definition autograd.Definition) bool {
		_, ok := attentionOf(definition)
		return ok && precision.Narrows()
	}
	tooDeep := map[autograd.Definition]bool{}
	for _, v := range autograd.Walk(autograd.Expand(values, isAttention)...) {
		if op, ok := v.Op().(autograd.Named); ok {
			a, _ := attentionOf(op.Definition)
			tooDeep[op.Definition] = tooDeep[op.Definition] || v.Inputs()[0].Dim(1) > 3*a.Heads*maxDepth
		}
	}
	return func(definition autograd.Definition) bool { return isAttention(definition) && !tooDeep[definition] }
}

func (b *builder) attention(call *plan.Call) {
	a, _ := attentionOf(call.Definition)
	time, depth := call.In[0].Shape[0]/a.Batch, call.In[0].Shape[1]/(3*a.Heads)
	padded := ceilDiv(depth, 16) * 16
	qkv := b.narrowed(call.In[0])
	p := &part{
		name: "attention", kernel: "attention", reads: []plan.View{qkv}, writes: call.Out,
		headers: []string{foldHeader, tilesHeader, attentionHeader},
		blocks:  a.Batch * a.Heads * ceilDiv(time, attentionRows), threads: attentionThreads,
		flops: 2 * 2 * float64(a.Batch*a.Heads*depth) * float64(time) * float64(time+1) / 2,
	}
	// A block keeps its own tiles, and streams the other side through two stages of two tiles.
	own, streamed, keys, args := attentionRows, 64, call.In[1:], "in0, out0, out1"
	heads := []plan.View{qkv, call.Out[0]}
	if _, ok := call.Definition.(named.AttentionGradient); ok {
		grad := b.narrowed(call.In[3])
		p.reads, heads = append(p.reads, grad, call.In[2], b.meanGradient(call.In[1], grad, depth)), append(heads, grad)
		own, streamed, keys, args = 2*attentionRows, 32, call.In[4:], "in0, in1, in2, in3, out0"
		// Seven products to the forward pass's two: both kinds of block compute the weights and their gradient.
		p.name, p.kernel, p.blocks, p.flops = "attention gradient", "attention_gradient", 2*p.blocks, 3.5*p.flops
	}
	// Left to itself, the compiler may spill to make room for a fourth block.
	if p.residents = 3; padded > 64 {
		streamed, p.residents = streamed/2, 2
	}
	var c code
	c.line("typedef Heads<%s, %d, %d, %d, %d, %d, %d, %d> H;", typeName(b.narrow),
		a.Batch, a.Heads, time, depth, streamed, asTable(depth, heads...), int(a.Dropout*(1<<autograd.HashBits)))
	key := "0"
	if len(keys) > 0 {
		key, p.reads = fmt.Sprintf("u32(get(in%d + block %% %d))", len(p.reads), a.Batch*a.Heads), append(p.reads, keys[0])
	}
	c.line("%s(H(block, %s, %s, %s), shared, %s);",
		p.kernel, literal(1/math.Sqrt(float64(depth)), plan.F32), key, literal(1/(1-a.Dropout), plan.F32), args)
	const noteBytes = 16
	p.body, p.sharedBytes = c.String(), (own+4*streamed)*(padded+tilePadding)*b.narrow.Bytes()+2*streamed*noteBytes
	p.name += fmt.Sprintf(" %dx%dx%d", a.Batch, a.Heads, time)
	b.add(p)
}

// meanGradient is [named.MeanGradient] for each position and head, in that order.
func (b *builder) meanGradient(mixed, grad plan.View, depth int) plan.View {
	rows := mixed.Shape.Size() / depth
	mean := plan.NewTemporary(b.real, rows, 1)
	f := &plan.Fused{
		Rows: autograd.Shape{rows}, Cols: depth, Inputs: []plan.View{shaped(mixed, rows, depth), shaped(grad, rows, depth)},
		Terms: []plan.Term{
			{Kind: plan.Input, Input: 0},
			{Kind: plan.Input, Input: 1},
			{Kind: plan.Apply, Func: autograd.Mul, Args: []int{0, 1}},
			{Kind: plan.RowReduce, Func: autograd.Add, Args: []int{2}},
		},
		Outputs: []plan.Output{{Term: 3, View: mean}},
	}
	b.formula(f.String(), f)
	return mean
}
