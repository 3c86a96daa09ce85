package randomgraph

import (
	"slices"

	"thalweg/autograd"
)

// Above a Limit of large, the usual extents seldom reach it, so Shape stretches one axis.
const large = 10000

// Generator draws one graph.
type Generator struct {
	// IntN chooses a number in [0, n). Smaller choices give simpler graphs.
	IntN func(n int) int
	// Input declares a Float variable that holds numbers of about size 1.
	Input func(shape ...int) *autograd.Value
	// Indices declares an Int variable that holds numbers in [low, high).
	Indices func(low, high int, shape ...int) *autograd.Value
	// Limit is about the largest number of elements in a value.
	Limit int
	// Smooth leaves out kinks, jumps and Detach, so that finite differences apply.
	Smooth bool

	inputs, pool []*autograd.Value
}

// Graph draws some operations. Each is needed by an output, and one output may
// be needed by others. Inputs are the Float variables.
func (g *Generator) Graph(operations int) (outputs, inputs []*autograd.Value) {
	g.pool = append(g.pool, g.Operand(g.Shape()...))
	for range operations {
		x := g.pool[len(g.pool)-1]
		if g.oneIn(4) {
			x = pick(g, g.pool...)
		}
		if y := g.operation(x); y.Err() != nil || y.Size() <= 2*g.Limit {
			g.pool = append(g.pool, y)
		}
	}
	outputs = []*autograd.Value{g.pool[len(g.pool)-1]}
	for _, x := range slices.Backward(g.pool) {
		if !slices.Contains(autograd.Walk(outputs...), x) {
			outputs = append(outputs, x)
		}
	}
	if g.oneIn(2) {
		outputs = append(outputs, pick(g, g.pool...))
	}
	return outputs, g.inputs
}

// extent is an axis's length, up to most: one off a vector's width, or small.
func (g *Generator) extent(most int) int {
	extents := []int{2, 1, 3, 5, 15, 17, 33, 65, 8, 16, 64}
	return pick(g, slices.DeleteFunc(extents, func(n int) bool { return n > max(most, 1) })...)
}

// Shape draws a shape of rank 0 to 4.
func (g *Generator) Shape() autograd.Shape {
	var shape autograd.Shape
	for range pick(g, 2, 2, 2, 3, 3, 3, 4, 4, 1, 1, 0) {
		shape = slices.Insert(shape, g.IntN(len(shape)+1), g.extent(g.Limit/shape.Size()))
	}
	if g.Limit > large && len(shape) > 0 {
		axis := g.IntN(len(shape))
		shape[axis] *= g.Limit / shape.Size()
	}
	return shape
}

// Operand is a new input of the given shape, perhaps seen through a chain of views.
func (g *Generator) Operand(shape ...int) *autograd.Value {
	switch choice := g.IntN(8); {
	case choice == 5:
		return g.Operand(g.regrouped(shape)...).Reshape(shape...)
	case choice == 6:
		order, stored := g.permutation(len(shape)), make([]int, len(shape))
		for i, axis := range order {
			stored[axis] = shape[i]
		}
		return g.Operand(stored...).Transpose(order...)
	case choice == 7 && len(shape) > 0:
		axis, before := g.IntN(len(shape)), g.IntN(3)
		return g.Operand(with(shape, axis, before+shape[axis]+g.IntN(3))...).Slice(axis, before, before+shape[axis])
	}
	x := g.Input(shape...)
	g.inputs = append(g.inputs, x)
	return x
}

// partner is something that broadcasts to x's shape: a constant, an earlier value or a new input.
func (g *Generator) partner(x *autograd.Value) *autograd.Value {
	switch g.IntN(6) {
	case 0:
		return g.Operand(x.Shape()...)
	case 1:
		return autograd.Const(pick(g, 0.5, -1.25, 0.3, 2, 1, 0))
	case 2, 3:
		shape := slices.Clone(x.Shape()[g.IntN(len(x.Shape())+1):])
		for _, axis := range g.axes(len(shape)) {
			shape[axis] = 1
		}
		return g.Operand(shape...)
	}
	return pick(g, slices.DeleteFunc(append(slices.Clone(g.pool), x), func(y *autograd.Value) bool {
		return y.BroadcastTo(x.Shape()...).Err() != nil
	})...)
}

// regrouped is another shape of the same size, whose axes may cut across those of shape.
func (g *Generator) regrouped(shape autograd.Shape) autograd.Shape {
	other := slices.Repeat(autograd.Shape{1}, 1+g.IntN(4))
	for size, factor := shape.Size(), 2; size > 1; factor++ {
		for ; size%factor == 0; size /= factor {
			other[g.IntN(len(other))] *= factor
		}
	}
	return other
}

func (g *Generator) permutation(n int) (order []int) {
	for i := range n {
		order = slices.Insert(order, g.IntN(i+1), i)
	}
	return order
}

func (g *Generator) axes(rank int) []int {
	return slices.DeleteFunc(g.permutation(rank), func(int) bool { return g.oneIn(2) })
}

func (g *Generator) oneIn(n int) bool { return g.IntN(n) == n-1 }

func pick[T any](g *Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func with(shape autograd.Shape, axis, extent int) autograd.Shape {
	shape = slices.Clone(shape)
	shape[axis] = extent
	return shape
}
