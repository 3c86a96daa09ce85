package convex

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// hessian is taken on every stride-th row. Like hessianProduct and
// diagonalPreconditioner, it is at the last evaluation.
func (m *model) hessian(stride int) []float64 {
	h, n := m.gram(m.curvatures, stride), m.width()
	for j := range m.Cols {
		if stride > 1 {
			h[j*n+j] *= 1 + 1e-4 // a sample may miss directions
		}
		h[j*n+j] += m.l2
	}
	return h
}

func (m *model) hessianProduct(_, v, out []float64) {
	m.meanRow(out, func(i int) float64 { return m.curvatures[i] * m.dot(i, v) })
	floats.AddScaled(out[:m.Cols], m.l2, v[:m.Cols])
}

// diagonalPreconditioner evens out the scales of the columns. The data counts
// for a hundredth beside l2, since full scaling would scatter the eigenvalues
// that wide data has at l2 (Hsia, Chiang and Lin 2018).
func (m *model) diagonalPreconditioner() func(v []float64) {
	scales := make([]float64, m.width())
	m.reduce(scales, len(m.Values), func(from, to int, sum []float64) float64 {
		for i := from; i < to; i++ {
			columns, values := m.Row(i)
			for k, v := range values {
				sum[column(columns, k)] += m.curvatures[i] * v * v
			}
		}
		return 0
	})
	if m.intercept {
		scales[m.Cols] = floats.Sum(m.curvatures)
	}
	for j, sum := range scales {
		scales[j] = 1 / cmp.Or(100*m.l2+sum/float64(m.Rows), 1)
	}
	return func(v []float64) { floats.Mul(v, scales) }
}

// newtonPrice is the cost of a Hessian on every stride-th row and of its factorization, in gradients.
func (m *model) newtonPrice(stride int) float64 {
	return m.size().every(stride).newton() / m.size().pass()
}

// estimateCurvature finds L and Mu for a linear model: exactly if it is narrow,
// and otherwise L by power iteration. Of a singular least-squares problem, Mu is
// the lowest curvature along the directions that a gradient can take.
func (r *run) estimateCurvature() {
	m := r.model
	if m == nil || r.L > 0 {
		return
	}
	var top, bottom float64
	var eigen mat.EigenSym
	if n := m.width(); n <= 256 && finite(floats.Sum(m.rowNorms())) &&
		eigen.Factorize(mat.NewSymDense(n, m.gram(slices.Repeat([]float64{1}, m.Rows), 1)), false) {
		values := eigen.Values(nil)
		top = values[n-1]
		if i := slices.IndexFunc(values, func(v float64) bool { return v > 1e-12*top }); i >= 0 && m.loss == Squared {
			bottom = values[i]
		}
	} else {
		top = topEigenvalue(r.ctx, n, func(v, out []float64) { m.meanRow(out, func(i int) float64 { return m.dot(i, v) }) })
	}
	r.L, r.Mu = m.loss.maxCurvature()*top+m.l2, bottom+m.l2
	if m.intercept && bottom > 0 {
		r.Mu = bottom // l2 spares the intercept
	}
}

// topEigenvalue runs power iteration on a positive semidefinite matrix. The
// estimate rises to the truth, so a margin is added.
func topEigenvalue(ctx context.Context, n int, multiply func(v, out []float64)) (top float64) {
	v, out, random := make([]float64, n), make([]float64, n), rand.New(rand.NewPCG(0, 0))
	for j := range out {
		out[j] = random.NormFloat64()
	}
	for k := 0; k < 300 && ctx.Err() == nil; k++ {
		floats.ScaleTo(v, 1/norm(out), out)
		multiply(v, out)
		last := top
		if top = norm(out); top == 0 || k >= 10 && !(top > last*(1+1e-4)) {
			break
		}
	}
	return 1.02 * top
}
