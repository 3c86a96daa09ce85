// Package sgd measures the plateau of stochastic gradient descent, the ways
// below it, and its rate without convexity, on generated data.
package sgd

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/optimizers/convex"
)

// Lab is the experiment.
type Lab struct{ convexlab.NoFlags }

type study struct {
	*convexlab.Runner
	*lab.Notebook
	problem convex.Linear
	best    *convex.Result
	passes  int
}

// Perform implements [lab.Lab].
func (Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	s := study{Runner: &convexlab.Runner{Context: ctx}, Notebook: n, passes: 10_000}
	if n.Quick {
		s.passes = 600
	}
	s.problem = convexlab.Noisy(rand.New(rand.NewPCG(0, 0)), convex.Logistic, 500, []float64{2, -1, 1}, 1, 1.5)
	s.problem.L2 = 0.01
	s.best = s.Fit(s.problem, convex.Options{Tol: 1e-12})
	n.Section("Logistic regression", "500 generated rows, drawn independently, one a step.")
	s.plateau()
	s.extrapolation()
	n.Section("Without convexity", "The same rows under the sigmoid loss, which is bounded.")
	s.nonconvex()
	return s.Err
}

func (s study) sgd(o convex.Options) *convex.Result {
	o.Method, o.Replace, o.Iters = convex.SGD, true, s.passes
	return s.Fit(s.problem, o)
}

// level is the mean over the second half.
func level(s plot.Series) float64 { return stat.Mean(s.Y[len(s.Y)/2:], nil) }

func (s study) plateau() {
	constants := s.Fit(s.problem, convex.Options{Method: convex.GD, Iters: 1})
	curves := plot.Chart{Title: "Constant steps, decay and averaging", X: convexlab.Log("pass"), Y: convexlab.Log("objective - optimum")}
	add := func(name string, o convex.Options) plot.Series {
		gaps := convexlab.Gaps(name, plot.Color(len(curves.Series)), s.sgd(o), s.best.Objective)
		curves.Series = append(curves.Series, plot.Series{Name: name, Color: gaps.Color, Style: plot.Noisy, X: gaps.X[1:], Y: gaps.Y[1:]})
		return gaps
	}
	plateaus := plot.Series{Name: "measured", Style: plot.DottedLine, X: []float64{0.2, 0.05, 0.0125}}
	var noise float64 // the largest variance of a row's gradient that the runs met
	for _, step := range plateaus.X {
		plateaus.Y = append(plateaus.Y, level(add(fmt.Sprint("step ", step), convex.Options{Step: step, Observe: func(at convex.Iterate) {
			noise = max(noise, at.Variance)
		}})))
	}
	bound := func(step float64) float64 { return step * constants.L * noise / (2 * constants.Mu) }
	s.Claim("The plateau grows as this power of the step", lab.Near(1, 0.1), convexlab.Slope(plateaus))
	s.Claim("It is under step L sigma²/(2 mu): the largest ratio", lab.Between(0, 1), convexlab.WorstRatio(plateaus, bound))
	decayed := level(add("0.2, decaying", convex.Options{Step: 0.2, Decay: true}))
	s.Claim("A decaying step ends at this share of its first step's plateau", lab.Below(0.1), decayed/plateaus.Y[0])
	averaged := add("0.2, averaged from half way", convex.Options{Step: 0.2, Average: true})
	s.Claim("The average of the iterates ends at this share of it", lab.Below(0.1), averaged.Y[len(averaged.Y)-1]/plateaus.Y[0])
	s.Result("plateau", map[string]any{"steps": plateaus.X, "gaps": plateaus.Y})
	s.Plot("curves", curves)
	s.Plot("plateau", plot.Chart{
		Title: "The plateau against the step", X: convexlab.Log("step"), Y: convexlab.Log("objective - optimum"),
		Series: []plot.Series{plateaus, convexlab.Bound("step L sigma²/(2 mu)", plot.Gray, plateaus.X, bound)},
	})
}

// extrapolation cancels the average's bias, which is of the order of the step (Dieuleveut, Durmus and Bach 2020).
func (s study) extrapolation() {
	const step = 0.3
	var distances [3]float64
	seeds := s.Seeds(2)
	for seed := range uint64(seeds) {
		long := s.sgd(convex.Options{Step: 2 * step, Average: true, Seed: seed}).Weights
		short := s.sgd(convex.Options{Step: step, Average: true, Seed: seed}).Weights
		extrapolated := slices.Clone(short)
		floats.Add(extrapolated, short)
		floats.Sub(extrapolated, long)
		for i, w := range [][]float64{long, short, extrapolated} {
			distances[i] += floats.Distance(w, s.best.Weights, 2) / float64(seeds)
		}
	}
	s.Claim("Halving the step about halves the average's distance from the solution", lab.Between(0.4, 0.65), distances[1]/distances[0])
	s.Claim("Richardson extrapolation from the two leaves this share of the shorter distance", lab.Below(0.5), distances[2]/distances[1])
	s.Plot("richardson", plot.Chart{
		Title: "Richardson extrapolation", X: plot.Axis{Names: []string{"average at 0.6", "average at 0.3", "extrapolated"}}, Y: convexlab.Log("distance from the solution"),
		Series: []plot.Series{{Name: "distance", Style: plot.Dots, X: []float64{0, 1, 2}, Y: distances[:]}},
	})
}

// nonconvex runs K steps of size 1/√K.
func (s study) nonconvex() {
	l := s.problem
	term := func(i int, w, sum []float64) float64 {
		_, row := l.X.Row(i)
		loss := 1 / (1 + math.Exp(l.Y[i]*floats.Dot(row, w)))
		floats.AddScaled(sum, -l.Y[i]*loss*(1-loss), row)
		floats.AddScaled(sum, l.L2, w)
		return loss + l.L2/2*floats.Dot(w, w)
	}
	p := convex.Problem{Start: make([]float64, l.X.Cols), Terms: l.X.Rows, AddTerm: func(i int, w, sum []float64) { term(i, w, sum) }}
	p.Func = func(w, gradient []float64) (value float64) {
		clear(gradient)
		for i := range p.Terms {
			value += term(i, w, gradient)
		}
		floats.Scale(1/float64(p.Terms), gradient)
		return value / float64(p.Terms)
	}
	means := plot.Series{Name: "measured", Style: plot.DottedLine}
	for _, passes := range []int{s.passes / 16, s.passes / 4, s.passes} {
		steps, sum := float64(passes*p.Terms), 0.0
		for _, at := range s.Minimize(p, convex.Options{Method: convex.SGD, Replace: true, Step: 1 / math.Sqrt(steps), Iters: passes}).Trace {
			sum += at.Residual * at.Residual
		}
		means.X, means.Y = append(means.X, steps), append(means.Y, sum/float64(passes+1))
	}
	s.Claim("Without convexity, the mean squared gradient of K steps falls as this power of K", lab.Between(-0.75, -0.45), convexlab.Slope(means))
	s.Plot("nonconvex", plot.Chart{
		Title: "K steps of size 1/√K", X: convexlab.Log("K"), Y: convexlab.Log("mean squared gradient norm"),
		Series: []plot.Series{means, convexlab.Bound("slope -1/2", plot.Gray, means.X, func(k float64) float64 { return means.Y[0] * math.Sqrt(means.X[0]/k) })},
	})
}
