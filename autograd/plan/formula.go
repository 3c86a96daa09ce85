package plan

import (
	"slices"

	"thalweg/autograd"
)

// formula writes the terms of one group.
type formula struct {
	*Fused
	builder *builder
	members []*autograd.Value
	terms   map[*autograd.Value]int
}

func (b *builder) newFormula(g *group) *formula {
	f := &formula{&Fused{Rows: autograd.Shape{g.rows}, Cols: g.cols}, b, g.members, map[*autograd.Value]int{}}
	for _, v := range g.members {
		f.terms[v] = f.compute(v)
	}
	return f
}

// compute adds the term that performs v's own operation.
func (f *formula) compute(v *autograd.Value) int {
	in := v.Inputs()
	switch op := v.Op().(type) {
	case autograd.Product:
		f.Product = f.builder.product(v)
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
		index = f.load(f.input(v))
	}
	f.terms[v] = index
	return index
}

// input finds v in memory as rows with adjacent or repeated columns, and splits
// the grid's rows into the axes that it needs. What cannot be had so is copied.
func (f *formula) input(v *autograd.Value) View {
	rows, cols := grid(v)
	view := f.builder.locate(v)
	if m, ok := view.matrix(rows, cols); ok {
		return m
	}
	last := len(view.Shape) - 1
	if f.Product == nil && (cols == 1 || view.Strides[last] <= 1) {
		if axes, ok := refine(f.Rows, view.sliced(last, 0, 1).Merged().Shape); ok {
			f.Rows = axes
			view, _ = view.reshaped(append(axes[:len(axes):len(axes)], cols)...)
			return view
		}
	}
	if view.Strides[last] == 0 {
		view, cols = f.builder.copied(view.sliced(last, 0, 1)), 1 // one number a row is enough
	} else {
		view = f.builder.dense(v)
	}
	m, _ := view.matrix(rows, cols)
	return m
}

// refine finds the fewest axes that both shapes, of one size, are groupings of.
func refine(a, b autograd.Shape) (axes autograd.Shape, ok bool) {
	steps := slices.Concat(a.Strides(), b.Strides(), []int{a.Size()})
	slices.Sort(steps)
	steps = slices.Compact(steps)
	for i := len(steps) - 1; i > 0; i-- {
		if steps[i]%steps[i-1] != 0 {
			return nil, false
		}
		axes = append(axes, steps[i]/steps[i-1])
	}
	return axes, len(axes) > 0
}

func (f *formula) load(view View) int {
	term := Term{Kind: Input, Input: len(f.Inputs)}
	if view.Strides[len(view.Strides)-1] != 0 {
		term.Varies = PerElement
	} else if slices.Max(view.Strides) != 0 {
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
