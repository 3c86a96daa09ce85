// Package newton counts the digits that Newton's method gains in a step, and
// compares it with its cheaper relatives on a smoothed LASSO.
package newton

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/optimizers/convex"
	"thalweg/train/run"
)

// Lab is the experiment.
type Lab struct{ convexlab.NoFlags }

// Perform implements [lab.Lab].
func (Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	r := &convexlab.Runner{Context: ctx}
	if digits(r, n); r.Err == nil {
		relatives(r, n)
	}
	return r.Err
}

// distances returns those of Newton's iterates from the minimum, until rounding takes over.
func distances(r *convexlab.Runner, name string, start, minimum float64, f func(x float64) (value, slope, curvature float64)) plot.Series {
	s, curvature := plot.Series{Name: name, Style: plot.DottedLine}, 0.0
	r.Minimize(convex.Problem{
		Start:          []float64{start},
		Func:           func(x, gradient []float64) (value float64) { value, gradient[0], curvature = f(x[0]); return value },
		HessianProduct: func(_, v, out []float64) { out[0] = curvature * v[0] },
	}, convex.Options{Method: convex.Newton, Iters: 10, Observe: func(at convex.Iterate) {
		if distance := math.Abs(at.X[0] - minimum); distance > 1e-15 {
			s.X, s.Y = append(s.X, float64(at.Iteration)), append(s.Y, distance)
		}
	}})
	return s
}

func digits(r *convexlab.Runner, n *lab.Notebook) {
	const omega = 0.5671432904097838 // solves x = exp(-x)
	regular := distances(r, "x²/2 + exp(-x)", 0, omega, func(x float64) (_, _, _ float64) { return x*x/2 + math.Exp(-x), x - math.Exp(-x), 1 + math.Exp(-x) })
	flat := distances(r, "x^4/4", 1, 0, func(x float64) (_, _, _ float64) { return x * x * x * x / 4, x * x * x, 3 * x * x })
	if flat.Color = 1; r.Err != nil {
		return
	}
	n.Section("One variable", "The second derivative of x^4/4 is 0 at its minimum.")
	n.Plot("digits", plot.Chart{Title: "Newton's method", X: plot.Axis{Label: "iteration"}, Y: convexlab.Log("distance from the minimum"), Series: []plot.Series{regular, flat}})
	n.Claim("The digits double: each error is this power of the one before", lab.Near(2, 0.05),
		convexlab.Slope(plot.Series{X: regular.Y[:len(regular.Y)-1], Y: regular.Y[1:]}))
	n.Claim("On x^4/4 a step only multiplies the error by 2/3", lab.Near(2.0/3, 1e-6), flat.Y[len(flat.Y)-1]/flat.Y[len(flat.Y)-2])
	n.Result("errors", regular.Y)
}

// smoothed replaces |w| by √(w² + ε²).
func smoothed(l convex.Linear, epsilon float64) convex.Problem {
	x, rows := mat.NewDense(l.X.Rows, l.X.Cols, l.X.Values), float64(l.X.Rows)
	z := mat.NewVecDense(l.X.Rows, nil)
	pullBack := func(out []float64) { mat.NewVecDense(len(out), out).MulVec(x.T(), z) }
	return convex.Problem{
		Start: make([]float64, l.X.Cols),
		Func: func(w, gradient []float64) float64 {
			z.MulVec(x, mat.NewVecDense(len(w), w))
			floats.Sub(z.RawVector().Data, l.Y)
			value := mat.Dot(z, z) / (2 * rows)
			pullBack(gradient)
			for j, w := range w {
				size := math.Hypot(w, epsilon)
				value, gradient[j] = value+l.L1*size, gradient[j]/rows+l.L1*w/size
			}
			return value
		},
		HessianProduct: func(w, v, out []float64) {
			z.MulVec(x, mat.NewVecDense(len(v), v))
			pullBack(out)
			for j, w := range w {
				size := math.Hypot(w, epsilon)
				out[j] = out[j]/rows + l.L1*epsilon*epsilon/(size*size*size)*v[j]
			}
		},
	}
}

func relatives(r *convexlab.Runner, n *lab.Notebook) {
	const tol = 1e-9
	p := smoothed(convexlab.Lasso(), 1e-3)
	n.Section("A smoothed LASSO", "60 generated rows and 200 columns, with √(w² + 1e-6) for |w|.")
	chart := plot.Chart{Title: "Newton's method and its relatives on a smoothed LASSO", X: convexlab.Log("iteration"), Y: convexlab.Log("gradient norm")}
	counts, objectives := map[convex.Method]run.Float{}, []float64(nil)
	for i, method := range []convex.Method{convex.Newton, convex.NewtonCG, convex.BFGS, convex.LBFGS, convex.GD} {
		result := r.Minimize(p, convex.Options{Method: method, Tol: tol, Iters: 20_000})
		curve := plot.Series{Name: string(method), Color: plot.Color(i)}
		for _, at := range result.Trace[1:] {
			curve.X, curve.Y = append(curve.X, float64(at.Iteration)), append(curve.Y, at.Residual)
		}
		chart.Series, objectives = append(chart.Series, curve), append(objectives, result.Objective)
		counts[method] = run.Float(convexlab.FirstBelow(curve, tol))
	}
	n.Plot("lasso", chart)
	n.Claim("All five reach the same objective: the largest difference", lab.Below(1e-12), slices.Max(objectives)-slices.Min(objectives))
	n.Claim("Newton-CG takes this share of the iterations of BFGS or L-BFGS, whichever is faster", lab.Below(1),
		float64(counts[convex.NewtonCG]/min(counts[convex.BFGS], counts[convex.LBFGS])))
	n.Claim("The slower of those two takes this share of descent's", lab.Below(0.5), float64(max(counts[convex.BFGS], counts[convex.LBFGS])/counts[convex.GD]))
	n.Result("iterations", counts)
}
