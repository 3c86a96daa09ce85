package train_test

import (
	"math"
	"os"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/optimizers"
	"thalweg/train"
)

// tanhNet is a full-batch graph, whose data stays in its nodes, with a scalar among its weights.
func tanhNet(dtype tensor.Dtype) *train.Graph {
	g := gorgonia.NewGraph()
	matrix := func(name string, rows, columns int) *gorgonia.Node {
		value := tensor.New(tensor.Of(dtype), tensor.WithShape(rows, columns))
		for i := range rows * columns {
			if x := math.Sin(float64(i*rows + len(name))); dtype == tensor.Float32 {
				value.SetF32(i, float32(x))
			} else {
				value.SetF64(i, x)
			}
		}
		return gorgonia.NewMatrix(g, dtype, gorgonia.WithName(name), gorgonia.WithValue(value))
	}
	var one any = 1.0
	if dtype == tensor.Float32 {
		one = float32(1)
	}
	x, y, w, gain := matrix("x", 5, 3), matrix("target", 5, 2), matrix("weights", 3, 2), gorgonia.NewScalar(g, dtype, gorgonia.WithName("gain"), gorgonia.WithValue(one))
	out := gorgonia.Must(gorgonia.Mul(gorgonia.Must(gorgonia.Tanh(gorgonia.Must(gorgonia.Mul(x, w)))), gain))
	loss := gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(gorgonia.Must(gorgonia.Sub(out, y))))))
	return &train.Graph{Loss: loss, Weights: gorgonia.Nodes{gain, w}}
}

func numbersOf(t *testing.T, node *gorgonia.Node) []float64 {
	t.Helper()
	switch value := node.Value().Data().(type) {
	case float32:
		return []float64{float64(value)}
	case float64:
		return []float64{value}
	}
	return reference.Values[float64](t, node.Value().(tensor.Tensor))
}

func TestAGraphTrainsAsItDoesOnGorgoniasOwnMachine(t *testing.T) {
	t.Chdir(t.TempDir())
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float64: 1e-12, tensor.Float32: 1e-5} {
		ours, theirs := tanhNet(dtype), tanhNet(dtype)
		_, err := train.Run(t.Context(), flags(t, "opt=sgd lr=0.3 steps=10 schedule=constant warmup=0 clip=0"), train.Options{Graph: ours})
		check(t, err)

		_, err = gorgonia.Grad(theirs.Loss, theirs.Weights...)
		check(t, err)
		machine := gorgonia.NewTapeMachine(theirs.Loss.Graph(), gorgonia.BindDualValues(theirs.Weights...))
		solver := gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(0.3))
		for range 10 {
			check(t, machine.RunAll())
			check(t, solver.Step(gorgonia.NodesToValueGrads(theirs.Weights)))
			machine.Reset()
		}
		check(t, machine.Close())
		for i, node := range ours.Weights {
			reference.AllClose(t, node.Name(), numbersOf(t, node), numbersOf(t, theirs.Weights[i]), tolerance)
		}
	}
	if written, _ := os.ReadDir("."); len(written) > 0 {
		t.Errorf("without Out, the runs wrote %v", written)
	}
}

func TestAGraphAndARuleOfOnesOwnResume(t *testing.T) {
	s := flags(t, "lr=0.05 steps=9 dtype=f32")
	whole := twoSums(math.MaxInt)
	_, err := train.Run(t.Context(), s, train.Options{Graph: whole, Rule: lion{0.9, 0.99}})
	check(t, err)

	s.Out, s.StopAfter = new(t.TempDir()), new(4)
	_, err = train.Run(t.Context(), s, train.Options{Graph: twoSums(math.MaxInt), Rule: lion{0.9, 0.99}})
	check(t, err)
	_, err = train.Resume(t.Context(), *s.Out, train.Settings{}, train.Options{})
	refused(t, err, "Go program")
	// The second time the run is finished, and only hands over its weights.
	for range 2 {
		fresh := twoSums(math.MaxInt)
		_, err = train.Resume(t.Context(), *s.Out, train.Settings{}, train.Options{Graph: fresh, Rule: lion{0.9, 0.99}})
		check(t, err)
		for i, node := range fresh.Weights {
			reference.AllClose(t, node.Name(), numbersOf(t, node), numbersOf(t, whole.Weights[i]), 0)
		}
	}
}

func TestRolesDecideWhatDecays(t *testing.T) {
	// The loss has no gradient where a is x, so only decay moves a.
	for role, want := range map[autograd.Role]float64{autograd.Bias: 1, autograd.Outer: 0.95} {
		graph := twoSums(math.MaxInt)
		a := graph.Weights[0]
		a.Value().Data().([]float64)[0], graph.Roles = 1, map[*gorgonia.Node]autograd.Role{a: role}
		_, err := train.Run(t.Context(), flags(t, "opt=sgd lr=0.1 weight-decay=0.5 steps=1 schedule=constant"), train.Options{Graph: graph})
		check(t, err)
		reference.Close(t, "a", numbersOf(t, a)[0], want, 1e-15)
	}
}

func TestWhatCannotApplyToAGraphIsRefused(t *testing.T) {
	for pairs, words := range map[string]string{
		"steps=1": "set LR", "lr=1": "set Steps", "lr=1 steps=1 batch=7": "batch", "lr=1 steps=1 data=demo": "data", "lr=1 epochs=1": "epochs",
	} {
		_, err := train.Run(t.Context(), flags(t, pairs), train.Options{Graph: tanhNet(tensor.Float64)})
		refused(t, err, words)
	}
	_, err := train.Run(t.Context(), flags(t, "lr=1 steps=1 beta1=0.5"), train.Options{Graph: tanhNet(tensor.Float64), Rule: optimizers.SGD{}})
	refused(t, err, "--beta1")
	graph := tanhNet(tensor.Float64)
	graph.Weights = append(graph.Weights, graph.Loss)
	_, err = train.Run(t.Context(), flags(t, "lr=1 steps=1"), train.Options{Graph: graph})
	refused(t, err, "Weights[2]")
}
