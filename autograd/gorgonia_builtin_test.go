package autograd_test

import (
	"fmt"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
)

func unaryCase(name string, f func(*G.Node) (*G.Node, error), shape ...int) graphCase {
	return graphCase{name: name, shapes: [][]int{shape}, build: func(x []*G.Node) (*G.Node, error) { return f(x[0]) }}
}

func binaryCase(name string, f func(x, y *G.Node) (*G.Node, error), shapes ...[]int) graphCase {
	return graphCase{name: name, shapes: shapes, build: func(x []*G.Node) (*G.Node, error) { return f(x[0], x[1]) }}
}

func axesCase(name string, f func(*G.Node, ...int) (*G.Node, error), shape []int, axes ...int) graphCase {
	return unaryCase(fmt.Sprint(name, shape, axes), func(x *G.Node) (*G.Node, error) { return f(x, axes...) }, shape...)
}

func sliceCase(name string, slices ...tensor.Slice) graphCase {
	return unaryCase("slice "+name, func(x *G.Node) (*G.Node, error) { return G.Slice(x, slices...) }, 6, 4, 3)
}

func powerCase(exponent float64) graphCase {
	return unaryCase(fmt.Sprint("pow ", exponent), func(x *G.Node) (*G.Node, error) { return G.Pow(x, G.NewConstant(exponent)) }, 3, 4)
}

// comparisonCase compares whole numbers, so that some are equal.
func comparisonCase(name string, f func(x, y *G.Node, same bool) (*G.Node, error)) graphCase {
	return binaryCase(name, func(x, y *G.Node) (*G.Node, error) {
		return f(G.Must(G.Floor(x)), G.Must(G.Floor(y)), true)
	}, []int{5, 6}, []int{5, 6}).byDifferences()
}

func broadcastCase(name string, f func(x, y *G.Node, left, right []byte) (*G.Node, error), left, right []byte, shapes ...[]int) graphCase {
	return binaryCase("broadcast "+name, func(x, y *G.Node) (*G.Node, error) { return f(x, y, left, right) }, shapes...)
}

func byIndicesCase(axis int) graphCase {
	return unaryCase(fmt.Sprint("by indices ", axis), func(x *G.Node) (*G.Node, error) {
		return G.ByIndices(x, inputNode(x.Graph(), "indices", []int{2, 0, 2, 1}, 4), axis)
	}, 3, 5)
}

func convolutionCase(pad, stride, dilation []int) graphCase {
	return binaryCase(fmt.Sprint("conv2d", pad, stride, dilation), func(x, w *G.Node) (*G.Node, error) {
		return G.Conv2d(x, w, tensor.Shape{3, 2}, pad, stride, dilation)
	}, []int{2, 2, 6, 5}, []int{3, 2, 3, 2})
}

func poolCase(kernel, pad, stride []int) graphCase {
	return unaryCase(fmt.Sprint("max pool", kernel, pad, stride), func(x *G.Node) (*G.Node, error) {
		return G.MaxPool2D(x, kernel, pad, stride)
	}, 2, 3, 5, 6)
}

func (c graphCase) onPositives() graphCase   { c.positive = true; return c }
func (c graphCase) byDifferences() graphCase { c.noSecondOpinion = true; return c }

