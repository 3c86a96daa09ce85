package autograd_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/reference"
)

// graphCase builds a Gorgonia graph on random inputs.
type graphCase struct {
	name   string
	shapes [][]int
	build  func(x []*G.Node) (*G.Node, error)
	// positive keeps the inputs between 0.5 and 1.5.
	positive bool
	// noSecondOpinion is set where Gorgonia's gradient is wrong or missing.
	noSecondOpinion bool
}

// graph builds the case anew, always on the same numbers.
func (c graphCase) graph(t *testing.T) (inputs []*G.Node, out *G.Node) {
	t.Helper()
	g, random := G.NewGraph(), rand.New(rand.NewPCG(1, 2))
	for i, shape := range c.shapes {
		numbers := make([]float64, autograd.Shape(shape).Size())
		for j := range numbers {
			if numbers[j] = random.NormFloat64(); c.positive {
				numbers[j] = 0.5 + random.Float64()
			}
		}
		inputs = append(inputs, inputNode(g, fmt.Sprint("x", i), numbers, shape...))
	}
	out, err := c.build(inputs)
	if err != nil {
		t.Fatal(err)
	}
	return inputs, out
}

func inputNode[T float32 | float64 | int](g *G.ExprGraph, name string, numbers []T, shape ...int) *G.Node {
	value := tensor.New(tensor.WithShape(len(numbers)), tensor.WithBacking(numbers))
	if len(shape) == 0 {
		return G.NewScalar(g, value.Dtype(), G.WithName(name), G.WithValue(numbers[0]))
	}
	value = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(numbers))
	return G.NewTensor(g, value.Dtype(), len(shape), G.WithShape(shape...), G.WithName(name), G.WithValue(value))
}

func nodeNumbers(t *testing.T, value G.Value) []float64 {
	t.Helper()
	if dense, ok := value.(tensor.Tensor); ok {
		return reference.Values[float64](t, dense)
	}
	return reference.Values[float64](t, tensor.New(tensor.FromScalar(value.Data())))
}

// unevenWeights keep an error in one element from cancelling another's in a sum.
func unevenWeights(n int) []float64 {
	weights := make([]float64, n)
	for i := range weights {
		weights[i] = float64(i*7%11) - 4.5
	}
	return weights
}

// loweredGraph is a graph whose inputs are variables on a device.
type loweredGraph struct {
	device    autograd.Device
	variables []*autograd.Variable
	inputs    []*autograd.Value
	out, loss *autograd.Value
}

func lowerGraph(t *testing.T, device autograd.Device, inputs []*G.Node, out *G.Node) loweredGraph {
	t.Helper()
	l, bound := loweredGraph{device: device}, map[*G.Node]*autograd.Value{}
	for i, node := range inputs {
		variable := autograd.VariableFor(node)
		bound[node] = variable.Value()
		l.variables, l.inputs = append(l.variables, variable), append(l.inputs, variable.Value())
		l.set(t, i, nodeNumbers(t, node.Value()))
	}
	values, err := autograd.Lower(bound, out)
	if err != nil {
		t.Fatal(err)
	}
	l.out = values[0]
	l.loss = l.out.Mul(autograd.NewTable(autograd.Float, unevenWeights(l.out.Size()), l.out.Shape()...)).SumAll()
	return l
}

func (l loweredGraph) set(t *testing.T, input int, numbers []float64) {
	t.Helper()
	if err := l.device.Write(l.variables[input], 0, tensor.New(tensor.WithBacking(numbers))); err != nil {
		t.Fatal(err)
	}
}

func (l loweredGraph) eval(t *testing.T, value *autograd.Value) []float64 {
	t.Helper()
	result, numbers := autograd.NewVariable("result", autograd.Float, value.Shape()...), make([]float64, value.Size())
	program, err := l.device.Compile(result.Value().Assign(value))
	if err == nil {
		err = program.Run()
	}
	if err == nil {
		err = l.device.Read(result, 0, tensor.New(tensor.WithBacking(numbers)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return numbers
}

// differences estimates the gradient of the loss in one input.
func (l loweredGraph) differences(t *testing.T, input int) (slopes []float64) {
	const step = 1e-6
	at := l.eval(t, l.inputs[input])
	defer l.set(t, input, at)
	for i := range at {
		loss := func(offset float64) float64 {
			moved := slices.Clone(at)
			moved[i] += offset
			l.set(t, input, moved)
			return l.eval(t, l.loss)[0]
		}
		slopes = append(slopes, (loss(step)-loss(-step))/(2*step))
	}
	return slopes
}

// lowerToNumbers computes a node whose inputs all hold values.
func lowerToNumbers(t *testing.T, node *G.Node) []float64 {
	t.Helper()
	l := lowerGraph(t, autograd.NewInterpreter(), nil, node)
	return l.eval(t, l.out)
}

func runTape(t *testing.T, g *G.ExprGraph) {
	t.Helper()
	machine := G.NewTapeMachine(g)
	defer machine.Close()
	if err := machine.RunAll(); err != nil {
		t.Fatal(err)
	}
}

// tapeGradients is Gorgonia's opinion of the gradients of a loweredGraph's loss.
func tapeGradients(t *testing.T, inputs []*G.Node, out *G.Node) (gradients [][]float64) {
	t.Helper()
	weights := inputNode(out.Graph(), "weights", unevenWeights(autograd.Shape(out.Shape()).Size()), out.Shape()...)
	grads, err := G.Grad(G.Must(G.Sum(G.Must(G.HadamardProd(out, weights)))), inputs...)
	if err != nil {
		t.Fatal(err)
	}
	values := make([]G.Value, len(grads))
	for i, grad := range grads {
		G.Read(grad, &values[i])
	}
	runTape(t, out.Graph())
	for _, value := range values {
		gradients = append(gradients, nodeNumbers(t, value))
	}
	return gradients
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}
