package prox

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Operator is a convex function with a cheap proximal step.
type Operator interface {
	// Value is the function at x. A set is worth 0 wherever it is asked, since
	// a projected point may lie outside it by a rounding error.
	Value(x []float64) float64
	// Prox replaces v by the x that minimizes Value(x) + |x - v|²/(2 step).
	Prox(v []float64, step float64)
}

// Shrink is soft thresholding: it moves v towards 0 by threshold, and stops there.
func Shrink(v, threshold float64) float64 {
	return v - min(max(v, -threshold), threshold) // without a branch, which random signs would defeat
}

// L1 is Weight·|x|₁.
type L1 struct{ Weight float64 }

// Value implements [Operator].
func (p L1) Value(x []float64) float64 { return p.Weight * floats.Norm(x, 1) }

// Prox implements [Operator].
func (p L1) Prox(v []float64, step float64) { ElasticNet{L1: p.Weight}.Prox(v, step) }

// ElasticNet is L1·|x|₁ + L2·|x|²/2.
type ElasticNet struct{ L1, L2 float64 }

// Value implements [Operator].
func (p ElasticNet) Value(x []float64) float64 {
	return p.L1*floats.Norm(x, 1) + p.L2/2*floats.Dot(x, x)
}

// Prox implements [Operator].
func (p ElasticNet) Prox(v []float64, step float64) {
	threshold, scale := step*p.L1, 1/(1+step*p.L2)
	for i := range v {
		v[i] = scale * Shrink(v[i], threshold)
	}
}

// NonNegative returns the set where no coordinate is below 0.
func NonNegative() Box { return Box{0, math.Inf(1)} }
