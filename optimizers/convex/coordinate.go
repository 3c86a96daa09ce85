package convex

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// coordinates is a proximal Newton method (Yuan, Ho and Lin 2012). An iteration
// picks a working set of columns, minimizes the objective's quadratic model in
// them by coordinate descent, and searches along the result. Columns outside
// the set cost one gradient an iteration, however many sweeps the set needs.
func (r *run) coordinates() {
	m := r.model
	takeAll := m.size().gram() < 8*m.size().pass()
	p, next, d := r.start(), r.newPoint(), r.vector()
	var q *quadratic
	random := r.random()
	for sweeps := 0; !r.doneAt(p) && !r.stuck(10); p, next = next, p {
		// A Gram matrix may have become worth its cost.
		if q == nil || !r.Quadratic || !q.covers(p) || q.factored && sweeps > 50 {
			q = m.newQuadratic(m.workingSet(p, takeAll), sweeps)
		}
		complete := q.covers(p)
		share := 0.1 // of the residual, which the model need not get below
		if complete && r.Quadratic {
			share = 1e-3
		} else if complete {
			share = 0.02
		}
		sweeps = q.minimize(r.ctx, random, d, p, max(share*r.result.Residual, r.Tol/3))
		if !r.backtrack(next, p, d) {
			return
		}
	}
}

// backtrack halves the step along d until the objective falls by a share of what its slope promises.
func (r *run) backtrack(next, p *point, d []float64) bool {
	before := r.objective(p)
	promised := floats.Dot(p.gradient, d) + r.model.Value(floats.AddTo(next.x, p.x, d)) - r.model.Value(p.x)
	for t := 1.0; t > 1e-15; t /= 2 {
		floats.AddScaledTo(next.x, p.x, t, d)
		if r.evaluate(next); r.objective(next) <= before+0.01*t*promised+100*rounding*before {
			return true
		}
	}
	return false
}

// workingSet returns the columns in use, and about twice as many of those that
// would gain most from being so.
func (m *model) workingSet(p *point, takeAll bool) (set []int) {
	var used int
	var pulls []float64
	for j, w := range p.x[:m.Cols] {
		if pull := math.Abs(p.gradient[j]); w != 0 {
			used++
		} else if pull > m.l1 {
			pulls = append(pulls, pull)
		}
	}
	least, room := 0.8*m.l1, max(100, 2*used, m.Cols/20) // a column near the threshold may cross it soon
	if m.l1 > 0 && len(pulls) > room {
		// A sample places the threshold well enough, and sorts faster.
		stride, sample := 1+room/50, pulls[:0]
		for k := 0; k < len(pulls); k += stride {
			sample = append(sample, pulls[k])
		}
		slices.Sort(sample)
		least = sample[max(0, len(sample)-1-room/stride)]
	}
	for j, w := range p.x[:m.Cols] {
		if takeAll || w != 0 || math.Abs(p.gradient[j]) >= least {
			set = append(set, j)
		}
	}
	return set
}
