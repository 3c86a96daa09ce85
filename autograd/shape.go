package autograd

import "slices"

// Shape is the extent of each axis, outermost first. A scalar has none.
type Shape []int

// Size is the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

// Equal reports whether two shapes have the same axes.
func (s Shape) Equal(t Shape) bool { return slices.Equal(s, t) }

// Strides gives the distance between neighbours along each axis, in row-major order.
func (s Shape) Strides() []int {
	strides, step := make([]int, len(s)), 1
	for axis := len(s) - 1; axis >= 0; axis-- {
		strides[axis] = step
		step *= s[axis]
	}
	return strides
}

func (s Shape) with(axis, extent int) Shape {
	t := slices.Clone(s)
	t[axis] = extent
	return t
}

// padded prepends axes of extent 1 up to the given rank.
func (s Shape) padded(rank int) Shape {
	return append(slices.Repeat(Shape{1}, max(0, rank-len(s))), s...)
}

// axis resolves an index that may count from the end.
func (s Shape) axis(index int) (int, bool) {
	if index < 0 {
		index += len(s)
	}
	return index, 0 <= index && index < len(s)
}

// broadcastShapes applies NumPy's rule.
func broadcastShapes(s, t Shape) (Shape, bool) {
	rank := max(len(s), len(t))
	joint, t := s.padded(rank), t.padded(rank)
	for axis, n := range t {
		if joint[axis] == 1 {
			joint[axis] = n
		} else if n != 1 && n != joint[axis] {
			return nil, false
		}
	}
	return joint, true
}

// Offsets lists, in row-major order, where each element of a strided array lies.
func Offsets(shape Shape, strides []int, start int) []int {
	all := []int{start}
	for axis, n := range shape {
		next := make([]int, 0, len(all)*n)
		for _, base := range all {
			for i := range n {
				next = append(next, base+i*strides[axis])
			}
		}
		all = next
	}
	return all
}