func builtInCases() []graphCase {
	matrix, cube, scalar := []int{3, 4}, []int{2, 3, 4}, []int{}
	batched := func(transpose ...bool) func(x, y *G.Node) (*G.Node, error) {
		return func(x, y *G.Node) (*G.Node, error) { return G.BatchedMatMul(x, y, transpose...) }
	}
	return []graphCase{
		unaryCase("abs", G.Abs, 3, 4), unaryCase("neg", G.Neg, 3, 4), unaryCase("square", G.Square, 3, 4), unaryCase("cube", G.Cube, 3, 4),
		unaryCase("exp", G.Exp, 3, 4), unaryCase("expm1", G.Expm1, 3, 4), unaryCase("tanh", G.Tanh, 3, 4), unaryCase("tanh of a scalar", G.Tanh),
		unaryCase("sigmoid", G.Sigmoid, 3, 4), unaryCase("softplus", G.Softplus, 3, 4), unaryCase("mish", G.Mish, 3, 4),
		unaryCase("rectify", G.Rectify, 3, 4),
		unaryCase("leaky relu", func(x *G.Node) (*G.Node, error) { return G.LeakyRelu(x, 0.1) }, 3, 4),
		unaryCase("sign", G.Sign, 3, 4).byDifferences(),
		unaryCase("ceil", G.Ceil, 3, 4).byDifferences(),
		unaryCase("floor", G.Floor, 3, 4).byDifferences(),
		unaryCase("log", G.Log, 3, 4).onPositives(), unaryCase("log2", G.Log2, 3, 4).onPositives().byDifferences(),
		unaryCase("log1p", G.Log1p, 3, 4).onPositives(),
		unaryCase("sqrt", G.Sqrt, 3, 4).onPositives(), unaryCase("inverse", G.Inverse, 3, 4).onPositives(),
		unaryCase("inverse sqrt", G.InverseSqrt, 3, 4).onPositives().byDifferences(),

		binaryCase("add", G.Add, matrix, matrix), binaryCase("sub", G.Sub, matrix, matrix),
		binaryCase("hadamard", G.HadamardProd, matrix, matrix), binaryCase("div", G.HadamardDiv, matrix, matrix).onPositives(),
		binaryCase("scalar minus matrix", G.Sub, scalar, matrix), binaryCase("matrix times scalar", G.Mul, matrix, scalar),
		binaryCase("max between", G.MaxBetween, matrix, matrix), binaryCase("min between", G.MinBetween, matrix, matrix),
		binaryCase("pow", G.Pow, matrix, matrix).onPositives(), powerCase(2), powerCase(5), powerCase(-3), powerCase(1.5).onPositives(),
		comparisonCase("lt", G.Lt), comparisonCase("gt", G.Gt), comparisonCase("lte", G.Lte),
		comparisonCase("gte", G.Gte), comparisonCase("eq", G.Eq), comparisonCase("ne", G.Ne),
		broadcastCase("row", G.BroadcastAdd, nil, []byte{0}, matrix, []int{1, 4}),
		broadcastCase("vector", G.BroadcastSub, nil, []byte{1}, matrix, []int{3}),
		broadcastCase("both", G.BroadcastHadamardProd, []byte{1}, []byte{0}, []int{3, 1}, []int{1, 4}),
		broadcastCase("channels", G.BroadcastAdd, nil, []byte{0, 2, 3}, []int{2, 3, 4, 5}, []int{1, 3, 1, 1}),

		binaryCase("matrix product", G.Mul, matrix, []int{4, 5}), binaryCase("matrix by vector", G.Mul, matrix, []int{4}),
		binaryCase("vector by matrix", G.Mul, []int{3}, matrix), binaryCase("vector by square", G.Mul, []int{3}, []int{3, 3}),
		binaryCase("dot", G.Mul, []int{4}, []int{4}), binaryCase("outer", G.OuterProd, []int{3}, []int{4}).byDifferences(),
		binaryCase("batched", batched(), cube, []int{2, 4, 5}),
		binaryCase("batched, transposed", batched(true, true), cube, []int{2, 5, 3}),

		axesCase("sum", G.Sum, matrix), axesCase("sum", G.Sum, matrix, 0), axesCase("sum", G.Sum, cube, 0, 2),
		axesCase("mean", G.Mean, matrix), axesCase("mean", G.Mean, cube, 1), axesCase("max", G.Max, matrix, 1), axesCase("max", G.Max, matrix),
		axesCase("softmax", G.SoftMax, matrix), axesCase("softmax", G.SoftMax, matrix, 0),
		axesCase("softmax", G.SoftMax, []int{4, 1}).byDifferences(),
		axesCase("log softmax", G.LogSoftMax, matrix), axesCase("log softmax", G.LogSoftMax, cube, 1),
		unaryCase("log of softmax", func(x *G.Node) (*G.Node, error) { return G.Log(G.Must(G.SoftMax(x))) }, 3, 4),
		binaryCase("binary cross-entropy", func(x, y *G.Node) (*G.Node, error) {
			return G.BinaryXent(G.Must(G.Sigmoid(x)), y)
		}, matrix, matrix),

		unaryCase("reshape", func(x *G.Node) (*G.Node, error) { return G.Reshape(x, tensor.Shape{2, -1}) }, 3, 4),
		axesCase("transpose", G.Transpose, matrix), axesCase("transpose", G.Transpose, cube, 2, 0, 1),
		sliceCase("range", G.S(1, 4)), sliceCase("index", nil, G.S(2)), sliceCase("two axes", G.S(1), G.S(1, 3)),
		sliceCase("step", G.S(0, 6, 2)), sliceCase("inner step", nil, G.S(0, 4, 2)), sliceCase("element", G.S(5), G.S(3), G.S(1)),
		binaryCase("concat", func(x, y *G.Node) (*G.Node, error) { return G.Concat(1, x, y, x) }, matrix, []int{3, 2}),
		byIndicesCase(0), byIndicesCase(1).byDifferences(),

		convolutionCase([]int{0, 0}, []int{1, 1}, []int{1, 1}), convolutionCase([]int{1, 2}, []int{2, 1}, []int{1, 2}),
		poolCase([]int{2, 2}, []int{0, 0}, []int{2, 2}), poolCase([]int{3, 2}, []int{1, 1}, []int{2, 1}),
		poolCase([]int{2, 3}, []int{0, 1, 1, 0}, []int{1, 2}),
		unaryCase("global average pool", G.GlobalAveragePool2D, 2, 3, 4, 5).byDifferences(),
	}
}

