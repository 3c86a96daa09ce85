package convex

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// subgradient steps against a subgradient, and returns the best iterate, since
// the objective need not fall. Unless it is given, the step starts at Polyak's
// for an optimal value of 0, and shrinks as 1/√k. The L1 penalty of a linear
// model goes into the subgradient; any other penalty takes its proximal step.
func (r *run) subgradient() {
	p, decay := r.start(), r.Step == 0
	if decay {
		r.Step = cmp.Or(math.Abs(p.value), 1) / cmp.Or(floats.Dot(p.gradient, p.gradient), 1)
	}
	first := r.Step
	var best Point
	var bestX []float64
	for k := 1.0; ; k++ {
		done := r.doneAt(p)
		if now := r.result.Point; bestX == nil || now.Objective < best.Objective || r.result.Stop == Converged {
			best, bestX = now, append(bestX[:0], p.x...)
		}
		if done {
			break
		}
		if decay {
			r.Step = first / math.Sqrt(k)
		}
		if r.model != nil {
			for j := range p.x {
				p.x[j] -= r.Step * r.model.subgradient(j, p.x[j], p.gradient[j])
			}
		} else {
			r.proximalStep(p.x, p, r.Step)
		}
		r.evaluate(p)
	}
	if r.result.Stop != Separable {
		r.result.Weights, r.result.Objective, r.result.Residual = slices.Clip(bestX), best.Objective, best.Residual
	}
}
