package plan

import (
	"fmt"
	"slices"

	"thalweg/autograd"
)

// Type is how a buffer stores its elements.
type Type uint8

// The storage types.
const (
	F32 Type = iota
	F64
	BF16
	I32
	F16
)

// Bytes is the size of one element.
func (t Type) Bytes() int { return [...]int{4, 8, 2, 4, 2}[t] }

func (t Type) String() string { return [...]string{"f32", "f64", "bf16", "i32", "f16"}[t] }

// Storage is the type of a variable, or of a value that is not narrowed.
func Storage(precision autograd.Precision, kind autograd.Kind) Type {
	switch {
	case kind == autograd.Int:
		return I32
	case precision == autograd.F64:
		return F64
	}
	return F32
}

// Narrowed is the type of a narrowed value, and of the operands of a product.
func Narrowed(precision autograd.Precision) Type {
	switch precision {
	case autograd.BF16:
		return BF16
	case autograd.F16:
		return F16
	}
	return Storage(precision, autograd.Float)
}

// Buffer is a run of elements: part of a variable, a constant, or a place in the arena.
type Buffer struct {
	Type     Type
	Size     int
	Variable *autograd.Variable // the variable that holds it, if any
	Numbers  []float64          // its content, if it is a constant
	Offset   int                // in bytes, from the start of the variable or the arena
}

// Temporary reports whether the buffer lies in the arena.
func (b *Buffer) Temporary() bool { return b.Variable == nil && b.Numbers == nil }

// View is a strided array within a buffer. Offset and Strides count elements.
// A stride of 0 repeats.
type View struct {
	Buffer  *Buffer
	Offset  int
	Shape   autograd.Shape
	Strides []int
}

func whole(b *Buffer, shape autograd.Shape) View { return View{b, 0, shape, shape.Strides()} }

// NewTemporary is a dense view of a new buffer in the arena.
func NewTemporary(t Type, shape ...int) View {
	return whole(&Buffer{Type: t, Size: autograd.Shape(shape).Size()}, shape)
}

// Start is the first element's distance in bytes from the start of its variable or of the arena.
func (v View) Start() int { return v.Buffer.Offset + v.Offset*v.Buffer.Type.Bytes() }

// Bytes is the size of the distinct elements.
func (v View) Bytes() int {
	bytes := v.Buffer.Type.Bytes()
	for axis, n := range v.Shape {
		if v.Strides[axis] != 0 {
			bytes *= n
		}
	}
	return bytes
}

// Merged is the same view with the fewest axes: none of extent 1, and none
// that continues the next.
func (v View) Merged() View {
	m := View{Buffer: v.Buffer, Offset: v.Offset}
	for axis, n := range v.Shape {
		last := len(m.Shape) - 1
		switch {
		case n == 1:
		case last >= 0 && m.Strides[last] == v.Strides[axis]*n:
			m.Shape[last], m.Strides[last] = m.Shape[last]*n, v.Strides[axis]
		default:
			m.Shape, m.Strides = append(m.Shape, n), append(m.Strides, v.Strides[axis])
		}
	}
	return m
}

// Cols is the extent of the last axis.
func (v View) Cols() int { return v.Shape[len(v.Shape)-1] }

// Dense reports whether the elements lie side by side in row-major order.
func (v View) Dense() bool {
	strides := v.Merged().Strides
	return len(strides) == 0 || len(strides) == 1 && strides[0] == 1
}

// reshaped regroups the axes, if that needs no copy. Axes of extent 1 get stride 0.
func (v View) reshaped(shape ...int) (View, bool) {
	runs, strides := v.Merged(), make([]int, len(shape))
	run := len(runs.Shape) - 1
	for axis, n := range slices.Backward(shape) {
		if n == 1 {
			continue
		}
		if runs.Shape[run]%n != 0 {
			return View{}, false
		}
		strides[axis] = runs.Strides[run]
		runs.Strides[run] *= n
		if runs.Shape[run] /= n; runs.Shape[run] == 1 {
			run--
		}
	}
	return View{v.Buffer, v.Offset, shape, strides}, true
}

// matrix regroups the axes as rows and columns, if the columns are adjacent or repeat.
func (v View) matrix(rows, cols int) (View, bool) {
	m, ok := v.reshaped(rows, cols)
	return m, ok && m.Strides[1] <= 1
}

// sliced keeps part of one axis.
func (v View) sliced(axis, start, extent int) View {
	v.Offset += start * v.Strides[axis]
	v.Shape = slices.Clone(v.Shape)
	v.Shape[axis] = extent
	return v
}

// end is one past the last element that the view touches.
func (v View) end() int {
	end := v.Offset + 1
	for axis, n := range v.Shape {
		end += (n - 1) * v.Strides[axis]
	}
	return end
}

// overlaps compares extents only, so it may hold for views that interleave.
func (v View) overlaps(w View) bool {
	return v.Buffer == w.Buffer && v.Offset < w.end() && w.Offset < v.end()
}

// Meets reports whether two views of a finished plan may hold the same data.
// Temporaries that only take turns at one place in the arena do not.
func (v View) Meets(w View) bool {
	if v.Buffer.Variable == nil || v.Buffer.Variable != w.Buffer.Variable {
		return v.overlaps(w)
	}
	size := v.Buffer.Type.Bytes()
	return v.Start() < w.Buffer.Offset+w.end()*size && w.Start() < v.Buffer.Offset+v.end()*size
}

func (v View) same(w View) bool {
	return v.Buffer == w.Buffer && v.Offset == w.Offset && v.Shape.Equal(w.Shape) && slices.Equal(v.Strides, w.Strides)
}

func (v View) String() string {
	place := "arena"
	if v.Buffer.Variable != nil {
		place = v.Buffer.Variable.Name()
	} else if v.Buffer.Numbers != nil {
		place = "constant"
	}
	return fmt.Sprintf("%s+%d %v%v/%v", place, v.Buffer.Offset/v.Buffer.Type.Bytes()+v.Offset, v.Buffer.Type, v.Shape, v.Strides)
}
