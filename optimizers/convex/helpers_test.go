package convex_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"thalweg/optimizers/convex"
)

func fit(t testing.TB, l convex.Linear, o convex.Options) *convex.Result {
	t.Helper()
	result, err := convex.Fit(t.Context(), l, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// path returns the start and every iterate.
func path(t *testing.T, p convex.Problem, o convex.Options) (iterates [][]float64, result *convex.Result) {
	t.Helper()
	o.Tol = convex.Exact
	o.Observe = func(i convex.Iterate) { iterates = append(iterates, append([]float64(nil), i.X...)) }
	result, err := convex.Minimize(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return iterates, result
}

// generate returns a sparse problem with noisy targets, and an offset for an intercept to find.
func generate(seed uint64, loss convex.Loss, rows, cols int, density float64) convex.Linear {
	random := rand.New(rand.NewPCG(seed, 0))
	l := convex.Linear{Loss: loss, X: &convex.Matrix{Rows: rows, Cols: cols, Starts: []int{0}}}
	for range rows {
		y := 0.5 + random.NormFloat64()
		for j := -1; ; {
			if j += 1 + int(math.Log(1-random.Float64())/math.Log(1-density)); j >= cols {
				break
			}
			v := random.NormFloat64()
			l.X.Indices, l.X.Values, y = append(l.X.Indices, int32(j)), append(l.X.Values, v), y+v*math.Sin(float64(j))
		}
		if loss != convex.Squared {
			y = math.Copysign(1, y)
		}
		l.X.Starts, l.Y = append(l.X.Starts, len(l.X.Values)), append(l.Y, y)
	}
	return l
}

func densified(l convex.Linear) convex.Linear {
	x := l.X
	l.X = convex.Dense(x.Rows, x.Cols, make([]float64, x.Rows*x.Cols))
	for i := range x.Rows {
		columns, values := x.Row(i)
		for k, j := range columns {
			l.X.Values[i*x.Cols+int(j)] = values[k]
		}
	}
	return l
}

// objective is the definition, written plainly.
func objective(l convex.Linear, r *convex.Result) (value float64) {
	for i, z := range r.Predict(l.X) {
		value += map[convex.Loss]float64{
			convex.Logistic: math.Log1p(math.Exp(-l.Y[i] * z)), convex.Squared: (z - l.Y[i]) * (z - l.Y[i]) / 2, convex.Hinge: max(0, 1-l.Y[i]*z),
		}[l.Loss] / float64(len(l.Y))
	}
	for _, w := range r.Weights {
		value += l.L2/2*w*w + l.L1*math.Abs(w)
	}
	return value
}
