// Package convexlab holds what the labs on convex solvers share: generated
// problems, runs that are recorded at every iterate, and their curves.
package convexlab

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"thalweg/internal/plot"
	"thalweg/optimizers/convex"
)

// Runner runs solvers, and keeps the first error. After one, results are
// placeholders that are safe to read, so a lab checks Err once.
type Runner struct {
	Context context.Context
	Err     error
}

// Fit is [convex.Fit], by default for all the given iterations.
func (r *Runner) Fit(l convex.Linear, o convex.Options) *convex.Result {
	o.Tol = cmp.Or(o.Tol, convex.Exact)
	return r.keep(convex.Fit(r.Context, l, o))
}

// Minimize is [convex.Minimize], by default for all the given iterations.
func (r *Runner) Minimize(p convex.Problem, o convex.Options) *convex.Result {
	o.Tol = cmp.Or(o.Tol, convex.Exact)
	return r.keep(convex.Minimize(r.Context, p, o))
}

func (r *Runner) keep(result *convex.Result, err error) *convex.Result {
	r.Err = cmp.Or(r.Err, err)
	return cmp.Or(result, &convex.Result{Trace: []convex.Point{{}}})
}

// Normal returns independent normal numbers with the given deviation.
func Normal(random *rand.Rand, n int, deviation float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = deviation * random.NormFloat64()
	}
	return v
}

// Noisy returns a problem whose targets are x·truth plus noise, or the sign of that.
func Noisy(random *rand.Rand, loss convex.Loss, rows int, truth []float64, deviation, noise float64) convex.Linear {
	x := convex.Dense(rows, len(truth), Normal(random, rows*len(truth), deviation))
	y := Normal(random, rows, noise)
	for i := range y {
		_, row := x.Row(i)
		if y[i] += floats.Dot(row, truth); loss != convex.Squared {
			y[i] = math.Copysign(1, y[i])
		}
	}
	return convex.Linear{X: x, Y: y, Loss: loss}
}

// Lasso returns a regression with 60 rows and 200 columns, of which 8 matter.
func Lasso() convex.Linear {
	random := rand.New(rand.NewPCG(0, 0))
	l := Noisy(random, convex.Squared, 60, slices.Concat(Normal(random, 8, 1), make([]float64, 192)), 1, 0.4)
	l.L1 = 0.15
	return l
}

// Floor is where gaps are cut off: below it they are rounding errors.
const Floor = 1e-14

// Gaps returns the objective's excess over the optimum at each iterate, down to the [Floor].
func Gaps(name string, color plot.Color, r *convex.Result, optimum float64) plot.Series {
	s := plot.Series{Name: name, Color: color}
	for _, p := range r.Trace {
		s.X, s.Y = append(s.X, float64(p.Iteration)), append(s.Y, max(p.Objective-optimum, Floor))
		if p.Objective-optimum <= Floor {
			break
		}
	}
	return s
}

// Bound returns a dashed curve of f.
func Bound(name string, color plot.Color, x []float64, f func(x float64) float64) plot.Series {
	s := plot.Series{Name: name, Color: color, Style: plot.Dashed, X: x}
	for _, x := range x {
		s.Y = append(s.Y, f(x))
	}
	return s
}

// WorstRatio is the largest ratio of a curve to a bound, after the start and above the [Floor].
func WorstRatio(s plot.Series, bound func(x float64) float64) (worst float64) {
	for i, x := range s.X {
		if x > 0 && s.Y[i] > Floor {
			worst = max(worst, s.Y[i]/bound(x))
		}
	}
	return worst
}

// FirstBelow returns the first X at which Y is at most the level, or NaN.
func FirstBelow(s plot.Series, level float64) float64 {
	if i := slices.IndexFunc(s.Y, func(y float64) bool { return y <= level }); i >= 0 {
		return s.X[i]
	}
	return math.NaN()
}

// Logs returns the logarithms.
func Logs(v []float64) (logs []float64) {
	for _, v := range v {
		logs = append(logs, math.Log(v))
	}
	return logs
}

// Slope is that of the best line through the curve on logarithmic axes.
func Slope(s plot.Series) float64 {
	_, slope := stat.LinearRegression(Logs(s.X), Logs(s.Y), nil, false)
	return slope
}

// Log returns a logarithmic axis.
func Log(label string) plot.Axis { return plot.Axis{Label: label, Scale: plot.Log} }

// NoFlags gives a lab without flags its Validate.
type NoFlags struct{}

// Validate has nothing to refuse.
func (NoFlags) Validate() error { return nil }