func TestBuiltInOpsAgreeWithGorgoniaAndWithDifferences(t *testing.T) {
	for _, c := range builtInCases() {
		t.Run(c.name, func(t *testing.T) {
			inputs, out := c.graph(t)
			l := lowerGraph(t, autograd.NewInterpreter(), inputs, out)
			grads := autograd.Grad(l.loss, l.inputs...)
			for i, grad := range grads {
				reference.AllClose(t, "against differences", l.eval(t, grad), l.differences(t, i), 1e-6)
			}
			runTape(t, out.Graph())
			reference.AllClose(t, "value", l.eval(t, l.out), nodeNumbers(t, out.Value()), 1e-12)
			if !c.noSecondOpinion {
				inputs, out = c.graph(t)
				for i, want := range tapeGradients(t, inputs, out) {
					reference.AllClose(t, "against Gorgonia's gradient", l.eval(t, grads[i]), want, 1e-10)
				}
			}
		})
	}
}

func TestReductionsOnTheThirdOfFourAxes(t *testing.T) {
	counting := make([]float64, 2*2*3*2)
	for i := range counting {
		counting[i] = float64(i)
	}
	x := inputNode(G.NewGraph(), "x", counting, 2, 2, 3, 2)
	reference.AllClose(t, "sum", lowerToNumbers(t, G.Must(G.Sum(x, 2))), []int{6, 9, 24, 27, 42, 45, 60, 63}, 0)
	reference.AllClose(t, "mean", lowerToNumbers(t, G.Must(G.Mean(x, 2))), []int{2, 3, 8, 9, 14, 15, 20, 21}, 0)
	reference.AllClose(t, "max", lowerToNumbers(t, G.Must(G.Max(x, 2))), []int{4, 5, 10, 11, 16, 17, 22, 23}, 0)
}

func TestReshapeLeavesItsOperandAlone(t *testing.T) {
	x := G.Must(G.Neg(inputNode(G.NewGraph(), "x", []float64{1, 2, 3, 4, 5, 6}, 2, 3)))
	product := G.Must(G.Mul(x, G.Must(G.Reshape(x, tensor.Shape{3, 2}))))
	reference.AllClose(t, "product", lowerToNumbers(t, product), []int{22, 28, 49, 64}, 0)
}

func TestSoftmaxOfLargeFloat32Logits(t *testing.T) {
	x := inputNode(G.NewGraph(), "x", []float32{-2000, -2000, 0, 1000}, 2, 2)
	reference.AllClose(t, "softmax", lowerToNumbers(t, G.Must(G.SoftMax(x))), []float64{0.5, 0.5, 0, 1}, 0)
}

func TestVectorAndColumnPairUp(t *testing.T) {
	g := G.NewGraph()
	column := G.NewVector(g, G.Float64, G.WithShape(3, 1), G.WithName("column"))
	sum := G.Must(G.Add(inputNode(g, "vector", []float64{1, 2, 3}, 3), column))
	values, err := autograd.Lower(map[*G.Node]*autograd.Value{column: autograd.NewTable(autograd.Float, []float64{10, 20, 30}, 3, 1)}, sum)
	if err != nil {
		t.Fatal(err)
	}
	reference.AllClose(t, "sum", loweredGraph{device: autograd.NewInterpreter()}.eval(t, values[0]), []int{11, 22, 33}, 0)
}

