package rates

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/optimizers/convex"
)

const steepness = 25.0

// descend returns the path on (x² + steepness·y²)/2 from (10, 1).
func descend(r *convexlab.Runner, name string, color plot.Color, o convex.Options) plot.Series {
	path := plot.Series{Name: name, Color: color, Style: plot.DottedLine}
	o.Observe = func(at convex.Iterate) { path.X, path.Y = append(path.X, at.X[0]), append(path.Y, at.X[1]) }
	r.Minimize(convex.Problem{Start: []float64{10, 1}, L: steepness, Mu: 1, Func: func(x, gradient []float64) float64 {
		return floats.Dot(x, floats.MulTo(gradient, []float64{1, steepness}, x)) / 2
	}}, o)
	return path
}

func valley(r *convexlab.Runner, n *lab.Notebook) {
	const best = 2 / (1 + steepness)
	n.Section("A valley", "The function is (x² + 25 y²)/2.")
	n.Plot("valley", plot.Chart{Title: "Twenty steps", X: plot.Axis{Label: "x"}, Y: plot.Axis{Label: "y"}, Series: []plot.Series{
		descend(r, "gd, step 1/L", 0, convex.Options{Method: convex.GD, Iters: 20}),
		descend(r, "gd, step 2/(mu+L)", 2, convex.Options{Method: convex.GD, Iters: 20, Step: best}),
		descend(r, "nesterov", 1, convex.Options{Method: convex.Nesterov, Iters: 20, NoRestart: true}),
	}})
	factors := plot.Series{Name: "measured", X: floats.Span(make([]float64, 201), 0.02, 0.085)}
	for _, step := range factors.X {
		path := descend(r, "", 0, convex.Options{Method: convex.GD, Iters: 400, Step: step})
		distance := func(k int) float64 { return math.Hypot(path.X[k], path.Y[k]) }
		last := len(path.X) - 1
		factors.Y = append(factors.Y, distance(last)/distance(max(0, last-1)))
	}
	n.Plot("steps", plot.Chart{
		Title: "The distance's factor in one step", X: plot.Axis{Label: "step size"}, Y: plot.Axis{Label: "factor"},
		Series: []plot.Series{factors}, Marks: []plot.Mark{{Label: "2/(mu+L)", At: best, Color: plot.Gray}},
	})
	n.Claim("The best constant step is 2/(mu + L)", lab.Near(best, 0.01), factors.X[floats.MinIdx(factors.Y)])
	n.Claim("It shrinks the distance by (kappa - 1)/(kappa + 1)", lab.Near((steepness-1)/(steepness+1), 0.002), floats.Min(factors.Y))
}

// flow compares iterate k with the solution of X″ + 3X′/t + ∇f(X) = 0 at t = k√step
// (Su, Boyd and Candès 2016). Along a curvature c, that is 2·J₁(t√c)/(t√c) times the start.
func flow(r *convexlab.Runner, n *lab.Notebook) {
	const duration = 10
	at := func(t float64) (x, y float64) {
		u := math.Sqrt(steepness) * t
		return 20 * math.J1(t) / t, 2 * math.J1(u) / u
	}
	limit := plot.Series{Name: "the equation", Style: plot.Dashed, Color: plot.Gray}
	for _, t := range floats.Span(make([]float64, 500), 1e-6, duration) {
		x, y := at(t)
		limit.X, limit.Y = append(limit.X, x), append(limit.Y, y)
	}
	chart := plot.Chart{Title: "Nesterov's iterates beside their differential equation", X: plot.Axis{Label: "x"}, Y: plot.Axis{Label: "y"}}
	distances := plot.Series{X: []float64{1e-2, 1e-3, 1e-4}}
	for i, step := range distances.X {
		path := descend(r, "step "+plot.Number(step, 1), plot.Color(i),
			convex.Options{Method: convex.FISTA, NoRestart: true, Step: step, Iters: int(duration / math.Sqrt(step))})
		var worst float64
		for k := 1; k < len(path.X); k++ {
			x, y := at(float64(k) * math.Sqrt(step))
			worst = max(worst, math.Hypot(path.X[k]-x, path.Y[k]-y))
		}
		path.Style = plot.Line
		chart.Series, distances.Y = append(chart.Series, path), append(distances.Y, worst)
	}
	chart.Series = append(chart.Series, limit)
	n.Plot("flow", chart)
	n.Claim("Nesterov's iterates approach their differential equation, as about this power of the step", lab.Between(0.35, 0.6), convexlab.Slope(distances))
}
