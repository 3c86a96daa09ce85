package randomgraph

import (
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

// operation builds something on x. Its operands stay inside each function's domain.
func (g *Generator) operation(x *autograd.Value) *autograd.Value {
	choices := []func(*autograd.Value) *autograd.Value{g.binary, g.binary, g.binary, g.unary, g.unary, g.view, g.view}
	if !g.Smooth {
		choices = append(choices, g.piecewise, g.piecewise)
	}
	if len(x.Shape()) >= 1 {
		choices = append(choices, g.reduction, g.reduction, g.movement, g.composite)
	}
	if len(x.Shape()) >= 2 {
		choices = append(choices, g.product, g.product)
	}
	return pick(g, choices...)(x)
}

func (g *Generator) unary(x *autograd.Value) *autograd.Value {
	switch g.IntN(7) {
	case 0:
		return x.Neg()
	case 1:
		return x.Narrow()
	case 2:
		return x.Tanh().Exp()
	case 3:
		return x.Square().Shift(0.5).Log()
	case 4:
		return x.Square().Shift(1).Sqrt()
	}
	return x.Tanh()
}

func (g *Generator) binary(x *autograd.Value) *autograd.Value {
	y := g.partner(x)
	if g.oneIn(2) {
		x, y = y, x
	}
	switch g.IntN(6) {
	case 0, 1:
		return x.Add(y)
	case 2:
		return x.Sub(y)
	case 3:
		return x.Div(y.Square().Shift(1))
	}
	return x.Mul(y)
}

func (g *Generator) piecewise(x *autograd.Value) *autograd.Value {
	// Comparing with a fresh input keeps clear of ties that a rounding would decide.
	fresh := func() *autograd.Value { return g.Operand(x.Shape()...) }
	switch g.IntN(9) {
	case 0:
		return x.ReLU()
	case 1:
		return x.Abs()
	case 2:
		return x.Max(fresh())
	case 3:
		return fresh().Min(x)
	case 4:
		return x.Less(fresh()).Select(g.partner(x), x)
	case 5:
		return x.Add(fresh().Scale(2).Floor())
	case 6:
		return x.Mul(g.partner(x).Detach())
	case 7:
		return g.Indices(0, 3, x.Shape()...).Equal(autograd.Const(1)).Select(x, g.partner(x))
	}
	return x.Dropout(0.25, g.Indices(0, 1<<autograd.HashBits).Split(x.Size()).Reshape(x.Shape()...))
}

func (g *Generator) view(x *autograd.Value) *autograd.Value {
	shape := x.Shape()
	switch choice := g.IntN(5); {
	case choice <= 1:
		return x.Transpose(g.permutation(len(shape))...)
	case choice == 2 && len(shape) > 0:
		axis := g.IntN(len(shape))
		start := g.IntN(shape[axis]/2 + 1)
		return x.Slice(axis, start, shape[axis]-g.IntN((shape[axis]-start+1)/2))
	case choice == 3 && len(shape) < 4:
		axis := g.IntN(len(shape) + 1)
		shape = slices.Insert(slices.Clone(shape), axis, 1)
		return x.Reshape(shape...).BroadcastTo(with(shape, axis, g.extent(g.Limit/x.Size()))...)
	}
	return x.Reshape(g.regrouped(shape)...)
}

func (g *Generator) reduction(x *autograd.Value) *autograd.Value {
	axes := append(g.axes(len(x.Shape())), pick(g, -1, 0))
	folded := x.Mean(axes...)
	switch choice := g.IntN(4); {
	case choice == 0:
		folded = x.Sum(axes...)
	case choice == 3 && !g.Smooth:
		folded = x.Add(g.Operand(x.Shape()...)).MaxOver(axes...)
	}
	if g.oneIn(2) {
		return folded
	}
	return x.Sub(folded.Scale(0.5))
}

func (g *Generator) product(x *autograd.Value) *autograd.Value {
	batch := slices.Clone(x.Shape()[g.IntN(len(x.Shape())-1) : len(x.Shape())-2])
	if len(batch) > 0 && g.oneIn(3) {
		batch[g.IntN(len(batch))] = 1
	}
	m, k := x.Dim(-2), x.Dim(-1)
	switch g.IntN(5) {
	case 3:
		return g.Operand(append(batch, g.extent(g.Limit*m/x.Size()), m)...).MatMul(x).Scale(0.25)
	case 4:
		if m > k {
			x = x.T()
		}
		return x.MatMul(x.T()).Scale(1 / float64(x.Dim(-1)))
	}
	y := x.MatMul(g.Operand(append(batch, k, g.extent(g.Limit*k/x.Size()))...))
	if k > 8 {
		return y.Scale(0.25)
	}
	return y
}

func (g *Generator) movement(x *autograd.Value) *autograd.Value {
	shape := x.Shape()
	axis, n := g.IntN(len(shape)), g.extent(g.Limit*shape[0]/x.Size())
	switch g.IntN(5) {
	case 0:
		return x.Pad(axis, g.IntN(3), g.IntN(3), pick(g, 0, 1.5))
	case 1:
		return autograd.Join(axis, g.partner(x).BroadcastTo(shape...), g.Operand(with(shape, axis, 1+g.IntN(3))...), x)
	case 2:
		return x.Gather(g.Indices(-1, shape[0]+1, n))
	case 3:
		return x.ScatterAdd(g.Indices(-1, shape[0]+1, n), g.Operand(with(shape, 0, n)...))
	}
	return g.Operand(with(shape, 0, n)...).ScatterAdd(g.Indices(-1, n+1, shape[0]), x)
}

func (g *Generator) composite(x *autograd.Value) *autograd.Value {
	shape, width := x.Shape(), x.Dim(-1)
	switch g.IntN(4) {
	case 0:
		return x.Softmax(g.IntN(len(shape)))
	case 1:
		return x.Sigmoid()
	case 2:
		return named.LayerNorm(x, g.Operand(width), g.Operand(width), 0.1)
	}
	return named.CrossEntropy(x, g.Indices(-1, width, shape[:len(shape)-1]...))
}
