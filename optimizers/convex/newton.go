package convex

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// newton solves ∇²f d = -∇f, and damps the step by a line search.
func (r *run) newton() {
	r.searchAlong(func(d []float64, p, _ *point) {
		floats.ScaleTo(d, -1, p.gradient)
		factorize(r.hessianAt(p), len(d))(d)
	})
}

// hessianAt returns the Hessian in row-major order.
func (r *run) hessianAt(p *point) []float64 {
	if r.model != nil {
		return r.model.hessian(1)
	}
	n, unit := len(p.x), r.vector()
	h := make([]float64, n*n)
	for j := range n {
		unit[j] = 1
		r.HessianProduct(p.x, unit, h[j*n:][:n])
		unit[j] = 0
	}
	return h
}

// factorize returns a function that multiplies by the inverse of a symmetric
// matrix. If the matrix is singular, as repeated columns make it, or
// indefinite, its diagonal is enlarged until it is neither.
func factorize(h []float64, n int) (solve func(v []float64)) {
	work := make([]float64, n*n)
	for shift := 0.0; shift < 1e30; shift = max(1e-10, 30*shift) {
		copy(work, h)
		for j := range n {
			work[j*n+j] = cmp.Or(h[j*n+j]+shift*math.Abs(h[j*n+j]), 1)
		}
		u, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: work})
		for j := range n {
			ok = ok && square(work[j*n+j]) > 1e-12*h[j*n+j]
		}
		if ok {
			return func(v []float64) {
				blas64.Trsv(blas.Trans, u, blas64.Vector{N: n, Inc: 1, Data: v})
				blas64.Trsv(blas.NoTrans, u, blas64.Vector{N: n, Inc: 1, Data: v})
			}
		}
	}
	return func([]float64) {} // the matrix is not finite
}

// newtonCG solves Newton's system by conjugate gradients, ever more exactly as
// the gradient shrinks, which keeps convergence superlinear.
func (r *run) newtonCG() {
	rest, scaled, search, product := r.vector(), r.vector(), r.vector(), r.vector()
	r.searchAlong(func(d []float64, p, _ *point) {
		precondition := func([]float64) {}
		if r.model != nil {
			precondition = r.model.diagonalPreconditioner()
		}
		size := r.result.Residual
		enough := max(size*min(0.3, math.Sqrt(size/r.result.Trace[0].Residual)), r.Tol/4)
		clear(d)
		clear(search)
		floats.ScaleTo(rest, -1, p.gradient)
		for k, last := 0, 1.0; k < 10*len(d) && norm(rest) > enough && r.ctx.Err() == nil; k++ {
			copy(scaled, rest)
			precondition(scaled)
			energy := floats.Dot(rest, scaled)
			floats.AddScaledTo(search, scaled, energy/last, search)
			r.HessianProduct(p.x, search, product)
			curvature := floats.Dot(search, product)
			if !(curvature > 0) {
				return
			}
			floats.AddScaled(d, energy/curvature, search)
			floats.AddScaled(rest, -energy/curvature, product)
			last = energy
		}
	})
}
