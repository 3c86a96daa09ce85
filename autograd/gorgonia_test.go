package autograd_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/reference"
)

func applyFormula(formula func(in []*autograd.Value) *autograd.Value, operands ...*G.Node) *G.Node {
	return G.Must(autograd.Apply("formula", formula, operands...))
}

func TestDefinedOpsRunAndDifferentiateInGorgonia(t *testing.T) {
	c := graphCase{shapes: [][]int{{3, 4}, {4, 2}, {}}, build: func(x []*G.Node) (*G.Node, error) {
		picked := applyFormula(func(in []*autograd.Value) *autograd.Value {
			return in[0].Gather(in[1]).MatMul(in[2]).Mul(in[3])
		}, x[0], inputNode(x[0].Graph(), "rows", []int{2, 0, 2}, 3), x[1], x[2])
		mixed := G.Must(G.Tanh(G.Must(G.Transpose(picked))))
		return autograd.Apply("one operand twice", func(in []*autograd.Value) *autograd.Value { return in[0].Mul(in[1].Exp()) }, mixed, mixed)
	}}
	inputs, out := c.graph(t)
	l := lowerGraph(t, autograd.NewInterpreter(), inputs, out)
	runTape(t, out.Graph())
	reference.AllClose(t, "value", nodeNumbers(t, out.Value()), l.eval(t, l.out), 1e-14)

	inputs, out = c.graph(t)
	for i, got := range tapeGradients(t, inputs, out) {
		reference.AllClose(t, "gradient on Gorgonia's machine", got, l.differences(t, i), 1e-6)
		// The nodes that gorgonia.Grad added can be lowered in turn.
		reference.AllClose(t, "gradient lowered", lowerToNumbers(t, inputs[i].Deriv()), got, 1e-12)
	}
}

func TestDefinedOpKeepsFloat32(t *testing.T) {
	x := inputNode(G.NewGraph(), "x", []float32{1, 2}, 2)
	sum := applyFormula(func(in []*autograd.Value) *autograd.Value { return in[0].SumAll() }, x)
	runTape(t, x.Graph())
	if got := sum.Value().Data(); got != float32(3) {
		t.Errorf("got %T %[1]v, want float32 3", got)
	}
}

func TestDefinedOpsAreNeverMerged(t *testing.T) {
	x := inputNode(G.NewGraph(), "x", []float64{1, 2}, 2)
	for factor := range 300 {
		scaled := applyFormula(func(in []*autograd.Value) *autograd.Value { return in[0].Scale(float64(factor)) }, x)
		reference.AllClose(t, "scaled", lowerToNumbers(t, scaled), []int{factor, 2 * factor}, 0)
	}
}

func TestApplyRefuses(t *testing.T) {
	g := G.NewGraph()
	x, y := inputNode(g, "x", make([]float64, 100), 100), inputNode(g, "y", make([]float64, 3), 3)
	add := func(in []*autograd.Value) *autograd.Value { return in[0].Add(in[1]) }
	_, err := autograd.Apply("plus", add, x, y)
	wantRefusal(t, err, "plus: add: shapes [100] and [3]")
	_, err = autograd.Apply("plus", add, x, nil)
	wantRefusal(t, err, "missing")
	_, err = autograd.Apply("plus", add, x, inputNode(G.NewGraph(), "x", make([]float64, 100), 100))
	wantRefusal(t, err, "same graph")
	_, err = autograd.Input(g, "x", autograd.Float, 100)
	wantRefusal(t, err, "no other node")

	// Gorgonia knows a constant by its printed form, which leaves out the middle of a large one.
	constant := func(middle float64) *G.Node {
		numbers := make([]float64, 100)
		numbers[50] = middle
		return G.NewConstant(tensor.New(tensor.WithBacking(numbers)))
	}
	applyFormula(add, x, constant(1))
	reference.Close(t, "an equal constant", lowerToNumbers(t, applyFormula(add, x, constant(1)))[50], 1, 0)
	_, err = autograd.Apply("plus", add, x, constant(2))
	wantRefusal(t, err, "another constant")
}

// removableShift is x + 1 with Gorgonia's own constant 1, the only one that makes Log rewrite the sum.
func removableShift(x *G.Node) *G.Node {
	G.Must(G.BinaryXent(G.Must(G.Tanh(x)), x)) // brings that constant into the graph
	return G.Must(G.Add(x, G.NewConstant(1.0)))
}

