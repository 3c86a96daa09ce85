package convex_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"thalweg/internal/reference"
	"thalweg/optimizers/convex"
	"thalweg/optimizers/convex/prox"
)

type valley struct {
	Kappa        float64
	GD, Nesterov [][]float64
	BestStep     float64        `json:"best_step"`
	BestFactor   float64        `json:"best_factor"`
	Steps        map[string]int `json:"steps_to_e10"`
}

type lassoRun struct {
	Gaps      []float64
	Last      float64 `json:"gap_1000"`
	Steps     int     `json:"steps_to_1e-10"`
	Increases int     `json:"increases_in_100"`
}

type course struct {
	Descent []struct {
		Diag, X0, X []float64
		Step, Ratio float64
		Steps       int
	} `json:"gradient_descent"`
	Conditioning []struct {
		Problem, Measure string
		Method           convex.Method
		Kappas           []float64
		Steps            []int
	}
	Lasso struct {
		L, Lambda   float64
		Best        float64 `json:"F_star"`
		ISTA, FISTA lassoRun
		Restart     lassoRun `json:"fista_restart"`
		Sklearn     struct{ Alpha, F float64 }
	}
	Logistic struct {
		L      float64
		Etas   []float64
		Others struct {
			Min []float64 `json:"excess_min"`
			Max []float64 `json:"excess_max"`
		} `json:"other_datasets"`
	} `json:"logistic_sgd"`
	Exercises struct {
		Valley valley
		Prox   map[string][]float64
		Newton map[string]json.RawMessage
	}
	Exam struct {
		Valley      valley
		Subgradient struct {
			Eta      float64
			Iterates []float64
		}
	}
}

func bowl(diag, start []float64) convex.Problem {
	return convex.Problem{Start: start, L: floats.Max(diag), Mu: floats.Min(diag), Quadratic: true, Func: func(x, g []float64) float64 {
		return floats.Dot(x, floats.MulTo(g, diag, x)) / 2
	}}
}

func plain(method convex.Method, iters int) convex.Options {
	return convex.Options{Method: method, Iters: iters, NoRestart: method == convex.Nesterov || method == convex.FISTA}
}

// checkSteps compares the steps that shrink the value or the distance by a factor, within 1.
func checkSteps(t *testing.T, p convex.Problem, method convex.Method, measure string, factor float64, want int) {
	t.Helper()
	o, got, goal := plain(method, want+2), -1, 0.0
	o.Tol, o.Observe = convex.Exact, func(i convex.Iterate) {
		size := i.Objective
		if measure == "distance" {
			size = floats.Norm(i.X, 2)
		}
		if i.Iteration == 0 {
			goal = size / factor
		} else if size <= goal && got < 0 {
			got = i.Iteration
		}
	}
	if _, err := convex.Minimize(t.Context(), p, o); err != nil || got < want-1 || got > want+1 {
		t.Errorf("%s at kappa %g shrinks the %s in %d steps, want %d (%v)", method, p.L, measure, got, want, err)
	}
}

func TestReferenceQuadratics(t *testing.T) {
	c := reference.JSON[course](t, "course")
	if len(c.Descent) != 3 || len(c.Conditioning) != 8 {
		t.Fatal("the reference lacks cases")
	}
	for _, d := range c.Descent {
		_, r := path(t, bowl(d.Diag, d.X0), convex.Options{Method: convex.GD, Step: d.Step, Iters: d.Steps})
		reference.AllClose(t, "descent", append(r.Weights, r.Objective/r.Trace[0].Objective), append(d.X, d.Ratio), 1e-10)
	}
	for _, d := range c.Conditioning {
		start := map[string][]float64{"flat_axis": {1, 0}, "spread": slices.Repeat([]float64{1}, 50)}[d.Problem]
		for i, kappa := range d.Kappas {
			checkSteps(t, bowl(floats.Span(slices.Clone(start), 1, kappa), start), d.Method, d.Measure, 1e6, d.Steps[i])
		}
	}
	for _, v := range []valley{c.Exercises.Valley, c.Exam.Valley} {
		p := bowl([]float64{1, v.Kappa}, v.GD[0])
		for method, want := range map[convex.Method][][]float64{convex.GD: v.GD, convex.Nesterov: v.Nesterov} {
			got, _ := path(t, p, plain(method, len(want)-1))
			reference.AllClose(t, "valley", slices.Concat(got...), slices.Concat(want...), 1e-10)
			for _, measure := range []string{"value", "distance"} {
				checkSteps(t, p, method, measure, math.Exp(10), v.Steps[fmt.Sprint(method, "_", measure)])
			}
		}
		got, _ := path(t, p, convex.Options{Method: convex.GD, Step: v.BestStep, Iters: 1})
		reference.Close(t, "best factor", floats.Norm(got[1], 2)/floats.Norm(got[0], 2), v.BestFactor, 1e-10)
	}
}

