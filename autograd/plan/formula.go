package plan

import "thalweg/autograd"

// formula writes the terms of one group.
type formula struct {
	*Fused
	builder *builder
	members []*autograd.Value
	terms   map[*autograd.Value]int
}

func (b *builder) newFormula(g *group) *formula {
	f := &formula{&Fused{Rows: g.rows, Cols: g.cols}, b, g.members, map[*autograd.Value]int{}}
	for _, v := range g.members {
		f.terms[v] = f.compute(v)
	}
	return f
}

// compute adds the term that performs v's own operation.
func (f *formula) compute(v *autograd.Value) int {
	in := v.Inputs()
	switch op := v.Op().(type) {
	case autograd.MatMul:
		f.Product = &Product{f.builder.locate(in[0]), f.builder.locate(in[1])}
		return f.add(Term{Kind: Result, Varies: PerElement})
	case autograd.Reduce:
		if isFolded(v) {
			return f.term(in[0])
		}
		return f.add(Term{Kind: RowReduce, Varies: PerRow, Func: op.Func, Args: []int{f.term(in[0])}})
	case autograd.Pointwise:
		if op.Func == autograd.Narrow || op.Func == autograd.Detach {
			return f.term(in[0]) // the store does the rounding
		}
		term := Term{Kind: Apply, Func: op.Func}
		for _, x := range in {
			arg := f.term(x)
			term.Args, term.Varies = append(term.Args, arg), max(term.Varies, f.Terms[arg].Varies)
		}
		return f.add(term)
	}
	return f.term(in[0]) // a view that keeps the rows
}

// term finds or adds the term that gives v.
func (f *formula) term(v *autograd.Value) int {
	index, ok := f.terms[v]
	if ok {
		return index
	}
	if fill, ok := v.Op().(autograd.Fill); ok {
		index = f.add(Term{Kind: Constant, Number: fill.Number})
	} else if f.builder.roots.inlined(v) {
		index = f.compute(v)
	} else {
		index = f.load(f.builder.matrix(v))
	}
	f.terms[v] = index
	return index
}

func (f *formula) load(view View) int {
	term := Term{Kind: Input, Input: len(f.Inputs)}
	if view.Strides[1] != 0 {
		term.Varies = PerElement
	} else if view.Strides[0] != 0 {
		term.Varies = PerRow
	}
	f.Inputs = append(f.Inputs, view)
	return f.add(term)
}

func (f *formula) add(term Term) int {
	f.Terms = append(f.Terms, term)
	return len(f.Terms) - 1
}

// addOutputs stores the members that have been given a buffer.
func (f *formula) addOutputs() {
	for _, v := range f.members {
		buffer := f.builder.buffers[v]
		if buffer == nil {
			continue
		}
		out := Output{Term: f.terms[v], Folded: isFolded(v)}
		out.View, _ = whole(buffer, v.Shape()).matrix(grid(v))
		if out.Folded {
			out.Func = v.Op().(autograd.Reduce).Func
		}
		f.Outputs = append(f.Outputs, out)
	}
}
