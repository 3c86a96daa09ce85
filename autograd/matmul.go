package autograd

import "slices"

// MatMul multiplies [batch..., m, k] by [batch..., k, n].
type MatMul struct{ bilinear }

// MatMul is the matrix product over the last two axes. Leading axes broadcast.
func (x *Value) MatMul(y *Value) *Value {
	xRank, yRank := len(x.shape), len(y.shape)
	m, k, n := x.Dim(-2), x.Dim(-1), y.Dim(-1)
	if xRank < 2 || yRank < 2 || k != y.Dim(-2) || x.kind != Float || y.kind != Float {
		return invalid([]*Value{x, y}, "matmul: %v and %v are not matrices that multiply", x, y)
	}
	if xRank > 2 && yRank == 2 {
		return x.Reshape(x.Size()/k, k).MatMul(y).Reshape(x.shape.with(xRank-1, n)...)
	}
	batch, ok := broadcastShapes(x.shape[:xRank-2], y.shape[:yRank-2])
	if !ok {
		return Invalid("matmul: the leading axes of %v and %v do not broadcast", x.shape, y.shape)
	}
	matrices := func(rows, cols int) Shape { return slices.Concat(batch, Shape{rows, cols}) }
	return newValue(MatMul{}, Float, matrices(m, n), x.BroadcastTo(matrices(m, k)...), y.BroadcastTo(matrices(k, n)...))
}

func (MatMul) String() string                     { return "matmul" }
func (MatMul) apply(_ *Value, in []*Value) *Value { return in[0].MatMul(in[1]) }

func (MatMul) eval(out *Value, in [][]float64) []float64 {
	m, k, n := out.Dim(-2), out.inputs[0].Dim(-1), out.Dim(-1)
	result := make([]float64, out.Size())
	for i := range out.Size() / (m * n) {
		addProduct(result[i*m*n:], in[0][i*m*k:], in[1][i*k*n:], m, k, n)
	}
	return result
}

// addProduct adds left [m, k] times right [k, n] to sums [m, n].
func addProduct(sums, left, right []float64, m, k, n int) {
	for i := range m {
		for p, a := range left[i*k:][:k] {
			for j, b := range right[p*n:][:n] {
				sums[i*n+j] += a * b
			}
		}
	}
}

func (MatMul) reverse(out, grad *Value) []*Value {
	a, b := out.inputs[0], out.inputs[1]
	// The right operand, usually the weights, goes first: the left one's share
	// is then still in cache when the layer below needs it.
	right := transposedLike(b, a.T(), grad)
	return []*Value{transposedLike(a, grad, b.T()), right}
}

// transposedLike is p times q, laid out as like is. The gradient of a matrix
// that is used transposed then needs no transposing back.
func transposedLike(like, p, q *Value) *Value {
	if _, ok := like.op.(Transpose); ok && len(like.shape) == 2 {
		return q.T().MatMul(p.T()).T()
	}
	return p.MatMul(q)
}

// Product is an operation that sums products of its two operands' elements:
// a MatMul, Convolution or FilterGradient.
type Product interface {
	Op
	isProduct()
}

// bilinear has the forward rule of a Product.
type bilinear struct{}

func (bilinear) isProduct() {}

func (bilinear) forward(out *Value, tangents []*Value) (sum *Value) {
	if tangents[0] != nil {
		sum = out.With(tangents[0], out.inputs[1])
	}
	if tangents[1] != nil {
		sum = accumulate(sum, out.With(out.inputs[0], tangents[1]))
	}
	return sum
}
