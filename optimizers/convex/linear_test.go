package convex_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/reference"
	"thalweg/internal/usage"
	"thalweg/optimizers/convex"
)

// eachMethod fits with every method that takes the problem.
func eachMethod(t *testing.T, l convex.Linear, tol float64, check func(r *convex.Result, exact bool)) {
	t.Helper()
	for _, name := range convex.Methods() {
		o := convex.Options{Method: convex.Method(name), Tol: tol}
		exact := o.Method != convex.SGD && o.Method != convex.Subgradient
		if !exact {
			o.Iters = 300
		}
		if r, err := convex.Fit(t.Context(), l, o); err == nil {
			check(r, exact)
		} else if o.Method == convex.Auto || !strings.Contains(err.Error(), "cannot handle") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEveryMethodFindsTheOptimum(t *testing.T) {
	for _, loss := range []convex.Loss{convex.Logistic, convex.Squared, convex.Hinge} {
		for i, penalty := range [][2]float64{{0, 0}, {0, 0.02}, {0.02, 0}, {0.01, 0.03}, {5, 0}} {
			for _, intercept := range []bool{false, true} {
				l := generate(uint64(i), loss, 90, 8, 0.3)
				if l.L1, l.L2, l.Intercept = penalty[0], penalty[1], intercept; intercept == (i%2 == 0) {
					l = densified(l)
				}
				t.Run(fmt.Sprint(loss, penalty, intercept), func(t *testing.T) {
					best := fit(t, l, convex.Options{Tol: 1e-11}).Objective
					eachMethod(t, l, 1e-9, func(r *convex.Result, exact bool) {
						reference.Close(t, fmt.Sprint(r.Method, "'s objective"), r.Objective, objective(l, r), 1e-13)
						excess := r.Objective - best
						if exact && (r.Stop != convex.Converged || math.Abs(excess) > 1e-8 || r.Gap > 1e-7) || excess > 0.02 || excess > r.Gap+1e-10 {
							t.Errorf("%s: %s at iteration %d, %g above the optimum, with the gap %g", r.Method, r.Stop, r.Iteration, excess, r.Gap)
						}
					})
				})
			}
		}
	}
}

// The shapes reach the working sets, the dual method and the kernels of package cpu.
func TestAutoOnLargerShapes(t *testing.T) {
	for name, l := range map[string]convex.Linear{
		"wide sparse": generate(1, convex.Logistic, 600, 6000, 0.004),
		"wide dense":  densified(generate(2, convex.Squared, 100, 500, 0.9)),
		"tall dense":  densified(generate(3, convex.Logistic, 1500, 130, 0.1)),
	} {
		for _, penalty := range [][2]float64{{0, 1e-2}, {0, 1e-6}, {2e-3, 1e-3}} {
			l.L1, l.L2, l.Intercept = penalty[0], penalty[1], penalty[1] < 1e-2
			r, alone := fit(t, l, convex.Options{Tol: 1e-8, Threads: 3}), fit(t, l, convex.Options{Tol: 1e-8, Threads: 1})
			reference.Close(t, name, r.Objective, objective(l, r), 1e-13)
			if r.Stop != convex.Converged || !(r.Gap < 1e-7) || !slices.Equal(r.Weights, alone.Weights) {
				t.Errorf("%s %v: %s is %s with the gap %g, or depends on the threads", name, penalty, r.Method, r.Stop, r.Gap)
			}
		}
	}
}

func TestNewtonSolvesLeastSquaresInOneStep(t *testing.T) {
	sparse := generate(4, convex.Squared, 1100, 150, 0.05)
	sparse.L2, sparse.Intercept = 0.1, true
	for _, l := range []convex.Linear{sparse, densified(sparse)} {
		if r := fit(t, l, convex.Options{Method: convex.Newton, Iters: 1}); r.Residual > 1e-12 {
			t.Errorf("the gradient is %g", r.Residual)
		}
	}
}

// On a dense matrix no step is put off.
func TestLazyStepsEqualEagerOnes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		l := generate(rapid.Uint64().Draw(rt, "seed"), convex.Squared, 40, 12, 0.15)
		l.L1, l.L2 = rapid.SampledFrom([]float64{0, 0.003, 0.05}).Draw(rt, "l1"), rapid.SampledFrom([]float64{0, 0.2}).Draw(rt, "l2")
		l.Intercept = rapid.Bool().Draw(rt, "intercept")
		o := convex.Options{
			Method: rapid.SampledFrom([]convex.Method{convex.SGD, convex.SAGA, convex.SVRG}).Draw(rt, "method"),
			Batch:  rapid.IntRange(1, 7).Draw(rt, "batch"), Step: 0.08, Iters: 4,
		}
		if err := reference.Compare(fit(t, l, o).Weights, fit(t, densified(l), o).Weights, 1e-12, 1e-12); err != nil {
			rt.Fatal(err)
		}
	})
}

