package autograd

import (
	"fmt"
	"slices"
)

// Concat joins its operands along Axis.
type Concat struct {
	linear
	Axis int
}

// Join concatenates values that agree in kind and in every other axis.
func Join(axis int, parts ...*Value) *Value {
	if len(parts) == 0 {
		return Invalid("join: no operands")
	}
	first := parts[0]
	at, ok := first.shape.axis(axis)
	extent := 0
	for _, part := range parts {
		if !ok || part.kind != first.kind || !part.shape.Equal(first.shape.with(at, part.Dim(at))) {
			return invalid(parts, "join: %v and %v do not meet along axis %d", first, part, axis)
		}
		extent += part.shape[at]
	}
	if len(parts) == 1 {
		return first
	}
	return newValue(Concat{Axis: at}, first.kind, first.shape.with(at, extent), slices.Clone(parts)...)
}

// Pad extends x along an axis with a number, before and after.
func (x *Value) Pad(axis, before, after int, number float64) *Value {
	at, ok := x.shape.axis(axis)
	if !ok {
		return invalid([]*Value{x}, "pad: %v has no axis %d", x.shape, axis)
	}
	margin := func(extent int) []*Value {
		if extent == 0 {
			return nil
		}
		return []*Value{Const(number, x.shape.with(at, extent)...)}
	}
	return Join(at, slices.Concat(margin(before), []*Value{x}, margin(after))...)
}

func (c Concat) String() string                     { return fmt.Sprint("concat axis ", c.Axis) }
func (c Concat) apply(_ *Value, in []*Value) *Value { return Join(c.Axis, in...) }

func (c Concat) eval(out *Value, in [][]float64) []float64 {
	result, outer := make([]float64, 0, out.Size()), out.shape[:c.Axis].Size()
	for i := range outer {
		for _, part := range in {
			run := len(part) / outer
			result = append(result, part[i*run:][:run]...)
		}
	}
	return result
}

func (c Concat) reverse(out, grad *Value) (shares []*Value) {
	start := 0
	for _, part := range out.inputs {
		shares = append(shares, grad.Slice(c.Axis, start, start+part.shape[c.Axis]))
		start += part.shape[c.Axis]
	}
	return shares
}

// Gather picks rows of a table [rows, width] by indices [n].
type Gather struct{ linear }

// Gather picks entries along the first axis of x. The result has the axes of
// index, then the other axes of x. An index out of range picks zeros.
func (x *Value) Gather(index *Value) *Value {
	if len(x.shape) == 0 || x.kind != Float || index.kind != Int {
		return invalid([]*Value{x, index}, "gather: needs a table of floats and integer indices, not %v and %v", x, index)
	}
	n, width := index.Size(), x.shape[1:].Size()
	rows := newValue(Gather{}, Float, Shape{n, width}, x.Reshape(x.shape[0], width), index.Reshape(n))
	return rows.Reshape(slices.Concat(index.shape, x.shape[1:])...)
}

func (Gather) String() string                     { return "gather" }
func (Gather) apply(_ *Value, in []*Value) *Value { return in[0].Gather(in[1]) }

func (Gather) eval(out *Value, in [][]float64) []float64 {
	result, width := make([]float64, out.Size()), out.shape[1]
	for i, index := range in[1] {
		copy(result[i*width:], rowAt(in[0], index, width))
	}
	return result
}

func (Gather) reverse(out, grad *Value) []*Value {
	return []*Value{orZero(nil, out.inputs[0]).ScatterAdd(out.inputs[1], grad), nil}
}

// ScatterAdd adds rows [n, width] to a table [rows, width] at indices [n]. Its
// operands are the table, the indices and the rows.
type ScatterAdd struct{ linear }

// ScatterAdd is x with each entry of rows added at its index along the first
// axis, in order. An index out of range adds nothing.
func (x *Value) ScatterAdd(index, rows *Value) *Value {
	if len(x.shape) == 0 || x.kind != Float || index.kind != Int || rows.kind != Float ||
		!rows.shape.Equal(slices.Concat(index.shape, x.shape[1:])) {
		return invalid([]*Value{x, index, rows}, "scatter-add: %v and integer indices %v do not fit %v", rows, index, x)
	}
	n, width := index.Size(), x.shape[1:].Size()
	table := x.Reshape(x.shape[0], width)
	return newValue(ScatterAdd{}, Float, table.shape, table, index.Reshape(n), rows.Reshape(n, width)).Reshape(x.shape...)
}

func (ScatterAdd) String() string                     { return "scatter-add" }
func (ScatterAdd) apply(_ *Value, in []*Value) *Value { return in[0].ScatterAdd(in[1], in[2]) }

func (ScatterAdd) eval(out *Value, in [][]float64) []float64 {
	result, width := slices.Clone(in[0]), out.shape[1]
	for i, index := range in[1] {
		row := rowAt(result, index, width)
		for j := range row {
			row[j] += in[2][i*width+j]
		}
	}
	return result
}

func (ScatterAdd) reverse(out, grad *Value) []*Value {
	return []*Value{grad, nil, grad.Gather(out.inputs[1])}
}

// rowAt is a row of a table, or nothing for an index out of range.
func rowAt(table []float64, index float64, width int) []float64 {
	if start := int(index) * width; 0 <= start && start < len(table) {
		return table[start:][:width]
	}
	return nil
}
