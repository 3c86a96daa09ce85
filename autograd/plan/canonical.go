package plan

import (
	"fmt"
	"slices"
	"strings"

	"thalweg/autograd"
)

// canonical rewrites values into the few forms that the later stages know.
func canonical(values []*autograd.Value, options Options) []*autograd.Value {
	values = autograd.Expand(values, func(d autograd.Definition) bool {
		return options.FastPath != nil && options.FastPath(d)
	})
	values = autograd.Rewrite(values, simplifier{options}.simplify)
	seen := map[string]*autograd.Value{}
	return autograd.Rewrite(values, func(v *autograd.Value, in []*autograd.Value) *autograd.Value {
		key := identify(fmt.Sprint(v, v.Kind()), v, in)
		if seen[key] == nil {
			seen[key] = v.With(in...)
		}
		return seen[key]
	})
}

// identify extends a label so that it is equal only for the same operands or the same leaf.
func identify(label string, v *autograd.Value, in []*autograd.Value) string {
	var key strings.Builder
	key.WriteString(label)
	switch op := v.Op().(type) {
	case autograd.Load:
		fmt.Fprintf(&key, " %p", op.Variable)
	case autograd.Table:
		fmt.Fprintf(&key, " %p", op.Numbers)
	}
	for _, x := range in {
		fmt.Fprintf(&key, " %p", x)
	}
	return key.String()
}

type simplifier struct{ Options }

func (s simplifier) simplify(v *autograd.Value, in []*autograd.Value) *autograd.Value {
	switch op := v.Op().(type) {
	case autograd.Reshape:
		return reshape(in[0], v.Shape()...)
	case autograd.Transpose:
		return transpose(in[0], op.Order...)
	case autograd.Broadcast:
		if is[autograd.Broadcast](in[0]) {
			return in[0].Inputs()[0].BroadcastTo(v.Shape()...)
		}
	case autograd.Pointwise:
		switch op.Func {
		case autograd.Detach:
			return in[0]
		case autograd.Narrow:
			if !s.Precision.Narrows() && is[autograd.Pointwise](in[0]) {
				break // nothing to round, but it still asks to be stored
			}
			return s.narrow(in[0])
		case autograd.Add:
			return add(in[0], in[1])
		}
	case autograd.Reduce:
		return reduce(in[0], op.Func, op.Axes)
	case autograd.MatMul:
		return s.multiply(in[0], in[1])
	case autograd.Convolution:
		return s.images(in[0], op.Window).Convolve(s.narrow(in[1]), autograd.Window{Stride: op.Stride})
	case autograd.FilterGradient:
		return autograd.Window{Stride: op.Stride}.FilterGradient(s.images(in[0], op.Window), s.narrow(in[1]), v.Shape())
	case autograd.Concat, autograd.Gather, autograd.ScatterAdd:
		for i, x := range in {
			if isNarrow(x) {
				in[i] = x.Detach() // a formula that widens it, since these steps convert nothing
			}
		}
	}
	return v.With(in...)
}

func is[Op autograd.Op](v *autograd.Value) bool {
	_, ok := v.Op().(Op)
	return ok
}

func isFunc(v *autograd.Value, f autograd.Func) bool {
	op, ok := v.Op().(autograd.Pointwise)
	return ok && op.Func == f
}

// under skips the operations of type Op that v ends with.
func under[Op autograd.Op](v *autograd.Value) *autograd.Value {
	for is[Op](v) {
		v = v.Inputs()[0]
	}
	return v
}

func reshape(x *autograd.Value, shape ...int) *autograd.Value {
	return under[autograd.Reshape](x).Reshape(shape...)
}

func transpose(x *autograd.Value, order ...int) *autograd.Value {
	if inner, ok := x.Op().(autograd.Transpose); ok {
		return x.Inputs()[0].Transpose(autograd.Transpose{Order: order}.Permute(inner.Order)...)
	}
	return x.Transpose(order...)
}

// add scatters last, so that an embedding's gradient joins a sum in place.
func add(x, y *autograd.Value) *autograd.Value {
	if is[autograd.ScatterAdd](x) {
		x, y = y, x
	}
	if !is[autograd.ScatterAdd](y) || x.Kind() != autograd.Float {
		return x.Add(y)
	}
	in := y.Inputs()
	base := add(x, in[0])
	if isNarrow(base) {
		base = base.Detach()
	}
	return y.With(base, in[1], in[2])
}

