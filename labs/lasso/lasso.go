// Package lasso lays the bounds of ISTA, FISTA and the subgradient method over
// their measured gaps, on a generated sparse regression.
package lasso

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/optimizers/convex"
)

// Lab is the experiment.
type Lab struct{ convexlab.NoFlags }

// Perform implements [lab.Lab].
func (Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	r, l := &convexlab.Runner{Context: ctx}, convexlab.Lasso()
	best := r.Fit(l, convex.Options{Tol: 1e-13})
	n.Section("Proximal methods", "60 generated rows and 200 columns, of which 8 matter. R is the distance from the start to the solution.")
	proximal(r, n, l, best)
	n.Section("The subgradient method", "G is the largest subgradient that the run met.")
	subgradient(r, n, l, best)
	return r.Err
}

func proximal(r *convexlab.Runner, n *lab.Notebook, l convex.Linear, best *convex.Result) {
	ista := r.Fit(l, convex.Options{Method: convex.ISTA, Iters: 1000})
	scale := ista.L * floats.Dot(best.Weights, best.Weights)
	slow := func(k float64) float64 { return scale / (2 * k) }
	fast := func(k float64) float64 { return 2 * scale / ((k + 1) * (k + 1)) }
	curves := []plot.Series{
		convexlab.Gaps("ISTA", 0, ista, best.Objective),
		convexlab.Gaps("FISTA", 1, r.Fit(l, convex.Options{Method: convex.FISTA, Iters: 1000, NoRestart: true}), best.Objective),
		convexlab.Gaps("restarted FISTA", 2, r.Fit(l, convex.Options{Method: convex.FISTA, Iters: 1000}), best.Objective),
	}
	steps := map[string]float64{}
	for i, bound := range []func(float64) float64{slow, fast, fast} {
		n.Claim(curves[i].Name+" is under its bound at every iterate: the largest ratio", lab.Between(0, 1), convexlab.WorstRatio(curves[i], bound))
		steps[curves[i].Name] = convexlab.FirstBelow(curves[i], 1e-10)
	}
	var rises float64
	for k := 1; k < len(curves[1].Y); k++ {
		if curves[1].Y[k] > curves[1].Y[k-1]+1e-13 {
			rises++
		}
	}
	n.Claim("FISTA's objective is not monotone: the times that it rises", lab.Above(0), rises)
	n.Claim("Restarting reaches a gap of 1e-10 in this share of FISTA's iterations", lab.Below(1), steps["restarted FISTA"]/steps["FISTA"])
	n.Result("iterations_to_1e-10", steps)
	k := curves[0].X[1:]
	n.Plot("gaps", plot.Chart{
		Title: "LASSO: the gaps under their bounds", X: plot.Axis{Label: "iteration"}, Y: convexlab.Log("objective - optimum"),
		Series: append(curves, convexlab.Bound("L R²/2k", 0, k, slow), convexlab.Bound("2 L R²/(k+1)²", 1, k, fast)),
	})
}

func subgradient(r *convexlab.Runner, n *lab.Notebook, l convex.Linear, best *convex.Result) {
	iters, worst := 10_000, 0.0
	if n.Quick {
		iters = 4000
	}
	chart := plot.Chart{Title: "The best gap so far", X: convexlab.Log("iteration"), Y: convexlab.Log("objective - optimum")}
	floors := plot.Series{X: []float64{0.05, 0.02, 0.008}}
	for i, step := range floors.X {
		result := r.Fit(l, convex.Options{Method: convex.Subgradient, Step: step, Iters: iters})
		curve, g, lowest := plot.Series{Name: fmt.Sprint("step ", step), Color: plot.Color(i)}, 0.0, math.Inf(1)
		for _, p := range result.Trace { // K steps start from the iterates 0 to K - 1
			g, lowest = max(g, p.Residual), min(lowest, p.Objective-best.Objective)
			curve.X, curve.Y = append(curve.X, float64(p.Iteration+1)), append(curve.Y, lowest)
		}
		bound := func(k float64) float64 {
			return (floats.Dot(best.Weights, best.Weights) + k*step*step*g*g) / (2 * step * k)
		}
		worst, floors.Y = max(worst, convexlab.WorstRatio(curve, bound)), append(floors.Y, lowest)
		chart.Series = append(chart.Series, curve, convexlab.Bound("its bound", curve.Color, curve.X, bound))
	}
	n.Plot("subgradient", chart)
	n.Claim("The subgradient method is under (R² + K step² G²)/(2 step K) at every iterate: the largest ratio", lab.Between(0, 1), worst)
	n.Claim("Its floor grows as this power of the step", lab.Near(1, 0.15), convexlab.Slope(floors))
	n.Result("subgradient", map[string]any{"steps": floors.X, "floors": floors.Y})
}
