package convex

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"thalweg/optimizers/convex/prox"
)

// ascent is stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013):
// it maximizes the dual in one row's multiplier aᵢ at a time, and keeps
//
//	u = anchor + mean aᵢxᵢ/λ,  w = shrink(u, l1/λ).
//
// The dual is smooth only where l2 holds the weights. An unknown that it does not hold
// is tied to an anchor, which then follows it: the proximal point method.
type ascent struct {
	*model
	lambda    float64
	scale     float64 // 1/(λ·rows)
	u, anchor []float64
	logits    []float64 // of aᵢyᵢ, for the logistic loss
	random    *rand.Rand
}

// suitsDual reports whether ascent needs only a few passes, and Hessians are dear.
func (m *model) suitsDual() bool {
	if !m.Sparse() || m.intercept || m.l2 == 0 || m.newtonPrice(1) < 30 {
		return false
	}
	n := float64(m.Rows)
	return m.loss.maxCurvature()*floats.Sum(m.rowNorms())/n < 8*n*m.l2
}

func (r *run) sdca() {
	m := r.model
	m.duals = make([]float64, m.Rows)
	s := &ascent{model: m, u: r.vector(), anchor: r.vector(), logits: make([]float64, m.Rows), random: r.random()}
	s.lambda = cmp.Or(m.l2, floats.Sum(m.rowNorms())/square(float64(m.Rows)), 1)
	s.scale = 1 / (s.lambda * float64(m.Rows))
	p, rows, runs := r.start(), identity(m.Rows), identity(ceilDiv(m.Rows, m.runLength()))
	for movement, ratio := 0.0, 1.0; ; {
		objective, residual := r.objective(p), r.residual(p)
		if r.Kinked && finite(residual) {
			residual = r.hingeResidual(objective)
		}
		if r.done(p.x, objective, residual) || residual < 1e-12 && r.stuck(20) {
			return
		}
		if r.Kinked {
			s.sweepHinge(rows)
		} else {
			// An evaluation costs nearly a sweep, so it waits until the movement promises success.
			if movement > 0 {
				ratio = residual / movement
			}
			for range 20 {
				if movement = s.sweep(runs); ratio*movement <= r.Tol || r.ctx.Err() != nil {
					break
				}
			}
		}
		copy(p.x, s.u)
		if m.Prox(p.x, 1/s.lambda); m.l2 == 0 {
			for j, w := range p.x[:m.Cols] {
				s.follow(j, w)
			}
		}
		r.evaluate(p)
	}
}

func (s *ascent) follow(j int, w float64) { s.u[j], s.anchor[j] = s.u[j]+w-s.anchor[j], w }

// begin shuffles the rows of a sweep, and lets the intercept's anchor catch up.
func (s *ascent) begin(rows []int) {
	if shuffle(s.random, rows); s.intercept {
		s.follow(s.Cols, s.u[s.Cols])
	}
}

// predict returns xᵢ·w, and how far a unit of aᵢ moves it at most.
func (s *ascent) predict(i int) (z, leverage float64) {
	leverage = s.norms[i] * s.scale
	if s.l1 == 0 {
		return s.dot(i, s.u), leverage
	}
	columns, values := s.Row(i)
	for k, v := range values {
		z += v * prox.Shrink(s.u[column(columns, k)], s.l1/s.lambda)
	}
	return z + floats.Sum(s.u[s.Cols:]), leverage
}

func (s *ascent) set(i int, a float64) {
	if change := a - s.duals[i]; change != 0 {
		s.duals[i] = a
		s.add(i, change*s.scale, s.u)
	}
}

// runLength is the number of neighbouring rows that a sweep visits together,
// to spare the cache. Longer runs make the order too regular, and convergence slow.
func (m *model) runLength() int { return min(1+m.Rows/2500, 8) }

// overRelaxation lengthens each step a little, which saves about a sweep in ten. Any value above 1/2 converges.
const overRelaxation = 0.85

// sweep visits every row, and returns the root of the sum of the squared moves of λu.
func (s *ascent) sweep(runs []int) float64 {
	squares, runLength := 0.0, s.runLength()
	s.begin(runs)
	for _, run := range runs {
		for i := run * runLength; i < min((run+1)*runLength, s.Rows); i++ {
			z, leverage := s.predict(i)
			a, y := s.duals[i], s.y[i]
			leverage *= overRelaxation
			if s.loss == Squared {
				s.set(i, a+(y-z-a)/(1+leverage))
			} else {
				s.set(i, y*bestChance(&s.logits[i], a*y, y*z, leverage))
			}
			squares += square(s.duals[i]-a) * s.norms[i]
		}
	}
	return math.Sqrt(squares) / float64(s.Rows)
}

// bestChance returns the σ(t) for which t + margin + leverage·(σ(t) - p) = 0, by
// Newton's method within a bracket, from the last t.
func bestChance(t *float64, p, margin, leverage float64) float64 {
	low, high, chance := -margin-leverage*(1-p), -margin+leverage*p, p
	if p == 0 || *t < low || *t > high {
		*t = -margin
		chance = sigmoid(*t)
	}
	for range 100 {
		excess := *t + margin + leverage*(chance-p)
		if excess > 0 {
			high = *t
		} else {
			low = *t
		}
		step := excess / (1 + leverage*chance*(1-chance))
		if *t -= step; math.Abs(step) < 0.05 && chance < 0.99 {
			// Padé's (even + odd)/(even - odd) is exp(step) to 1e-14 here, and much quicker.
			even, odd := 120+12*step*step, step*(60+step*step)
			return chance * (even - odd) / (even + odd - 2*chance*odd)
		} else if math.Abs(step) < 0.2 {
			return sigmoid(*t)
		} else if *t <= low || *t >= high || math.Abs(step) > (high-low)/2 {
			*t = (low + high) / 2
		}
		chance = sigmoid(*t)
	}
	return chance
}

// sweepHinge visits all rows, and then again and again those whose multiplier
// may still move. Most are held at 0 or 1 by a clear margin (Hsieh et al. 2008).
func (s *ascent) sweepHinge(rows []int) {
	clearly, first := math.Inf(1), 0.0
	for visits := 0; visits < 10*s.Rows && len(rows) > 0; {
		s.begin(rows)
		visits += len(rows)
		kept, worst := 0, 0.0
		for k, i := range rows {
			z, leverage := s.predict(i)
			p, slope := s.duals[i]*s.y[i], 1-s.y[i]*z
			if held := p == 0 && slope <= 0 || p == 1 && slope >= 0; !held && slope != 0 {
				worst = max(worst, math.Abs(slope))
				s.set(i, s.y[i]*min(max(p+slope/leverage, 0), 1))
			} else if math.Abs(slope) > clearly {
				continue
			}
			rows[kept], rows[k] = i, rows[kept]
			kept++
		}
		if first = cmp.Or(first, worst); worst <= first/100 {
			return
		}
		rows, clearly = rows[:kept], worst
	}
}
