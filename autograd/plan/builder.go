package plan

import (
	"slices"

	"thalweg/autograd"
)

// builder turns groups into steps, and values into views of buffers.
type builder struct {
	options Options
	roots   *roots
	types   map[*autograd.Value]Type // of assigned values, which take their target's
	buffers map[*autograd.Value]*Buffer
	copies  map[*autograd.Value]View        // dense copies of views
	inside  map[*autograd.Value]func() View // concatenations that are built within another
	steps   []Step
}

func (b *builder) emit(groups []*group, results []*autograd.Value) {
	for _, v := range b.roots.order {
		for i, part := range v.Inputs() {
			nested := is[autograd.Concat](v) && is[autograd.Concat](part)
			if nested && b.roots.uses[part] == 1 && !slices.Contains(slices.Concat(v.Inputs()[:i], v.Inputs()[i+1:]), part) {
				b.inside[part] = func() View { return b.part(v, i) }
			}
		}
	}
	var formulas []*formula
	for _, g := range groups {
		if g.rows == 0 {
			b.emitMovement(g.members)
			continue
		}
		f := b.newFormula(g)
		formulas, b.steps = append(formulas, f), append(b.steps, f.Fused)
	}
	for _, v := range results {
		b.buffer(under[autograd.View](v))
	}
	// Only now is it known which members some other step reads.
	for _, f := range formulas {
		f.addOutputs()
	}
}

func (b *builder) emitMovement(members []*autograd.Value) {
	v := members[0]
	in := v.Inputs()
	var step Step
	switch op := v.Op().(type) {
	case autograd.Concat:
		for i, part := range in {
			if _, inPlace := b.inside[part]; !inPlace {
				from, to := b.locate(part), b.part(v, i)
				if is[autograd.Fill](part) { // a constant in the result's own type
					from.Buffer = &Buffer{Type: to.Buffer.Type, Size: 1, Numbers: from.Buffer.Numbers}
				}
				b.steps = append(b.steps, &Copy{to, from})
			}
		}
		return
	case autograd.Gather:
		step = &Gather{b.locate(v), b.dense(in[0]), b.dense(in[1])}
	case autograd.ScatterAdd:
		base := b.dense(in[0])
		if source := under[autograd.View](in[0]); b.roots.uses[source] == 1 && base.Buffer.Temporary() && base.Buffer.Size == v.Size() {
			b.buffers[v] = base.Buffer
		}
		step = &ScatterAdd{b.locate(v), base, b.dense(in[1]), b.dense(in[2])}
	case autograd.Named:
		call, results := &Call{Definition: op.Definition}, slices.Clone(op.Results())
		for _, member := range members {
			results[member.Op().(autograd.Named).Index] = member
		}
		for _, x := range in {
			call.In = append(call.In, b.dense(x))
		}
		for _, x := range results {
			call.Out = append(call.Out, b.locate(x))
		}
		step = call
	}
	b.steps = append(b.steps, step)
}

// part finds where operand i of a Concat lies in its result.
func (b *builder) part(concat *autograd.Value, i int) View {
	axis, start := concat.Op().(autograd.Concat).Axis, 0
	for _, earlier := range concat.Inputs()[:i] {
		start += earlier.Dim(axis)
	}
	return b.locate(concat).sliced(axis, start, concat.Inputs()[i].Dim(axis))
}

func (b *builder) storage(v *autograd.Value) Type {
	if t, ok := b.types[v]; ok {
		return t
	}
	if load, ok := v.Op().(autograd.Load); ok {
		if t, ok := b.options.Types[load.Variable]; ok {
			return t
		}
	}
	if b.options.Precision.Narrows() && isNarrow(v) {
		return Narrowed(b.options.Precision)
	}
	return Storage(b.options.Precision, v.Kind())
}

// buffer is the memory of a root or a leaf. Asking for it is what gets a root stored.
func (b *builder) buffer(v *autograd.Value) *Buffer {
	if b.buffers[v] == nil {
		buffer := &Buffer{Type: b.storage(v), Size: v.Size()}
		switch op := v.Op().(type) {
		case autograd.Load:
			buffer.Variable = op.Variable
		case autograd.Table:
			buffer.Numbers = op.Numbers
		case autograd.Fill:
			buffer.Numbers, buffer.Size = []float64{op.Number}, 1
		}
		b.buffers[v] = buffer
	}
	return b.buffers[v]
}

// locate finds v in memory. A reshape that strides cannot express adds a copy.
func (b *builder) locate(v *autograd.Value) View {
	switch op := v.Op().(type) {
	case autograd.Fill:
		return View{b.buffer(v), 0, v.Shape(), make([]int, len(v.Shape()))}
	case autograd.Reshape:
		view, ok := b.locate(v.Inputs()[0]).reshaped(v.Shape()...)
		if !ok {
			view, _ = b.dense(v.Inputs()[0]).reshaped(v.Shape()...)
		}
		return view
	case autograd.Transpose:
		view := b.locate(v.Inputs()[0])
		return View{view.Buffer, view.Offset, v.Shape(), op.Permute(view.Strides)}
	case autograd.Broadcast:
		view := b.locate(v.Inputs()[0])
		return View{view.Buffer, view.Offset, v.Shape(), op.Stretch(view.Shape, view.Strides)}
	case autograd.Slice:
		return b.locate(v.Inputs()[0]).sliced(op.Axis, op.Start, v.Dim(op.Axis))
	}
	if find, ok := b.inside[v]; ok {
		return find()
	}
	return whole(b.buffer(v), v.Shape())
}

// dense finds v in row-major order, and copies it if it is not.
func (b *builder) dense(v *autograd.Value) View {
	if view, ok := b.copies[v]; ok {
		return view
	}
	view := b.locate(v)
	if !view.Dense() {
		view = b.copied(view)
		b.copies[v] = view
	}
	return view
}

func (b *builder) copied(from View) View {
	to := NewTemporary(from.Buffer.Type, from.Shape...)
	b.steps = append(b.steps, &Copy{to, from})
	return to
}

func (b *builder) product(v *autograd.Value) *Product {
	in := v.Inputs()
	switch op := v.Op().(type) {
	case autograd.Convolution:
		return &Product{Convolution, b.dense(in[0]), b.dense(in[1]), op.Stride, in[1].Shape(), v.Shape()}
	case autograd.FilterGradient:
		return &Product{FilterGradient, b.dense(in[0]), b.dense(in[1]), op.Stride, v.Shape(), in[1].Shape()}
	}
	return &Product{Kind: Matrices, A: b.locate(in[0]), B: b.locate(in[1])}
}
