package convex_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize/functions"

	"thalweg/internal/reference"
	"thalweg/optimizers/convex"
	"thalweg/optimizers/convex/prox"
)

// The LASSO finds that only the first column matters.
func ExampleFit() {
	x := convex.Dense(4, 2, []float64{1, 0.1, 2, -0.1, 3, 0.1, 4, -0.1})
	result, err := convex.Fit(context.Background(), convex.Linear{X: x, Y: []float64{2, 4, 6, 8}, Loss: convex.Squared, L1: 0.075}, convex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.2f, gap below 1e-6: %v\n", result.Stop, result.Weights, result.Gap < 1e-6)
	// Output: converged: [1.99 0.00], gap below 1e-6: true
}

// The portfolio of least variance, from three independent assets.
func ExampleMinimize() {
	variances := []float64{1, 2, 2}
	result, err := convex.Minimize(context.Background(), convex.Problem{
		Start:   []float64{1, 0, 0},
		Func:    func(x, gradient []float64) float64 { return floats.Dot(x, floats.MulTo(gradient, variances, x)) / 2 },
		Penalty: prox.Simplex{},
	}, convex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s: %.3f\n", result.Method, result.Stop, result.Weights)
	// Output: fista converged: [0.500 0.250 0.250]
}

// The mean of 50·log cosh(x - cᵢ) has no known L, and an undamped Newton step leaps away.
func TestMethodsOnAnObjectiveFromGo(t *testing.T) {
	centres := []float64{2, 3, 4}
	p := convex.Problem{Start: []float64{-1}, Terms: len(centres)}
	p.AddTerm = func(i int, x, sum []float64) { sum[0] += 50 * math.Tanh(x[0]-centres[i]) }
	p.Func = func(x, g []float64) (value float64) {
		g[0] = 0
		for i, c := range centres {
			value += 50 * math.Log(math.Cosh(x[0]-c)) / 3
			p.AddTerm(i, x, g)
		}
		g[0] /= 3
		return value
	}
	p.HessianProduct = func(x, v, out []float64) {
		out[0] = 0
		for _, c := range centres {
			out[0] += 50 * v[0] / math.Pow(math.Cosh(x[0]-c), 2) / 3
		}
	}
	for _, o := range []convex.Options{
		{}, {Method: convex.GD}, {Method: convex.Nesterov}, {Method: convex.HeavyBall, Step: 0.02}, {Method: convex.Newton}, {Method: convex.NewtonCG}, {Method: convex.BFGS},
		{Method: convex.SGD, Step: 0.01, Batch: 3}, {Method: convex.Subgradient},
	} {
		o.Tol = 1e-10
		if r, err := convex.Minimize(t.Context(), p, o); err != nil || r.Stop != convex.Converged || math.Abs(r.Weights[0]-3) > 1e-9 {
			t.Errorf("%q: %v, %s at %v", o.Method, err, r.Stop, r.Weights)
		}
	}
}

func TestQuasiNewtonOnRosenbrock(t *testing.T) {
	var f functions.ExtendedRosenbrock
	for _, method := range []convex.Method{convex.BFGS, convex.LBFGS} {
		_, r := path(t, convex.Problem{Start: []float64{-1.2, 1}, Func: func(x, g []float64) float64 {
			f.Grad(g, x)
			return f.Func(x)
		}}, convex.Options{Method: method, Iters: 60})
		reference.AllClose(t, string(method), r.Weights, []float64{1, 1}, 1e-8)
	}
}