func TestSeparableDataEndsAtOnce(t *testing.T) {
	l := convex.Linear{X: convex.Dense(4, 2, []float64{1, 2, 2, -1, -1, 1, -3, -1}), Y: []float64{1, 1, -1, -1}, Loss: convex.Logistic}
	eachMethod(t, l, 0, func(r *convex.Result, _ bool) {
		if z := r.Predict(l.X); r.Stop != convex.Separable || r.Iteration > 10 || min(z[0], z[1], -z[2], -z[3]) <= 0 {
			t.Errorf("%s: %s after %d iterations, predicting %v", r.Method, r.Stop, r.Iteration, z)
		}
	})
	if l.Loss = convex.Hinge; fit(t, l, convex.Options{}).Objective > 1e-6 {
		t.Error("the hinge loss does not reach 0")
	}
}

func TestConstantRepeatedAndEmptyColumns(t *testing.T) {
	for _, loss := range []convex.Loss{convex.Squared, convex.Logistic} {
		clean := densified(generate(5, loss, 50, 2, 0.9))
		clean.Intercept = true
		l := clean
		l.X = convex.Dense(50, 5, nil)
		for row := range slices.Chunk(clean.X.Values, 2) {
			l.X.Values = append(l.X.Values, row[0], 3, row[1], row[0], 0)
		}
		want := fit(t, clean, convex.Options{}).Objective
		eachMethod(t, l, 1e-8, func(r *convex.Result, exact bool) {
			if exact && (r.Stop != convex.Converged || math.Abs(r.Objective-want) > 1e-10 || r.Weights[4] != 0 || slices.Max(r.Weights) > 10) {
				t.Errorf("%s, %s: %s at %v, want %v; weights %v", loss, r.Method, r.Stop, r.Objective, want, r.Weights)
			}
		})
	}
}

func TestUnusedColumnsKeepTheirPlaces(t *testing.T) {
	x := &convex.Matrix{Rows: 3, Cols: 1000, Starts: []int{0, 1, 2, 2}, Indices: []int32{7, 999}, Values: []float64{1, 2}}
	r := fit(t, convex.Linear{X: x, Y: []float64{4, 5, 1}, Loss: convex.Squared, Intercept: true}, convex.Options{})
	want := make([]float64, 1001)
	want[7], want[999], want[1000] = 3, 2, 1
	reference.AllClose(t, "weights and intercept", append(r.Weights, r.Intercept), want, 1e-9)
}

func TestReasonsForStopping(t *testing.T) {
	l := generate(6, convex.Squared, 50, 5, 0.5)
	for want, o := range map[convex.Stop]convex.Options{
		convex.Diverged: {Method: convex.GD, Step: 100}, convex.IterationLimit: {Method: convex.GD, Iters: 2}, convex.Stalled: {Tol: convex.Exact},
	} {
		if r := fit(t, l, o); r.Stop != want || r.Iteration > 200 {
			t.Errorf("%s after %d iterations, want %s", r.Stop, r.Iteration, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if r, err := convex.Fit(ctx, l, convex.Options{}); !errors.Is(err, context.Canceled) || r.Stop != convex.Interrupted {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for want, spoil := range map[string]func(l *convex.Linear, o *convex.Options){
		"newton cannot handle an L1 penalty or a constraint; use auto, ista, fista,": func(l *convex.Linear, o *convex.Options) { l.L1, o.Method = 1, convex.Newton },
		"hinge; use auto, subgradient, sgd, sdca":                                    func(l *convex.Linear, o *convex.Options) { l.Loss, o.Method = convex.Hinge, convex.SAGA },
		"no use for --batch, which is for sgd, saga, svrg":                           func(_ *convex.Linear, o *convex.Options) { o.Batch = 8 },

		"two classes":     func(l *convex.Linear, _ *convex.Options) { l.Y = slices.Repeat([]float64{1}, 20) },
		"takes -1 and +1": func(l *convex.Linear, _ *convex.Options) { l.Y[3] = 0 },
		"--l2 is NaN":     func(l *convex.Linear, _ *convex.Options) { l.L2 = math.NaN() },
		"--step is -1":    func(_ *convex.Linear, o *convex.Options) { o.Step = -1 },
		"not finite":      func(l *convex.Linear, _ *convex.Options) { l.X.Values[0] = 1e300 },
		"do not fit":      func(l *convex.Linear, _ *convex.Options) { l.X.Cols = 2 },
	} {
		l, o := generate(7, convex.Logistic, 20, 5, 0.5), convex.Options{}
		spoil(&l, &o)
		if _, err := convex.Fit(t.Context(), l, o); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkAuto(b *testing.B) {
	for _, rows := range []int{10_000, 100_000} {
		l := generate(1, convex.Logistic, rows, 100_000, 0.0005)
		l.L2 = 25 / float64(rows)
		b.Run(fmt.Sprint(len(l.X.Values), " non-zeros"), func(b *testing.B) {
			for b.ReportAllocs(); b.Loop(); {
				fit(b, l, convex.Options{})
			}
		})
	}
}
