package convex

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"thalweg/optimizers/convex/prox"
)

// certify adds the duality gap to the result of a penalized linear model.
func (r *run) certify() {
	m := r.model
	if m.l1 == 0 && m.l2 == 0 || r.result.Stop == Diverged {
		return
	}
	a := m.duals
	if a == nil { // at the optimum, the multipliers are minus the slopes
		if r.Method == Subgradient || r.result.Stop == "" { // the last evaluation was elsewhere
			m.evaluate(r.result.Weights, r.vector())
		}
		a = floats.ScaleTo(make([]float64, m.Rows), -1, m.slopes)
	}
	r.result.Gap = max(0, r.result.Objective-m.dualValue(a))
	if r.result.Trace[len(r.result.Trace)-1].Gap = r.result.Gap; m.loss != Squared {
		floats.Mul(a, m.y)
	}
	r.result.Dual = a
}

// dualValue makes the multipliers feasible, and returns the dual objective
//
//	mean -Loss*(-aᵢ) - Penalty*(mean aᵢxᵢ)
//
// which no weights' objective is below.
func (m *model) dualValue(a []float64) float64 {
	if m.intercept {
		m.balance(a)
	}
	v := make([]float64, m.width())
	m.meanRow(v, func(i int) float64 { return a[i] })
	var conjugate float64
	if v = v[:m.Cols]; m.l2 > 0 {
		for _, v := range v {
			conjugate += square(prox.Shrink(v, m.l1)) / (2 * m.l2)
		}
	} else if largest := floats.Norm(v, math.Inf(1)); largest > m.l1 {
		floats.Scale(m.l1/largest, a)
	}
	return m.meanDual(a) - conjugate
}

func (m *model) meanDual(a []float64) float64 {
	return m.reduce(nil, 10*m.Rows, func(from, to int, _ []float64) (sum float64) {
		for i := from; i < to; i++ {
			sum += m.loss.dual(a[i], m.y[i])
		}
		return sum
	}) / float64(m.Rows)
}

// balance makes the multipliers sum to 0, as a free intercept demands, by
// shrinking those of the heavier sign.
func (m *model) balance(a []float64) {
	sum := floats.Sum(a)
	if sum == 0 {
		return
	}
	heavier := (floats.Norm(a, 1) + math.Abs(sum)) / 2
	for i := range a {
		if a[i]*sum > 0 {
			a[i] *= max(0, 1-math.Abs(sum)/heavier)
		}
	}
}

// hingeResidual is the duality gap. Without a penalty no multipliers can be
// made feasible, so it is the larger of their infeasibility and the gap that they would have.
func (r *run) hingeResidual(objective float64) float64 {
	m := r.model
	if m.l1 > 0 || m.l2 > 0 {
		r.gap = max(0, objective-m.dualValue(slices.Clone(m.duals)))
		return r.gap
	}
	v := r.vector()
	m.meanRow(v, func(i int) float64 { return m.duals[i] })
	return min(objective, max(norm(v), math.Abs(objective-m.meanDual(m.duals))))
}