// isNarrow reports whether v, if stored in a plan that narrows, takes 16 bits.
func isNarrow(v *autograd.Value) bool {
	v = under[autograd.View](v)
	if named, ok := v.Op().(autograd.Named); ok {
		return isNarrow(named.Body())
	}
	if is[autograd.Concat](v) { // the padding of narrow images; other parts are widened
		return slices.ContainsFunc(v.Inputs(), isNarrow)
	}
	return isFunc(v, autograd.Narrow)
}

// narrow rounds below any views, so that a value and its transpose share one
// copy. What is stored already stays as it is.
func (s simplifier) narrow(x *autograd.Value) *autograd.Value {
	switch {
	case !s.Precision.Narrows() || isNarrow(x) || x.Kind() == autograd.Int || len(x.Inputs()) == 0:
		return x
	case is[autograd.View](x):
		return x.With(s.narrow(x.Inputs()[0]))
	}
	return x.Narrow()
}

// images pads after rounding. A convolution and its filter gradient then share one padded copy.
func (s simplifier) images(x *autograd.Value, w autograd.Window) *autograd.Value {
	if x = s.narrow(x); s.Precision.Narrows() && !isNarrow(x) {
		x = x.Narrow()
	}
	return w.Padded(x)
}

// multiply writes a product with a vector as a formula: vector units would
// otherwise idle, and the formula fuses with its neighbours.
func (s simplifier) multiply(a, b *autograd.Value) *autograd.Value {
	matrix := len(a.Shape()) == 2
	switch {
	case a.Dim(-1) == 1:
		return asColumn(a).Mul(asRow(b))
	case matrix && b.Dim(-1) == 1 && is[autograd.Transpose](a):
		return asColumn(reduce(a.Inputs()[0].Mul(asColumn(b)), autograd.Add, []int{0}))
	case matrix && b.Dim(-1) == 1:
		return reduce(a.Mul(asRow(b)), autograd.Add, []int{1})
	}
	return s.narrow(a).MatMul(s.narrow(b))
}

func asColumn(x *autograd.Value) *autograd.Value { return asMatrices(x, x.Dim(-2)*x.Dim(-1), 1) }
func asRow(x *autograd.Value) *autograd.Value    { return asMatrices(x, 1, x.Dim(-2)*x.Dim(-1)) }

// asMatrices regroups the last two axes of x, of which one has extent 1.
func asMatrices(x *autograd.Value, rows, cols int) *autograd.Value {
	shape := slices.Concat(x.Shape()[:len(x.Shape())-2], autograd.Shape{rows, cols})
	if len(shape) == 2 {
		x = under[autograd.Transpose](x)
	}
	return reshape(x, shape...)
}

// longRow is the length from which a single row is summed by several threads.
const longRow = 1 << 14

// isRowReduce tells the reductions that a formula can use at once from those
// that are folded over its rows.
func isRowReduce(v *autograd.Value) bool {
	op, ok := v.Op().(autograd.Reduce)
	return ok && op.Axes[0] == len(v.Shape())-1 && (v.Size() > 1 || v.Inputs()[0].Size() < longRow)
}

// reduce leaves only reductions of the last axis, of all other axes, or of everything.
func reduce(x *autograd.Value, f autograd.Func, axes []int) *autograd.Value {
	result := x.Reduce(f, axes...)
	if result == x || result.Size() == 1 || isRowReduce(result) || result.Size() == x.Dim(-1) && result.Dim(-1) > 1 {
		return result
	}
	shape, from := result.Shape(), len(x.Shape())
	for shape[from-1] == 1 {
		from--
	}
	if run := x.Shape()[from:].Size(); run > 1 {
		rows := reshape(x, x.Size()/run, run).Reduce(f, 1)
		return reduce(rows.Reshape(slices.Concat(x.Shape()[:from], shape[from:])...), f, axes)
	}
	var front, back []int
	for axis, n := range shape {
		if n == 1 {
			front = append(front, axis)
		} else {
			back = append(back, axis)
		}
	}
	columns := reshape(transpose(x, append(front, back...)...), x.Size()/result.Size(), result.Size())
	return columns.Reduce(f, 0).Reshape(shape...)
}
