package cpu

import (
	"cmp"
	"fmt"

	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/autograd/plan"
)

// The fast path for attention is a plan for one head, cut into blocks along the
// sequence. The blocks skip what the causal mask hides, and the plan runs within
// one task, so the attention weights never leave that thread's cache.

const (
	attentionBlock     = 64
	maxAttentionBlocks = 32 // each block has kernels of its own
)

func hasFastPath(definition autograd.Definition) bool {
	switch definition.(type) {
	case named.Attention, named.AttentionGradient:
		return true
	}
	return false
}

// headPlan is the compiled plan for one head.
type headPlan struct {
	stages []stage
	ports  []port // one for each input and output of the call
}

// port is a head's window on an input or output. Strides are in bytes.
type port struct {
	window         *region
	sequence, head int
}

func (c *compiler) attention(call *plan.Call) {
	a, name := named.Attention{}, "attention"
	switch definition := call.Definition.(type) {
	case named.Attention:
		a = definition
	case named.AttentionGradient:
		a, name = definition.Of, "attention gradient"
	}
	views := append(call.In[:len(call.In):len(call.In)], call.Out...)
	name = fmt.Sprintf("%s %dx%dx%d", name, a.Batch, a.Heads, call.In[0].Shape[0]/a.Batch)
	key, places := fmt.Sprint(name, a), make([]place, len(views))
	for i, view := range views {
		key, places[i] = key+fmt.Sprint(view.Buffer.Type, view.Shape), c.locate(view)
	}
	if c.heads[key] == nil {
		c.heads[key] = c.compileHead(call, a)
	}
	head, flops := c.heads[key], 0.0
	for _, s := range head.stages {
		flops += s.flops
	}
	c.add(name, a.Batch*a.Heads, func(w *worker, task int) {
		for i, p := range head.ports {
			p.window.at[w.id] = places[i].plus(task/a.Heads*p.sequence + task%a.Heads*p.head).address(w)
		}
		for i := range head.stages {
			head.stages[i].runOn(w)
		}
	}).flops = flops * float64(a.Batch*a.Heads)
}

// headBuilder declares the first head's part of each input and output as a variable.
type headBuilder struct {
	named.Attention
	compiler    *compiler
	options     plan.Options
	ports       []port
	time, depth int
}

func (c *compiler) compileHead(call *plan.Call, a named.Attention) *headPlan {
	h := &headBuilder{
		Attention: a,
		compiler:  &compiler{Device: c.Device, spaces: c.private, unit: c.unit, windows: map[*autograd.Variable]*region{}},
		options:   plan.Options{Precision: c.options.Precision, Types: map[*autograd.Variable]plan.Type{}},
		time:      call.In[0].Shape[0] / a.Batch,
		depth:     call.In[0].Shape[1] / (3 * a.Heads),
	}
	build := h.forward
	if _, ok := call.Definition.(named.AttentionGradient); ok {
		build = h.backward
	}
	p, err := plan.Build(h.options, build(call)...)
	if err != nil {
		c.err = cmp.Or(c.err, err)
		return &headPlan{}
	}
	return &headPlan{h.compiler.compile(p), h.ports}
}

func (h *headBuilder) declare(view plan.View, rows, cols, headStride int) *autograd.Value {
	v, size := autograd.NewVariable("head", autograd.Float, rows, cols), view.Buffer.Type.Bytes()
	p := port{h.compiler.memory.window(), view.Shape.Size() / h.Batch * size, headStride * size}
	h.options.Types[v], h.compiler.windows[v], h.ports = view.Buffer.Type, p.window, append(h.ports, p)
	return v.Value()
}

// columns declares a [batch*time, parts*width] array, and returns the head's [time, depth] of each part.
func (h *headBuilder) columns(view plan.View) (parts []*autograd.Value) {
	all := h.declare(view, h.time, view.Shape[1], h.depth)
	for start := 0; start < view.Shape[1]; start += h.Heads * h.depth {
		parts = append(parts, all.Slice(1, start, start+h.depth))
	}
	return parts
}

// perQuery declares a [batch, heads, time, 1] array.
func (h *headBuilder) perQuery(view plan.View) *autograd.Value {
	return h.declare(view, h.time, 1, h.time)
}

// randomKey declares the [batch, heads] keys, if they are given.
func (h *headBuilder) randomKey(views []plan.View) *autograd.Value {
	if len(views) == 0 {
		return nil
	}
	return h.declare(views[0], 1, 1, 1)
}

// blocks calls visit with the bounds of each block.
func (h *headBuilder) blocks(visit func(start, end int)) {
	size := roundUp(ceilDiv(h.time, maxAttentionBlocks), attentionBlock)
	for start := 0; start < h.time; start += size {
		visit(start, min(start+size, h.time))
	}
}

// forward takes a block of queries at a time, with the keys up to its end.
func (h *headBuilder) forward(call *plan.Call) (assignments []autograd.Assignment) {
	qkv, key := h.columns(call.In[0]), h.randomKey(call.In[1:])
	allMixed, allNormalizers := h.columns(call.Out[0])[0], h.perQuery(call.Out[1])
	h.blocks(func(start, end int) {
		mixed, normalizer := named.Block{
			Q: qkv[0].Slice(0, start, end), K: qkv[1].Slice(0, 0, end), V: qkv[2].Slice(0, 0, end),
			FirstQuery: start, Dropout: h.Dropout, RandomKey: key,
		}.Mix()
		assignments = append(assignments,
			allMixed.Slice(0, start, end).Assign(mixed), allNormalizers.Slice(0, start, end).Assign(normalizer))
	})
	return assignments
}

// backward takes a block of keys at a time, with the queries from its start on.
// That completes the block's dK and dV, and its own rows of dQ.
func (h *headBuilder) backward(call *plan.Call) (assignments []autograd.Assignment) {
	qkv, mixed, normalizer := h.columns(call.In[0]), h.columns(call.In[1])[0], h.perQuery(call.In[2])
	grad, key, gradients := h.columns(call.In[3])[0], h.randomKey(call.In[4:]), h.columns(call.Out[0])
	mean, dqSoFar := named.MeanGradient(mixed, grad), autograd.Const(0)
	h.blocks(func(start, end int) {
		onward := func(x *autograd.Value) *autograd.Value { return x.Slice(0, start, h.time) }
		dq, dk, dv := named.Block{
			Q: onward(qkv[0]), K: qkv[1].Slice(0, start, end), V: qkv[2].Slice(0, start, end),
			FirstQuery: start, FirstKey: start, Dropout: h.Dropout, RandomKey: key,
		}.Gradients(onward(normalizer), onward(grad), onward(mean))
		dq = dq.Add(dqSoFar)
		for i, block := range []*autograd.Value{dq.Slice(0, 0, end-start), dk, dv} {
			assignments = append(assignments, gradients[i].Slice(0, start, end).Assign(block))
		}
		if end < h.time {
			dqSoFar = dq.Slice(0, end-start, h.time-start)
		}
	})
	return assignments
}
