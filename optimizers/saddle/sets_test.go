package saddle_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/optimizers/convex/prox"
	"thalweg/optimizers/saddle"
)

func TestProjectionsAgreeWithThoseOnTheHost(t *testing.T) {
	for set, host := range map[saddle.Set]prox.Set{
		saddle.Simplex{}: prox.Simplex{}, saddle.Ball{Radius: 2}: prox.Ball{Radius: 2}, saddle.NonNegative(): prox.NonNegative(),
	} {
		rapid.Check(t, func(r *rapid.T) {
			n := rapid.IntRange(1, 200).Draw(r, "n")
			rows := rapid.SliceOfN(rapid.Float64Range(-3, 3), 2*n, 2*n).Draw(r, "rows")
			got := must(autograd.NewInterpreter().Eval(set.Project(autograd.NewTable(autograd.Float, slices.Clone(rows), 2, n))))
			host.Project(rows[:n])
			host.Project(rows[n:])
			if err := reference.Compare(got, rows, 1e-12, 0); err != nil {
				r.Fatalf("%T: %v", set, err)
			}
		})
	}
}

// Each row of a layout's tensor has a simplex of its own, in both geometries.
func TestOneStepOnRowsOfAMatrix(t *testing.T) {
	layout := must(autograd.NewLayout([]autograd.Parameter{{Name: "policy", Shape: autograd.Shape{2, 2}}}))
	tilted := 1 / (1 + math.Exp(0.4))
	for set, want := range map[saddle.Set][]float64{
		saddle.Simplex{}:         {0.3, 0.7, 1, 0},
		saddle.EntropicSimplex{}: {tilted, 1 - tilted, 1 / (1 + math.Exp(-3)), 1 / (1 + math.Exp(3))},
		saddle.EntropicOrthant{}: {0.5 * math.Exp(-0.4), 0.5, 0.5, 0.5 * math.Exp(-3)},
	} {
		device, x := open(t, autograd.F32), layout.NewVariable("x")
		check(autograd.WriteFloats(device, x, []float64{0.5, 0.5, 0.5, 0.5}))
		check(must(saddle.New(device, saddle.Game{
			Value: x.Value().Mul(autograd.NewTable(autograd.Float, []float64{0.4, 0, 0, 3}, 4)).SumAll(),
			Min:   []saddle.Player{{Point: x, Layout: layout, Rate: 1, Within: set}},
		}, saddle.Settings{Method: saddle.MirrorDescent})).Step(0, 1))
		reference.AllClose(t, "point", must(autograd.ReadFloats(device, x)), want, 1e-6)
	}
}