func TestFunctionsAtTheirEdges(t *testing.T) {
	same := func(what string, got, want float64) {
		t.Helper()
		near := !math.IsInf(want, 0) && math.Abs(got-want) <= 1e-14*math.Abs(want)
		if agree := got == want || near || math.IsNaN(got) && math.IsNaN(want); !agree {
			t.Errorf("%s is %v, want %v", what, got, want)
		}
	}
	points := []float64{-3, -2, -1, -0.5, -1e-12, 0, 1e-20, 0.5, 1, 2, 3}
	x := inputNode(G.NewGraph(), "x", points, len(points))
	log1p, expm1 := lowerToNumbers(t, G.Must(G.Log1p(x))), lowerToNumbers(t, G.Must(G.Expm1(x)))
	for i, point := range points {
		same(fmt.Sprint("log1p ", point), log1p[i], math.Log1p(point))
		same(fmt.Sprint("expm1 ", point), expm1[i], math.Expm1(point))
		for j, got := range lowerToNumbers(t, G.Must(G.Pow(G.NewConstant(point), x))) {
			same(fmt.Sprint("pow ", point, points[j]), got, math.Pow(point, points[j]))
		}
		for j, got := range lowerToNumbers(t, G.Must(G.Pow(x, G.NewConstant(point)))) {
			same(fmt.Sprint("pow to a constant ", points[j], point), got, math.Pow(points[j], point))
		}
	}
}

func TestConversionsAndTruthValues(t *testing.T) {
	g := G.NewGraph()
	whole := G.Must(G.ConvType(inputNode(g, "whole", []int{1, 2, 3}, 3), G.Int, G.Float64))
	reference.AllClose(t, "converted", lowerToNumbers(t, whole), []int{1, 2, 3}, 0)
	reference.AllClose(t, "compared", lowerToNumbers(t, G.Must(G.Gt(whole, G.NewConstant(1.5), false))), []int{0, 1, 1}, 0)
}

func TestGorgoniasDropout(t *testing.T) {
	const batch, width, rate = 4, 2000, 0.25
	g := G.NewGraph()
	x, y := G.NewMatrix(g, G.Float64, G.WithShape(batch, width), G.WithName("x")), G.NewMatrix(g, G.Float64, G.WithShape(batch, width), G.WithName("y"))
	first, second := G.Must(G.Dropout(x, rate)), G.Must(G.Dropout(y, rate))
	ones := autograd.VariableFor(x).Value().Shift(1)
	bound := map[*G.Node]*autograd.Value{x: ones, y: ones}
	_, err := autograd.Lower(bound, first)
	wantRefusal(t, err, "LowerWithKeys")
	_, err = autograd.LowerWithKeys(autograd.Range(3), bound, first)
	wantRefusal(t, err, "3 examples")

	masks, err := autograd.LowerWithKeys(autograd.Range(batch), bound, first, second)
	if err != nil {
		t.Fatal(err)
	}
	l := loweredGraph{device: autograd.NewInterpreter()}
	reference.AllClose(t, "gradient", l.eval(t, autograd.Grad(masks[0].SumAll(), ones)[0]), l.eval(t, masks[0]), 0)
	// Four standard errors of 8,000 independent draws.
	reference.AllCloseRelative(t, "mean", l.eval(t, masks[0].MeanAll()), []int{1}, 0.026)
	reference.AllCloseRelative(t, "mean product of two masks", l.eval(t, masks[0].Mul(masks[1]).MeanAll()), []int{1}, 0.04)

	if err := first.Op().(G.TrainModeOp).SetTraining(false); err != nil {
		t.Fatal(err)
	}
	if off, err := autograd.Lower(bound, first); err != nil || off[0] != ones {
		t.Errorf("dropout that is switched off gives %v, %v", off, err)
	}
}

func TestBuiltInOpsCompileForTheCPU(t *testing.T) {
	device, err := cpu.Open(cpu.Options{InstructionSet: cpu.InstructionSets()[0], Precision: autograd.F64, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	for _, c := range builtInCases() {
		t.Run(c.name, func(t *testing.T) {
			results := func(device autograd.Device) (numbers []float64) {
				inputs, out := c.graph(t)
				l := lowerGraph(t, device, inputs, out)
				for _, value := range append(autograd.Grad(l.loss, l.inputs...), l.out) {
					numbers = append(numbers, l.eval(t, value)...)
				}
				return numbers
			}
			reference.AllClose(t, "gradients and value", results(device), results(autograd.NewInterpreter()), 1e-12)
		})
	}
}
