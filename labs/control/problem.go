package control

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"

	"thalweg/autograd"
	"thalweg/optimizers/constrained"
)

const horizon = 2.0

func dynamics(x, u *autograd.Value) *autograd.Value { return x.Add(u) }
func running(x, u *autograd.Value) *autograd.Value  { return x.Square().Add(u.Square()).Scale(0.5) }

// costate solves Pontryagin's conditions x' = x - p, p' = -x - p and p(2) = 0. The
// best control is -p, and the least cost p(0)/2.
func costate(t float64) float64 {
	const w = math.Sqrt2
	return math.Sinh(w*(horizon-t)) / (w*math.Cosh(w*horizon) - math.Sinh(w*horizon))
}

// transcription is the problem in finitely many numbers. The controls come first
// in its point, and belong to the times.
type transcription struct {
	constrained.Problem
	times []float64
}

func vector(numbers ...float64) *autograd.Value {
	return autograd.NewTable(autograd.Float, numbers, len(numbers))
}

// advance is a Runge-Kutta step of length h under a constant control, and its cost.
func advance(x, u *autograd.Value, h float64) (next, cost *autograd.Value) {
	stage, next, cost := x, x, autograd.Const(0)
	for _, rule := range []struct{ weight, ahead float64 }{{1, 0.5}, {2, 0.5}, {2, 1}, {1, 0}} {
		slope := dynamics(stage, u)
		next, cost = next.Add(slope.Scale(h*rule.weight/6)), cost.Add(running(stage, u).Scale(h*rule.weight/6))
		stage = x.Add(slope.Scale(h * rule.ahead))
	}
	return next, cost.SumAll()
}

func onIntervals(count, unknowns int) (t transcription, h float64) {
	t.Point, h = autograd.NewVariable("point", autograd.Float, unknowns), horizon/float64(count)
	for i := range count {
		t.times = append(t.times, (float64(i)+0.5)*h)
	}
	return t, h
}

// singleShooting has only the controls for unknowns, and integrates from the start.
func singleShooting(intervals int) transcription {
	t, h := onIntervals(intervals, intervals)
	x := vector(1)
	t.Objective = autograd.Const(0)
	for i := range intervals {
		var cost *autograd.Value
		x, cost = advance(x, t.Point.Value().Slice(0, i, i+1), h)
		t.Objective = t.Objective.Add(cost)
	}
	return t
}

// multipleShooting also has the state at each interval's end. It integrates all
// intervals at once, and constraints close the gaps.
func multipleShooting(intervals int) transcription {
	t, h := onIntervals(intervals, 2*intervals)
	u, ends := t.Point.Value().Slice(0, 0, intervals), t.Point.Value().Slice(0, intervals, 2*intervals)
	reached, cost := advance(autograd.Join(0, vector(1), ends.Slice(0, 0, intervals-1)), u, h)
	t.Objective, t.Constraints = cost, []constrained.Constraint{constrained.Equal("continuity", ends, reached)}
	return t
}

// collocation has the controls and the states at the Gauss points, where the
// polynomial through the states must follow the dynamics (Biegler 1984).
func collocation(points int) (t transcription) {
	t.Point, t.times = autograd.NewVariable("point", autograd.Float, 2*points), make([]float64, points)
	weights := make([]float64, points)
	quad.Legendre{}.FixedLocations(t.times, weights, 0, horizon)
	u, x := t.Point.Value().Slice(0, 0, points), t.Point.Value().Slice(0, points, 2*points)
	derivative := autograd.NewTable(autograd.Float, differentiation(slices.Concat([]float64{0}, t.times)), points+1, points+1)
	slopes := derivative.Slice(0, 1, points+1).Mul(autograd.Join(0, vector(1), x)).Sum(1).Reshape(points)
	t.Objective = running(x, u).Mul(vector(weights...)).SumAll()
	t.Constraints = []constrained.Constraint{constrained.Equal("dynamics", slopes, dynamics(x, u))}
	return t
}

// differentiation is the matrix from a polynomial's values at the nodes to its slopes there.
func differentiation(nodes []float64) []float64 {
	n := len(nodes)
	products, matrix := slices.Repeat([]float64{1}, n), make([]float64, n*n)
	for i := range n {
		for j := range n {
			if i != j {
				products[i] *= nodes[i] - nodes[j]
			}
		}
	}
	for i := range n {
		for j := range n {
			if i != j {
				matrix[i*n+j] = products[i] / products[j] / (nodes[i] - nodes[j])
				matrix[i*n+i] -= matrix[i*n+j]
			}
		}
	}
	return matrix
}