func TestLowerRefuses(t *testing.T) {
	type node = *G.Node
	twice := func(f, g func() (node, error)) node { return G.Must(G.Add(G.Must(f()), G.Must(g()))) }
	for words, build := range map[string]func(x node) node{
		"sin is not supported":         func(x node) node { return G.Must(G.Sin(x)) },
		"sparsemaxOp is not supported": func(x node) node { return G.Must(G.Sparsemax(x)) },
		"avgPoolOp is not supported": func(x node) node {
			return G.Must(G.AveragePool2D(G.Must(G.Reshape(x, tensor.Shape{1, 1, 2, 300})), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
		},
		"lower empty: the input is not bound": func(x node) node { return G.NewScalar(x.Graph(), G.Float64, G.WithName("empty")) },
		"whole number of steps":               func(x node) node { return G.Must(G.Slice(x, nil, G.S(0, 5, 2))) },
		"on integers": func(x node) node {
			whole := inputNode(x.Graph(), "whole", []int{1, 2}, 2)
			return G.Must(G.HadamardDiv(whole, whole))
		},
		"two unnamed inputs": func(x node) node {
			unnamed := func() (node, error) {
				return G.NewVector(x.Graph(), G.Float64, G.WithShape(3), G.WithInit(G.Ones())), nil
			}
			return twice(unnamed, unnamed)
		},
		"SoftMax and LogSoftMax": func(x node) node {
			return twice(func() (node, error) { return G.SoftMax(x) }, func() (node, error) { return G.LogSoftMax(x) })
		},
		"another Dropout": func(x node) node {
			return twice(func() (node, error) { return G.Dropout(x, 0.1) }, func() (node, error) { return G.Dropout(x, 0.5) })
		},
		"multiple of 256": func(x node) node {
			return twice(func() (node, error) { return G.Slice(x, nil, G.S(0, 10)) }, func() (node, error) { return G.Slice(x, nil, G.S(256, 266)) })
		},
		"UseNonStable": func(x node) node {
			shifted := removableShift(x)
			square := G.Must(G.Square(shifted))
			G.Must(G.Log(shifted))
			return square
		},
	} {
		_, err := autograd.Lower(nil, build(inputNode(G.NewGraph(), "x", make([]float64, 600), 2, 300)))
		wantRefusal(t, err, words)
	}

	x := inputNode(G.NewGraph(), "x", make([]float64, 6), 2, 3)
	_, err := autograd.Lower(map[node]*autograd.Value{x: autograd.Const(0, 3, 2)}, x)
	wantRefusal(t, err, "shape [2 3]")
}

func TestRepeatsThatCannotBeMistakenAreLowered(t *testing.T) {
	x := inputNode(G.NewGraph(), "x", []float64{1, 2, 3, 4}, 2, 2)
	column := func() *G.Node { return G.Must(G.Slice(x, nil, G.S(1))) }
	reference.AllClose(t, "sum", lowerToNumbers(t, G.Must(G.Add(column(), column()))), []int{4, 8}, 0)
}

func TestOperandsSurviveARemovedNode(t *testing.T) {
	x := inputNode(G.NewGraph(), "x", []float64{0, 3}, 2)
	shifted := removableShift(x)
	square := G.Must(G.Square(x))
	negated := G.Must(G.Neg(square))
	if got := G.Must(G.Log(shifted)).Op().String(); got != "log1p" {
		t.Fatalf("Gorgonia made a %s, and so removed no node", got)
	}
	reference.AllClose(t, "negated square", lowerToNumbers(t, negated), []int{0, -9}, 0)
}

func TestHeldValuesAreReadInRowMajorOrder(t *testing.T) {
	counting := func() *tensor.Dense {
		return tensor.New(tensor.WithShape(3, 3), tensor.WithBacking([]float64{0, 1, 2, 3, 4, 5, 6, 7, 8}))
	}
	transposed := counting()
	if err := transposed.T(); err != nil {
		t.Fatal(err)
	}
	column, err := counting().Slice(nil, G.S(1))
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[tensor.Tensor][]int{transposed: {0, 3, 6, 1, 4, 7, 2, 5, 8}, column: {1, 4, 7}} {
		reference.AllClose(t, "held", lowerToNumbers(t, G.NodeFromAny(G.NewGraph(), value, G.WithName("x"))), want, 0)
	}
}

func TestSecondGradientOfOneGraph(t *testing.T) {
	x := inputNode(G.NewGraph(), "x", []float64{2})
	l := lowerGraph(t, autograd.NewInterpreter(), []*G.Node{x}, G.Must(G.Cube(x)))
	first := autograd.Grad(l.out, l.inputs[0])[0]
	second := autograd.Grad(first, l.inputs[0])[0]
	third := autograd.Grad(second, l.inputs[0])[0]
	reference.AllClose(t, "derivatives of x^3", slices.Concat(l.eval(t, first), l.eval(t, second), l.eval(t, third)), []int{12, 12, 6}, 0)
}

func TestGraphsAreBuiltConcurrently(t *testing.T) {
	var group sync.WaitGroup
	for rank := range 8 {
		group.Go(func() {
			shape := slices.Repeat([]int{2}, rank%4)
			input, err := autograd.Input(G.NewGraph(), "x", autograd.Float, shape...)
			x := input
			for i := 0; i < 200 && err == nil; i++ {
				x, err = autograd.Apply(fmt.Sprint("step ", i), func(in []*autograd.Value) *autograd.Value { return in[0].Add(in[1]) }, x, input)
			}
			if err != nil {
				t.Error(err)
				return
			}
			values, err := autograd.Lower(map[*G.Node]*autograd.Value{input: autograd.Const(1, shape...)}, x)
			if err != nil || values[0].Op() != (autograd.Fill{Number: 201}) {
				t.Errorf("got %v, %v", values, err)
			}
		})
	}
	group.Wait()
}
