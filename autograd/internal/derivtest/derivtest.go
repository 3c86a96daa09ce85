// Package derivtest checks derivatives on the interpreter, for the tests of
// packages autograd and named.
package derivtest

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// Failer is what a Bench needs of a test. Both testing.T and rapid.T have it.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Bench is an interpreter with seeded inputs.
type Bench struct {
	t       Failer
	machine *autograd.Interpreter
	random  *rand.Rand
}

// New returns an empty Bench.
func New(t Failer, seed uint64) *Bench {
	return &Bench{t, autograd.NewInterpreter(), rand.New(rand.NewPCG(seed, 0))}
}

func (b *Bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%v", err)
	}
}

func (b *Bench) write(x *autograd.Value, numbers []float64) {
	b.must(b.machine.Write(x.Op().(autograd.Load).Variable, 0, tensor.New(tensor.WithBacking(numbers))))
}

func (b *Bench) declare(kind autograd.Kind, shape autograd.Shape, draw func() float64) *autograd.Value {
	x, numbers := autograd.NewVariable("x", kind, shape...).Value(), make([]float64, shape.Size())
	for i := range numbers {
		numbers[i] = draw()
	}
	b.write(x, numbers)
	return x
}

// Input is a new variable of standard normal numbers.
func (b *Bench) Input(shape ...int) *autograd.Value {
	return b.declare(autograd.Float, shape, b.random.NormFloat64)
}

// Indices is a new variable of indices in [low, high).
func (b *Bench) Indices(low, high int, shape ...int) *autograd.Value {
	return b.declare(autograd.Int, shape, func() float64 { return float64(low + b.random.IntN(high-low)) })
}

// Like is a new input in the shape of each value.
func (b *Bench) Like(values ...*autograd.Value) (inputs []*autograd.Value) {
	for _, x := range values {
		inputs = append(inputs, b.Input(x.Shape()...))
	}
	return inputs
}

// Eval computes values, and returns their elements end to end.
func (b *Bench) Eval(values ...*autograd.Value) []float64 {
	b.t.Helper()
	var flat []*autograd.Value
	for _, x := range values {
		flat = append(flat, x.Reshape(x.Size()))
	}
	numbers, err := b.machine.Eval(autograd.Join(0, flat...))
	b.must(err)
	return numbers
}

// Dot is the inner product of two lists of values, as a scalar.
func Dot(xs, ys []*autograd.Value) *autograd.Value {
	sum := autograd.Const(0)
	for i, x := range xs {
		sum = sum.Add(x.Mul(ys[i]).SumAll())
	}
	return sum
}

// Same fails unless two vectors agree, to a share of 1 plus their largest magnitude.
func (b *Bench) Same(what string, got, want []float64, share float64) {
	b.t.Helper()
	if len(got) != len(want) {
		b.t.Fatalf("%s: %d elements, want %d", what, len(got), len(want))
	}
	limit := share * (1 + floats.Norm(want, math.Inf(1)))
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= limit) {
			b.t.Fatalf("%s: element %d is %v, want %v within %.3g", what, i, got[i], want[i], limit)
		}
	}
}

// Slope is the derivative of outs as the variables move along directions, by
// central differences of fourth order.
func (b *Bench) Slope(outs, variables, directions []*autograd.Value) []float64 {
	const h = 1e-5
	at := func(step float64) []float64 {
		for i, x := range variables {
			defer b.write(x, b.Eval(x))
			b.write(x, b.Eval(x.Add(directions[i].Scale(step))))
		}
		return b.Eval(outs...)
	}
	slope := at(h)
	floats.Sub(slope, at(-h))
	floats.AddScaled(slope, -1.0/8, at(2*h))
	floats.AddScaled(slope, 1.0/8, at(-2*h))
	floats.Scale(8/(12*h), slope)
	return slope
}

// CheckDifferences holds forward mode to finite differences.
func (b *Bench) CheckDifferences(outs, variables []*autograd.Value) {
	b.t.Helper()
	v := b.Like(variables...)
	b.Same("tangents against differences", b.Eval(autograd.Tangents(outs, variables, v)...), b.Slope(outs, variables, v), 1e-7)
}

// CheckAdjoint holds reverse mode to forward mode: u'(Jv) = (J'u)'v.
func (b *Bench) CheckAdjoint(outs, variables []*autograd.Value) {
	b.t.Helper()
	u, v := b.Like(outs...), b.Like(variables...)
	reverse, forward := Dot(autograd.Grad(Dot(outs, u), variables...), v), Dot(autograd.Tangents(outs, variables, v), u)
	b.Same("reverse against forward mode", b.Eval(reverse), b.Eval(forward), 1e-11)
}

// CheckHessian takes a scalar function of outs, and holds forward over reverse
// mode to reverse over reverse mode and to symmetry: u'Hv = v'Hu.
func (b *Bench) CheckHessian(outs, variables []*autograd.Value) {
	b.t.Helper()
	grads := autograd.Grad(Dot(outs, b.Like(outs...)).Add(Dot(outs, outs)), variables...)
	u, v := b.Like(variables...), b.Like(variables...)
	hu, hv := autograd.Tangents(grads, variables, u), autograd.Tangents(grads, variables, v)
	b.Same("Hv by both modes", b.Eval(hv...), b.Eval(autograd.Grad(Dot(grads, v), variables...)...), 1e-11)
	b.Same("u'Hv against v'Hu", b.Eval(Dot(u, hv)), b.Eval(Dot(v, hu)), 1e-10)
}
