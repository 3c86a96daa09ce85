package convex

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
)

// rounding is the relative error that a computed objective is taken to have.
const rounding = 1e-14

// run is one call of a method.
type run struct {
	Problem
	Options
	ctx   context.Context
	model *model // nil unless the problem is a Linear
	began time.Time

	result Result
	// What a method knows besides, for the next call of done.
	gap, variance float64
}

// done records an iterate, and reports whether it is the last. A method that
// returns for another reason has stalled, and must leave x as it was recorded.
func (r *run) done(x []float64, objective, residual float64) bool {
	result := &r.result
	if result.Trace != nil {
		result.Iteration++
	} else if r.Tol == 0 {
		r.Tol = max(1e-6*min(1, residual), 1e-12*residual)
	}
	result.Weights = x
	result.Point = Point{result.Iteration, objective, residual, r.gap, time.Since(r.began).Seconds()}
	if n := len(result.Trace); n == 0 || result.Iteration > result.Trace[n-1].Iteration+result.Iteration/10_000 {
		result.Trace = append(result.Trace, result.Point)
	}
	if r.Progress != nil {
		r.Progress(result.Point)
	}
	if r.Observe != nil {
		r.Observe(Iterate{result.Point, r.model.spread(x), r.variance})
	}
	switch {
	case !finite(objective) || !finite(residual) || objective > 1e20*(1+math.Abs(result.Trace[0].Objective)):
		result.Stop = Diverged
	case r.model != nil && r.model.unbounded():
		result.Stop = Separable
	case residual <= r.Tol:
		result.Stop = Converged
	case r.ctx.Err() != nil:
		result.Stop = Interrupted
	case result.Iteration >= r.Iters:
		result.Stop = IterationLimit
	}
	return result.Stop != ""
}

// stuck reports whether neither the objective nor the residual has reached a
// new low in the given number of iterations.
func (r *run) stuck(iterations int) bool {
	trace := r.result.Trace
	if len(trace) <= iterations {
		return false
	}
	before := trace[len(trace)-iterations-1]
	return !slices.ContainsFunc(trace[len(trace)-iterations:], func(p Point) bool {
		return p.Objective < before.Objective-rounding*math.Abs(before.Objective) || p.Residual < 0.99*before.Residual
	})
}

// finish completes the result of a method that has returned.
func (r *run) finish() (*Result, error) {
	result := &r.result
	result.Method, result.Tol, result.Step, result.L, result.Mu = r.Method, r.Tol, r.Step, r.L, r.Mu
	result.Seconds = time.Since(r.began).Seconds()
	if r.ctx.Err() != nil && result.Stop == "" || result.Stop == Interrupted {
		result.Stop = Interrupted
		return result, context.Cause(r.ctx)
	}
	if result.Stop == "" {
		result.Stop = Stalled
	}
	return result, nil
}

// point is a place, with the smooth part's value and gradient there.
type point struct {
	x, gradient []float64
	value       float64
}

// start returns the evaluated starting point.
func (r *run) start() *point {
	p := r.newPoint()
	copy(p.x, r.Start)
	r.evaluate(p)
	return p
}

func (r *run) vector() []float64 { return make([]float64, len(r.Start)) }
func (r *run) newPoint() *point  { return &point{x: r.vector(), gradient: r.vector()} }
func (r *run) evaluate(p *point) { p.value = r.Func(p.x, p.gradient) }

func (r *run) objective(p *point) float64 {
	if r.Penalty == nil {
		return p.value
	}
	return p.value + r.Penalty.Value(p.x)
}

// doneAt is done for an evaluated point.
func (r *run) doneAt(p *point) bool { return r.done(p.x, r.objective(p), r.residual(p)) }

func (r *run) residual(p *point) float64 {
	switch {
	case r.Penalty == nil:
		return norm(p.gradient)
	case r.model != nil:
		return r.model.residual(p)
	}
	moved := r.vector()
	r.proximalStep(moved, p, r.Step)
	return floats.Distance(moved, p.x, 2) / r.Step
}

// proximalStep writes the gradient step from p, followed by the penalty's proximal step.
func (r *run) proximalStep(to []float64, p *point, step float64) {
	floats.AddScaledTo(to, p.x, -step, p.gradient)
	if r.Penalty != nil {
		r.Penalty.Prox(to, step)
	}
}

// norm is several times faster than floats.Norm, which guards against overflow.
func norm(v []float64) float64 { return math.Sqrt(floats.Dot(v, v)) }

func square(v float64) float64 { return v * v }
