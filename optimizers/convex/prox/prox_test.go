package prox_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"thalweg/optimizers/convex/prox"
)

func Example() {
	v := []float64{1.5, -0.25, 1}
	prox.L1{Weight: 1}.Prox(v, 0.5)
	fmt.Println(v)
	prox.Simplex{}.Project(v)
	fmt.Println(v)
	// Output:
	// [1 0 0.5]
	// [0.75 0 0.25]
}

func TestNoOtherPointIsBetter(t *testing.T) {
	for _, c := range []struct {
		prox.Operator
		contains func([]float64) bool
	}{
		{prox.L1{Weight: 0.7}, nil},
		{prox.ElasticNet{L1: 0.3, L2: 2}, nil},
		{prox.Box{Low: -1, High: 2}, func(x []float64) bool { return floats.Min(x) >= -1 && floats.Max(x) <= 2 }},
		{prox.NonNegative(), func(x []float64) bool { return floats.Min(x) >= 0 }},
		{prox.Ball{Radius: 2}, func(x []float64) bool { return floats.Norm(x, 2) <= 2+1e-12 }},
		{prox.Simplex{}, func(x []float64) bool { return floats.Min(x) >= 0 && math.Abs(floats.Sum(x)-1) < 1e-12 }},
	} {
		t.Run(fmt.Sprintf("%T", c.Operator), rapid.MakeCheck(func(t *rapid.T) {
			vector := rapid.SliceOfN(rapid.Float64Range(-5, 5), 4, 4)
			v, other, step := vector.Draw(t, "v"), vector.Draw(t, "other"), rapid.Float64Range(0.01, 3).Draw(t, "step")
			x := slices.Clone(v)
			c.Prox(x, step)
			if c.contains != nil && !c.contains(x) {
				t.Fatalf("%v is outside the set", x)
			}
			// A point a little way towards another feasible one finds any slope that is left.
			c.Prox(other, step)
			for i := range other {
				other[i] = x[i] + 0.001*(other[i]-x[i])
			}
			cost := func(x []float64) float64 { return c.Value(x) + math.Pow(floats.Distance(x, v, 2), 2)/(2*step) }
			if cost(other) < cost(x)-1e-10 {
				t.Fatalf("%v is better than %v", other, x)
			}
		}))
	}
}

func TestSimplexOfHugeValues(t *testing.T) {
	v := []float64{1e300, 1e300, -1e300}
	if (prox.Simplex{}).Project(v); !slices.Equal(v, []float64{0.5, 0.5, 0}) {
		t.Errorf("got %v", v)
	}
}
