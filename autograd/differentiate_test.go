package autograd_test

import (
	"flag"
	"math"
	"testing"

	"pgregory.net/rapid"

	"thalweg/autograd"
	"thalweg/autograd/internal/derivtest"
	"thalweg/autograd/internal/randomgraph"
)

// Properties see the same cases on every run, unless -rapid.seed says otherwise.
var _ = flag.Set("rapid.seed", "1")

// forRandomGraphs checks a property of graphs, and shrinks one that fails it.
func forRandomGraphs(t *testing.T, smooth bool, property func(b *derivtest.Bench, outs, inputs []*autograd.Value)) {
	rapid.Check(t, func(t *rapid.T) {
		for range 3 {
			b := derivtest.New(t, rapid.Uint64().Draw(t, "seed"))
			choose := func(n int) int { return int(rapid.Uint32().Draw(t, "choice") % uint32(n)) }
			g := randomgraph.Generator{IntN: choose, Input: b.Input, Indices: b.Indices, Limit: 150, Smooth: smooth}
			outs, inputs := g.Graph(rapid.IntRange(1, 8).Draw(t, "operations"))
			t.Log("\n" + autograd.Format(outs...))
			property(b, outs, inputs)
		}
	})
}

func TestTangentsMatchFiniteDifferences(t *testing.T) {
	forRandomGraphs(t, true, (*derivtest.Bench).CheckDifferences)
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	forRandomGraphs(t, true, func(b *derivtest.Bench, outs, inputs []*autograd.Value) {
		loss, v := derivtest.Dot(outs, b.Like(outs...)), b.Like(inputs...)
		b.Same("slope", b.Eval(derivtest.Dot(autograd.Grad(loss, inputs...), v)), b.Slope([]*autograd.Value{loss}, inputs, v), 1e-7)
	})
}

func TestReverseModeIsTheAdjointOfForwardMode(t *testing.T) {
	forRandomGraphs(t, false, (*derivtest.Bench).CheckAdjoint)
}

func TestHessianProductsAreSymmetric(t *testing.T) {
	forRandomGraphs(t, true, (*derivtest.Bench).CheckHessian)
}

func TestHessianProductsMatchDifferencesOfGradients(t *testing.T) {
	forRandomGraphs(t, true, func(b *derivtest.Bench, outs, inputs []*autograd.Value) {
		b.CheckDifferences(autograd.Grad(derivtest.Dot(outs, outs), inputs...), inputs)
	})
}

func TestExpandKeepsValues(t *testing.T) {
	forRandomGraphs(t, false, func(b *derivtest.Bench, outs, inputs []*autograd.Value) {
		roots := append(autograd.Grad(derivtest.Dot(outs, outs), inputs...), outs...)
		for _, keep := range []bool{false, true} {
			b.Same("expanded", b.Eval(autograd.Expand(roots, func(autograd.Definition) bool { return keep })...), b.Eval(roots...), 0)
		}
	})
}

func TestPiecewiseFunctionsAwayFromTheirKinks(t *testing.T) {
	b := derivtest.New(t, 0)
	x, y := b.Input(3, 5), b.Input(5)
	outs := []*autograd.Value{
		x.Abs(), x.ReLU(), x.Max(y), x.Min(y), x.Floor().Mul(y), x.Sign().Mul(x), x.Less(y).Select(x.Exp(), y),
		x.MaxOver(0), x.MaxAll(), x.Softplus(), x.LogSumExp(1), x.Dropout(0.5, b.Indices(0, 1<<autograd.HashBits, 3, 5)),
	}
	b.CheckDifferences(outs, []*autograd.Value{x, y})
	b.CheckHessian(outs, []*autograd.Value{x, y})
}

func TestConventionsOfDerivatives(t *testing.T) {
	x := floatTable([]float64{-1, 0, 2, 2}, 4)
	for name, c := range map[string]struct {
		of   *autograd.Value
		want []float64
	}{
		"relu is flat at 0":            {x.ReLU(), []float64{0, 0, 1, 1}},
		"abs is flat at 0":             {x.Abs(), []float64{-1, 0, 1, 1}},
		"a tie goes to the right":      {autograd.Const(2).Min(x), []float64{1, 1, 1, 1}},
		"ties share a maximum":         {x.MaxAll(), []float64{0, 0, 0.5, 0.5}},
		"detach stops a gradient":      {x.Mul(x.Detach()), []float64{-1, 0, 2, 2}},
		"no dependence is zero":        {autograd.Const(3), []float64{0, 0, 0, 0}},
		"a value depends on itself":    {x, []float64{1, 1, 1, 1}},
		"softplus is smooth through 0": {x.Slice(0, 1, 2).Softplus(), []float64{0, 0.5, 0, 0}},
		"sigmoid is smooth through 0":  {x.Slice(0, 1, 2).Sigmoid(), []float64{0, 0.25, 0, 0}},
	} {
		b := derivtest.New(t, 0)
		b.Same(name, b.Eval(autograd.Grad(c.of.SumAll(), x)...), c.want, 0)
		b.CheckAdjoint([]*autograd.Value{c.of}, []*autograd.Value{x})
	}
}

func TestGradientOfAnInnerValue(t *testing.T) {
	b, x := derivtest.New(t, 0), floatTable([]float64{3})
	y := x.Square()
	b.Same("gradients of x and y", b.Eval(autograd.Grad(y.Log().Add(x), x, y)...), []float64{1 + 2.0/3, 1.0 / 9}, 1e-15)
	b.Same("with a weight", b.Eval(autograd.PullBack(y, x.Exp(), x)...), []float64{6 * math.Exp(3)}, 1e-15)
}

// product is a Definition with no Backward, which calls itself once.
type product struct{ nested bool }

func (p product) Forward(in []*autograd.Value) []*autograd.Value {
	if p.nested {
		return autograd.Call(product{}, in...)
	}
	return []*autograd.Value{in[0].Mul(in[1]), in[1]}
}

func TestDefinitionsWhoseOperandsDependOnEachOther(t *testing.T) {
	b := derivtest.New(t, 0)
	x := b.Input(3)
	outs := append(autograd.Call(product{}, x, x), autograd.Call(product{nested: true}, x, x.Exp())...)
	b.CheckDifferences(outs, []*autograd.Value{x})
	b.CheckAdjoint(outs, []*autograd.Value{x})
	b.CheckHessian(outs, []*autograd.Value{x})
	for _, v := range autograd.Walk(autograd.Expand(outs, func(autograd.Definition) bool { return false })...) {
		if _, ok := v.Op().(autograd.Named); ok {
			t.Errorf("Expand left %v", v)
		}
	}
}