func TestReferenceLasso(t *testing.T) {
	c, tensors := reference.JSON[course](t, "course").Lasso, reference.Tensors(t, "course")
	values := func(name string) []float64 { return reference.Values[float64](t, tensors["lasso."+name]) }
	const rows = 60 // the reference sums the loss, where a Linear takes its mean
	l := convex.Linear{X: convex.Dense(rows, 200, values("x")), Y: values("y"), Loss: convex.Squared, L1: c.Sklearn.Alpha}
	for _, m := range []struct {
		options convex.Options
		want    lassoRun
	}{{plain(convex.ISTA, 1000), c.ISTA}, {plain(convex.FISTA, 1000), c.FISTA}, {convex.Options{Method: convex.FISTA, Iters: 1000}, c.Restart}} {
		m.options.Tol = convex.Exact
		r, increases := fit(t, l, m.options), 0
		var gaps []float64
		for k, p := range r.Trace {
			if gaps = append(gaps, rows*p.Objective-c.Best); k > 0 && k <= 100 && gaps[k]-gaps[k-1] > 1e-13 {
				increases++
			}
		}
		for len(gaps) <= 1000 { // it came to rest
			gaps = append(gaps, gaps[len(gaps)-1])
		}
		reference.Close(t, "L", rows*r.L, c.L, 1e-10)
		if err := reference.Compare(append(gaps[:201:201], gaps[1000]), append(m.want.Gaps, m.want.Last), 1e-12, 0); err != nil {
			t.Errorf("%+v: %v", m.options, err)
		}
		if steps := slices.IndexFunc(gaps, func(gap float64) bool { return gap <= 1e-10 }); steps != m.want.Steps || increases != m.want.Increases {
			t.Errorf("%s: %d steps and %d increases, want %d and %d", r.Method, steps, increases, m.want.Steps, m.want.Increases)
		}
	}
	r, want := fit(t, l, convex.Options{Tol: 1e-13}), values("sklearn")
	reference.Close(t, "objective", rows*r.Objective, c.Sklearn.F, 1e-12)
	reference.AllClose(t, "weights", r.Weights, want, 1e-10)
	if !slices.EqualFunc(r.Weights, want, func(a, b float64) bool { return (a == 0) == (b == 0) }) {
		t.Error("the support differs from scikit-learn's")
	}
}

// The reference gives the range of twelve other draws of its data, so this one gets a margin.
func TestReferenceLogisticSGD(t *testing.T) {
	c, random := reference.JSON[course](t, "course").Logistic, rand.New(rand.NewPCG(1, 0))
	normal := func(n int, scale float64) (v []float64) {
		for range n {
			v = append(v, scale*random.NormFloat64())
		}
		return v
	}
	l := convex.Linear{X: convex.Dense(20_000, 50, normal(20_000*50, 1/math.Sqrt(50))), Loss: convex.Logistic}
	for _, z := range (&convex.Result{Weights: normal(50, 1)}).Predict(l.X) {
		l.Y = append(l.Y, math.Copysign(1, z+0.3*random.NormFloat64()))
	}
	reference.AllCloseRelative(t, "L", []float64{fit(t, l, plain(convex.GD, 1)).L}, []float64{c.L}, 0.02)
	best := fit(t, l, convex.Options{}).Objective
	for i, eta := range c.Etas {
		excess := fit(t, l, convex.Options{Method: convex.SGD, Step: eta, Batch: 32, Iters: 20}).Objective - best
		if excess < c.Others.Min[i]/1.5 || excess > 1.5*c.Others.Max[i] {
			t.Errorf("step %g ends %g above the optimum, want about %g to %g", eta, excess, c.Others.Min[i], c.Others.Max[i])
		}
	}
}

func TestReferenceExercises(t *testing.T) {
	c := reference.JSON[course](t, "course")
	for name, operator := range map[string]prox.Operator{
		"soft_threshold_0.5": prox.L1{Weight: 0.5}, "box_-0.5_1": prox.Box{Low: -0.5, High: 1}, "unit_ball": prox.Ball{Radius: 1}, "simplex": prox.Simplex{},
	} {
		z := slices.Clone(c.Exercises.Prox["z"])
		operator.Prox(z, 1)
		reference.AllClose(t, name, z, c.Exercises.Prox[name], 1e-10)
	}

	for name, f := range map[string]func(x float64) (value, slope, curvature float64){
		"quartic":     func(x float64) (_, _, _ float64) { return x * x * x * x / 4, x * x * x, 3 * x * x },
		"exponential": func(x float64) (_, _, _ float64) { return x*x/2 + math.Exp(-x), x - math.Exp(-x), 1 + math.Exp(-x) },
	} {
		var want []float64
		if err := json.Unmarshal(c.Exercises.Newton[name], &want); err != nil {
			t.Fatal(err)
		}
		var curvature float64
		got, _ := path(t, convex.Problem{
			Start:          want[:1],
			Func:           func(x, g []float64) (value float64) { value, g[0], curvature = f(x[0]); return value },
			HessianProduct: func(_, v, out []float64) { out[0] = curvature * v[0] },
		}, plain(convex.Newton, 5))
		reference.AllClose(t, name, slices.Concat(got...), want, 1e-10)
	}

	s := c.Exam.Subgradient
	got, r := path(t, convex.Problem{Start: []float64{1}, Kinked: true, Func: func(x, g []float64) float64 {
		g[0] = math.Copysign(1, x[0])
		return math.Abs(x[0])
	}}, convex.Options{Step: s.Eta, Iters: len(s.Iterates) - 1})
	reference.AllClose(t, "subgradient", slices.Concat(got...), s.Iterates, 1e-10)
	reference.Close(t, "its best", r.Weights[0], 0.1, 1e-10)
}
