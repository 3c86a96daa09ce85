package prox

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Set is a closed convex set. As an [Operator], it projects.
type Set interface {
	Operator
	// Project replaces v by the nearest point of the set.
	Project(v []float64)
}

// Box is the set where each coordinate lies from Low to High. Either may be infinite.
type Box struct{ Low, High float64 }

// Project implements [Set].
func (b Box) Project(v []float64) {
	for i := range v {
		v[i] = min(max(v[i], b.Low), b.High)
	}
}

// Value implements [Operator].
func (Box) Value([]float64) float64 { return 0 }

// Prox implements [Operator].
func (b Box) Prox(v []float64, _ float64) { b.Project(v) }

// Ball is the set where the Euclidean norm is Radius at most.
type Ball struct{ Radius float64 }

// Project implements [Set].
func (b Ball) Project(v []float64) {
	if norm := floats.Norm(v, 2); norm > b.Radius {
		floats.Scale(b.Radius/norm, v)
	}
}

// Value implements [Operator].
func (Ball) Value([]float64) float64 { return 0 }

// Prox implements [Operator].
func (b Ball) Prox(v []float64, _ float64) { b.Project(v) }

// Simplex is the set of probability vectors: not negative, and summing to 1.
type Simplex struct{}

// Project implements [Set], in O(n log n). The result is max(v - θ, 0), and θ
// follows from the largest coordinates (Held, Wolfe and Crowder 1974).
func (Simplex) Project(v []float64) {
	if len(v) == 0 {
		return
	}
	// A shift changes nothing, and keeps the 1 from being lost beside huge values.
	floats.AddConst(-floats.Max(v), v)
	var sum, theta float64
	for i, u := range slices.Backward(slices.Sorted(slices.Values(v))) {
		sum += u
		if candidate := (sum - 1) / float64(len(v)-i); u > candidate {
			theta = candidate
		}
	}
	for i := range v {
		v[i] = max(v[i]-theta, 0)
	}
}

// Value implements [Operator].
func (Simplex) Value([]float64) float64 { return 0 }

// Prox implements [Operator].
func (s Simplex) Prox(v []float64, _ float64) { s.Project(v) }
