package convex

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// secant is a step s, and the change y of the gradient along it.
type secant struct {
	s, y []float64
	sy   float64
}

// measure reports whether the curvature along the step is positive, as an update needs.
func (c *secant) measure(p, previous *point) bool {
	c.sy = floats.Dot(floats.SubTo(c.s, p.x, previous.x), floats.SubTo(c.y, p.gradient, previous.gradient))
	return c.sy > 0
}

// bfgs keeps an estimate H of the inverse Hessian, and corrects it so that Hy = s.
func (r *run) bfgs() {
	n := len(r.Start)
	vec := func(v []float64) blas64.Vector { return blas64.Vector{N: n, Inc: 1, Data: v} }
	h := blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n}
	c, hy := secant{s: r.vector(), y: r.vector()}, r.vector()
	r.searchAlong(func(d []float64, p, previous *point) {
		if previous != nil && c.measure(p, previous) {
			if h.Data == nil {
				h.Data = make([]float64, n*n)
				for j, scale := 0, c.sy/floats.Dot(c.y, c.y); j < n; j++ {
					h.Data[j*n+j] = scale
				}
			}
			blas64.Symv(1, h, vec(c.y), 0, vec(hy))
			blas64.Syr((1+floats.Dot(c.y, hy)/c.sy)/c.sy, vec(c.s), h)
			blas64.Syr2(-1/c.sy, vec(c.s), vec(hy), h)
		}
		if h.Data == nil {
			floats.ScaleTo(d, -1/r.result.Residual, p.gradient)
		} else {
			blas64.Symv(-1, h, vec(p.gradient), 0, vec(d))
		}
	})
}

// memory is BFGS's estimate, as a first guess and the last few secants.
type memory struct {
	secants []secant          // oldest first; those beyond the length are spare
	guess   func(v []float64) // multiplies by a guess at the inverse Hessian; nil is the identity
	scratch []float64
}

const memoryLength = 10

func (r *run) newMemory() *memory {
	return &memory{secants: make([]secant, 0, memoryLength), scratch: r.vector()}
}

func (m *memory) remember(p, previous *point) {
	n := len(m.secants)
	if n == memoryLength {
		n--
		oldest := m.secants[0]
		copy(m.secants, m.secants[1:])
		m.secants[n] = oldest
	}
	m.secants = m.secants[:n+1]
	c := &m.secants[n]
	if c.s == nil {
		c.s, c.y = make([]float64, len(p.x)), make([]float64, len(p.x))
	}
	if !c.measure(p, previous) {
		m.secants = m.secants[:n]
	}
}

// direction writes -H∇f, by Nocedal's two loops.
func (m *memory) direction(d, gradient []float64) {
	floats.ScaleTo(d, -1, gradient)
	var shares [memoryLength]float64
	for i, c := range slices.Backward(m.secants) {
		shares[i] = floats.Dot(c.s, d) / c.sy
		floats.AddScaled(d, -shares[i], c.y)
	}
	if m.guess != nil {
		m.guess(d)
	}
	if len(m.secants) > 0 { // scale the guess to the latest curvature
		c := m.secants[len(m.secants)-1]
		if copy(m.scratch, c.y); m.guess != nil {
			m.guess(m.scratch)
		}
		floats.Scale(c.sy/floats.Dot(c.y, m.scratch), d)
	} else if m.guess == nil {
		floats.Scale(1/norm(d), d)
	}
	for i, c := range m.secants {
		floats.AddScaled(d, shares[i]-floats.Dot(c.y, d)/c.sy, c.s)
	}
}

func (r *run) lbfgs() {
	m := r.newMemory()
	r.searchAlong(func(d []float64, p, previous *point) {
		if previous != nil {
			m.remember(p, previous)
		}
		m.direction(d, p.gradient)
	})
}

// newtonLBFGS is L-BFGS whose first guess is the inverse of a true Hessian,
// renewed whenever that is worth its price. Well-conditioned problems thus never
// pay for one, and narrow ones take Newton steps. The first Hessians are far
// from the optimum, and come from a sample of the rows that grows.
func (r *run) newtonLBFGS() {
	m, age := r.newMemory(), 0 // of the guess, in iterations
	stride := min(max(1, r.model.Rows/max(1000, 6*len(r.Start))), 27)
	r.searchAlong(func(d []float64, p, previous *point) {
		age++
		switch price := r.model.newtonPrice(stride); {
		case previous == nil && price < 6, float64(age) > price/2+1 && r.iterationsLeft(age-1) > price+3:
			m.guess, m.secants = factorize(r.model.hessian(stride), len(d)), m.secants[:0]
			age, stride = 0, max(1, stride/3)
		case previous == nil && price > 100:
			m.guess = r.model.diagonalPreconditioner()
		case previous != nil:
			m.remember(p, previous)
		}
		m.direction(d, p.gradient)
	})
}

// iterationsLeft extrapolates the residual's fall over the latter half of the last few iterations.
func (r *run) iterationsLeft(last int) float64 {
	trace, span := r.result.Trace, last/2+1
	if span >= len(trace) {
		return 0
	}
	now := trace[len(trace)-1].Residual
	return float64(span) * (math.Log(now) - math.Log(r.Tol)) / max(0, math.Log(trace[len(trace)-1-span].Residual/now))
}
