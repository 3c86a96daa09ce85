package rates

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/optimizers/convex"
)

// Lab is the experiment.
type Lab struct{ convexlab.NoFlags }

// Perform implements [lab.Lab].
func (Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	r := &convexlab.Runner{Context: ctx}
	conditioning(r, n)
	valley(r, n)
	flow(r, n)
	return r.Err
}

// ridge returns a problem whose Hessian has eigenvalues spread evenly from 1 to
// kappa, and its solution, which lies equally along all eigenvectors.
func ridge(size int, kappa float64) (convex.Linear, []float64) {
	const l2 = 0.5
	var qr mat.QR
	var rotation mat.Dense
	qr.Factorize(mat.NewDense(size, size, convexlab.Normal(rand.New(rand.NewPCG(0, 0)), size*size, 1)))
	qr.QTo(&rotation)
	l, solution := convex.Linear{X: convex.Dense(size, size, nil), Loss: convex.Squared, L2: l2}, make([]float64, size)
	for i, eigenvalue := range floats.Span(make([]float64, size), 1, kappa) {
		length := math.Sqrt(float64(size) * (eigenvalue - l2))
		l.X.Values = append(l.X.Values, floats.ScaleTo(make([]float64, size), length, rotation.RawRowView(i))...)
		l.Y = append(l.Y, float64(size)*eigenvalue/length)
		floats.Add(solution, rotation.RawRowView(i))
	}
	return l, solution
}

func conditioning(r *convexlab.Runner, n *lab.Notebook) {
	size, kappas := 50, []float64{10, 100, 10_000}
	if n.Quick {
		size = 8
	}
	n.Section("Ridge regression", "Both methods step by 1/L, with L and mu estimated from the data. Nesterov's momentum is constant.")
	counts := plot.Chart{Title: "Iterations to shrink the distance a millionfold", X: convexlab.Log("condition number"), Y: convexlab.Log("iterations")}
	gaps := plot.Chart{Title: "The gap and its bound, at a condition number of 100", X: plot.Axis{Label: "iteration"}, Y: convexlab.Log("objective - optimum")}
	for i, method := range []convex.Method{convex.GD, convex.Nesterov} {
		color, power, worst := plot.Color(i), 1/float64(i+1), 0.0
		steps := plot.Series{Name: string(method), X: kappas, Style: plot.DottedLine, Color: color}
		for _, kappa := range kappas {
			l, solution := ridge(size, kappa)
			radius, count, optimum := floats.Norm(solution, 2), math.NaN(), r.Fit(l, convex.Options{Method: convex.Newton, Iters: 2}).Objective
			result := r.Fit(l, convex.Options{Method: method, NoRestart: method == convex.Nesterov, Tol: 1e-6, Observe: func(at convex.Iterate) {
				if math.IsNaN(count) && floats.Distance(at.X, solution, 2) <= 1e-6*radius {
					count = float64(at.Iteration)
				}
			}})
			gap := convexlab.Gaps(string(method), color, result, optimum)
			first := gap.Y[0] + float64(i)*radius*radius/2
			bound := func(k float64) float64 { return first * math.Pow(1-math.Pow(kappa, -power), k) }
			steps.Y, worst = append(steps.Y, count), max(worst, convexlab.WorstRatio(gap, bound))
			if kappa == 100 {
				gaps.Series = append(gaps.Series, gap, convexlab.Bound("its bound", color, gap.X, bound))
			}
		}
		counts.Series = append(counts.Series, steps, convexlab.Bound(fmt.Sprint("slope ", power), color, kappas,
			func(kappa float64) float64 { return steps.Y[0] * math.Pow(kappa/kappas[0], power) }))
		n.Claim(fmt.Sprintf("The iterations of %s grow as this power of the condition number", method), lab.Near(power, 0.1), convexlab.Slope(steps))
		n.Claim(fmt.Sprintf("The gap of %s is under its bound at every iterate: the largest ratio", method), lab.Between(0, 1), worst)
		n.Result(string(method), map[string]any{"kappas": kappas, "iterations": steps.Y, "slope": convexlab.Slope(steps)})
	}
	n.Plot("iterations", counts)
	n.Plot("gaps", gaps)
}
