package convex

import (
	"context"
	"math"
	"slices"
	"time"

	"thalweg/internal/usage"
	"thalweg/optimizers/convex/prox"
)

// Problem is the objective Func(x) + Penalty(x). Start and Func are required.
type Problem struct {
	// Start is the first iterate. It is not changed.
	Start []float64
	// Func returns the value at x, and overwrites gradient with the gradient.
	Func func(x, gradient []float64) float64
	// Kinked says that Func is not differentiable, and gives a subgradient.
	Kinked bool
	// Penalty is a function or a constraint that is handled by proximal steps.
	Penalty prox.Operator

	// HessianProduct overwrites out with Func's Hessian at x times v. Newton's
	// methods need it. The last call of Func was at the same x.
	HessianProduct func(x, v, out []float64)

	// L and Mu bound Func's curvature from above and below; 0 is unknown.
	L, Mu float64
	// Quadratic says that the Hessian is constant, which allows the heavy ball a longer step.
	Quadratic bool

	// If Func is the mean of Terms functions, AddTerm adds the gradient of the
	// i-th at x to sum. SGD needs it.
	Terms   int
	AddTerm func(i int, x, sum []float64)
}

// Minimize runs a method on any objective. Failing to converge is not an
// error: see [Result.Stop]. If the context ends, the last iterate is returned
// beside its cause.
func Minimize(ctx context.Context, p Problem, o Options) (*Result, error) {
	if len(p.Start) == 0 || p.Func == nil {
		return nil, usage.Errorf("the problem needs a Start and a Func")
	}
	if err := nonNegative(named{"L", p.L}, named{"Mu", p.Mu}); err != nil {
		return nil, err
	}
	if p.L > 0 && p.Mu > p.L {
		return nil, usage.Errorf("Mu is %v, which is above L, %v", p.Mu, p.L)
	}
	if set, ok := p.Penalty.(prox.Set); ok {
		p.Start = slices.Clone(p.Start)
		set.Project(p.Start)
	}
	r := &run{Problem: p, Options: o, ctx: ctx, began: time.Now(), gap: math.NaN()}
	if err := r.solve(); err != nil {
		return nil, err
	}
	return r.finish()
}
