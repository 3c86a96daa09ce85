package autograd

import (
	"fmt"
	"slices"
)

// View is an operation that only reads its operand in another order.
type View interface {
	Op
	isView()
}

// linear has the forward rule of an operation that is linear in all its Float operands together.
type linear struct{}

func (linear) forward(out *Value, tangents []*Value) *Value {
	in := slices.Clone(out.inputs)
	for i, x := range in {
		if x.kind == Float {
			in[i] = orZero(tangents[i], x)
		}
	}
	return out.With(in...)
}

type view struct{ linear }

func (view) isView() {}

func newView(op View, x *Value, shape Shape) *Value {
	if fill, ok := x.op.(Fill); ok {
		return Const(fill.Number, shape...)
	}
	return newValue(op, x.kind, shape, x)
}

func pick(x []float64, at []int) []float64 {
	picked := make([]float64, len(at))
	for i, offset := range at {
		picked[i] = x[offset]
	}
	return picked
}

// Reshape keeps the elements in row-major order and regroups the axes.
type Reshape struct{ view }

// Reshape gives x another shape of the same size; with no arguments, a scalar's.
func (x *Value) Reshape(shape ...int) *Value {
	if x.err != nil || Shape(shape).Size() != x.Size() {
		return invalid([]*Value{x}, "reshape: %v and %v differ in size", x.shape, shape)
	}
	if x.shape.Equal(shape) {
		return x
	}
	return newView(Reshape{}, x, slices.Clone(shape))
}

func (Reshape) String() string                          { return "reshape" }
func (Reshape) apply(out *Value, in []*Value) *Value    { return in[0].Reshape(out.shape...) }
func (Reshape) eval(_ *Value, in [][]float64) []float64 { return in[0] }
func (Reshape) reverse(out, grad *Value) []*Value {
	return []*Value{grad.Reshape(out.inputs[0].shape...)}
}

// Transpose reorders axes: axis i of the result is axis Order[i] of the operand.
type Transpose struct {
	view
	Order []int
}

// Transpose reorders the axes of x.
func (x *Value) Transpose(order ...int) *Value {
	if x.err != nil || !slices.Equal(slices.Sorted(slices.Values(order)), x.allAxes()) {
		return invalid([]*Value{x}, "transpose: %v is not an order of the axes of %v", order, x.shape)
	}
	if slices.IsSorted(order) {
		return x
	}
	t := Transpose{Order: slices.Clone(order)}
	return newView(t, x, t.Permute(x.shape))
}

// Permute reorders a list that has an entry for each axis.
func (t Transpose) Permute(perAxis []int) []int {
	permuted := make([]int, len(perAxis))
	for i, axis := range t.Order {
		permuted[i] = perAxis[axis]
	}
	return permuted
}

func (t Transpose) String() string                     { return fmt.Sprint("transpose ", t.Order) }
func (t Transpose) apply(_ *Value, in []*Value) *Value { return in[0].Transpose(t.Order...) }

func (t Transpose) eval(out *Value, in [][]float64) []float64 {
	return pick(in[0], Offsets(out.shape, t.Permute(out.inputs[0].shape.Strides()), 0))
}

func (t Transpose) reverse(_, grad *Value) []*Value {
	inverse := make([]int, len(t.Order))
	for i, axis := range t.Order {
		inverse[axis] = i
	}
	return []*Value{grad.Transpose(inverse...)}
}

// Broadcast repeats its operand along axes of extent 1. The rank stays.
type Broadcast struct{ view }

// BroadcastTo repeats x to fill a shape, as NumPy does.
func (x *Value) BroadcastTo(shape ...int) *Value {
	if joint, ok := broadcastShapes(x.shape, shape); x.err != nil || !ok || !joint.Equal(shape) {
		return invalid([]*Value{x}, "broadcast: %v does not stretch to %v", x.shape, shape)
	}
	if x = x.Reshape(x.shape.padded(len(shape))...); x.shape.Equal(shape) {
		return x
	}
	return newView(Broadcast{}, x, slices.Clone(shape))
}

// Stretch turns the strides of an array into those that repeat it along its axes of extent 1.
func (Broadcast) Stretch(shape Shape, strides []int) []int {
	stretched := slices.Clone(strides)
	for axis, n := range shape {
		if n == 1 {
			stretched[axis] = 0
		}
	}
	return stretched
}

func (Broadcast) String() string                       { return "broadcast" }
func (Broadcast) apply(out *Value, in []*Value) *Value { return in[0].BroadcastTo(out.shape...) }

func (Broadcast) eval(out *Value, in [][]float64) []float64 {
	return pick(in[0], repeatedOffsets(out.inputs[0].shape, out.shape))
}

func (Broadcast) reverse(out, grad *Value) []*Value {
	var axes []int
	for axis, n := range out.inputs[0].shape {
		if n == 1 {
			axes = append(axes, axis)
		}
	}
	return []*Value{grad.Sum(axes...)}
}

// repeatedOffsets maps each element of large to the element of small that a broadcast puts there.
func repeatedOffsets(small, large Shape) []int {
	return Offsets(large, Broadcast{}.Stretch(small, small.Strides()), 0)
}

// Slice keeps a run of indices along one axis, from Start.
type Slice struct {
	view
	Axis, Start int
}

// Slice keeps the indices start <= i < end along an axis.
func (x *Value) Slice(axis, start, end int) *Value {
	at, ok := x.shape.axis(axis)
	if !ok || start < 0 || end <= start || end > x.shape[at] {
		return invalid([]*Value{x}, "slice: %d:%d on axis %d is outside %v", start, end, axis, x.shape)
	}
	if end-start == x.shape[at] {
		return x
	}
	return newView(Slice{Axis: at, Start: start}, x, x.shape.with(at, end-start))
}

func (s Slice) String() string { return fmt.Sprintf("slice axis %d from %d", s.Axis, s.Start) }

func (s Slice) apply(out *Value, in []*Value) *Value {
	return in[0].Slice(s.Axis, s.Start, s.Start+out.shape[s.Axis])
}

func (s Slice) eval(out *Value, in [][]float64) []float64 {
	strides := out.inputs[0].shape.Strides()
	return pick(in[0], Offsets(out.shape, strides, s.Start*strides[s.Axis]))
}

func (s Slice) reverse(out, grad *Value) []*Value {
	after := out.inputs[0].shape[s.Axis] - s.Start - out.shape[s.Axis]
	return []*Value{grad.Pad(s.Axis, s.Start, after, 0)}
}
