package models_test

import (
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/models"
)

// tiny is the model of the reference values.
var tiny = models.GPT{Layers: 2, Width: 32, Heads: 2, Context: 13, Vocab: 61}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// loaded is a device that holds the reference weights.
type loaded struct {
	autograd.Device
	tensors map[string]*tensor.Dense
	layout  *autograd.Layout
	weights *autograd.Variable
}

func load(t *testing.T, device autograd.Device) loaded {
	l := loaded{Device: device, tensors: reference.Tensors(t, "gpt_tiny"), layout: must(autograd.NewLayout(tiny.Parameters()))}
	l.weights = l.layout.NewVariable("weights")
	for _, slot := range l.layout.Slots() {
		check(t, device.Write(l.weights, slot.Offset, l.tensors[slot.Name]))
	}
	return l
}

// eval computes values in one program.
func (l loaded) eval(t *testing.T, values ...*autograd.Value) (results [][]float64) {
	var assignments []autograd.Assignment
	for _, value := range values {
		assignments = append(assignments, autograd.NewVariable("result", autograd.Float, value.Shape()...).Value().Assign(value))
	}
	check(t, must(l.Compile(assignments...)).Run())
	for _, assignment := range assignments {
		results = append(results, l.read(t, must(assignment.Variable())))
	}
	return results
}

func (l loaded) read(t *testing.T, variable *autograd.Variable) []float64 {
	numbers := make([]float64, variable.Value().Size())
	check(t, l.Read(variable, 0, tensor.New(tensor.WithBacking(numbers))))
	return numbers
}

func (l loaded) write(t *testing.T, variable *autograd.Variable, numbers ...int32) {
	check(t, l.Write(variable, 0, tensor.New(tensor.WithBacking(numbers))))
}

func referenceLoss(t *testing.T) float64 {
	return reference.JSON[struct{ Loss float64 }](t, "gpt_tiny").Loss
}

func TestGPTMatchesPyTorch(t *testing.T) {
	eachDevice(t, func(t *testing.T, device autograd.Device, tolerance float64) {
		l := load(t, device)
		lowered := must(must(tiny.Graph(l.tensors["tokens"].Shape()[0], true)).Lower(l.layout, l.weights.Value()))
		l.write(t, lowered.Inputs[0], reference.Values[int32](t, l.tensors["tokens"])...)
		l.write(t, lowered.Inputs[1], reference.Values[int32](t, l.tensors["targets"])...)
		got := l.eval(t, append(autograd.Grad(lowered.Loss, lowered.Weights...), lowered.Loss, lowered.Logits)...)
		for i, slot := range l.layout.Slots() {
			wantClose(t, "gradient of "+slot.Name, got[i], reference.Values[float64](t, l.tensors["grad."+slot.Name]), tolerance)
		}
		reference.Close(t, "loss", got[len(got)-2][0], referenceLoss(t), tolerance)
		wantClose(t, "logits", got[len(got)-1], reference.Values[float64](t, l.tensors["logits"]), tolerance)
	})
}

func TestGPTRunsOnGorgoniasMachine(t *testing.T) {
	tensors := reference.Tensors(t, "gpt_tiny")
	graph := must(tiny.Graph(tensors["tokens"].Shape()[0], true))
	var weights gorgonia.Nodes
	for _, p := range tiny.Parameters() {
		weights = append(weights, graph.Weights[p.Name])
		check(t, gorgonia.Let(graph.Weights[p.Name], tensors[p.Name]))
	}
	for _, input := range graph.Inputs {
		check(t, gorgonia.Let(input, reference.As[int32](t, tensors[input.Name()])))
	}
	grads := must(gorgonia.Grad(graph.Loss, weights...))
	machine := gorgonia.NewTapeMachine(graph.Loss.Graph())
	defer machine.Close()
	check(t, machine.RunAll())

	reference.Close(t, "loss", graph.Loss.Value().Data().(float64), referenceLoss(t), 1e-10)
	for i, node := range weights {
		reference.TensorClose(t, "gradient of "+node.Name(), grads[i].Value().(tensor.Tensor), tensors["grad."+node.Name()], 1e-10)
	}
}

func TestDropoutDependsOnEachExamplesKeyAlone(t *testing.T) {
	eachDevice(t, func(t *testing.T, device autograd.Device, tolerance float64) {
		l, model := load(t, device), tiny
		model.Dropout = 0.2
		tokens := reference.Values[int32](t, l.tensors["tokens"])
		logits := func(training bool, first int, keys ...int32) []float64 {
			lowered := must(must(model.Graph(len(keys), training)).Lower(l.layout, l.weights.Value()))
			l.write(t, lowered.Inputs[0], tokens[first*model.Context:][:len(keys)*model.Context]...)
			if training {
				l.write(t, lowered.Keys, keys...)
			}
			return l.eval(t, lowered.Logits)[0]
		}
		together := logits(true, 0, 11, 1<<autograd.HashBits-1)
		wantClose(t, "one example at a time", append(logits(true, 0, 11), logits(true, 1, 1<<autograd.HashBits-1)...), together, tolerance)
		if reference.Compare(logits(true, 0, 12, 13), together, 0.1, 0) == nil {
			t.Error("other keys give the same logits")
		}
		wantClose(t, "outside training", logits(false, 0, 0, 0), reference.Values[float64](t, l.tensors["logits"])[:len(together)], tolerance)
	})
}

func TestDropoutIsAtGPT2sThreeSites(t *testing.T) {
	model := tiny
	model.Dropout = 0.1
	graph := must(model.Graph(2, true))
	users := map[string]int{}
	for nodes := graph.Keys.Graph().To(graph.Keys.ID()); nodes.Next(); {
		users[nodes.Node().(*gorgonia.Node).Op().String()]++
	}
	if users["attention"] != model.Layers || users["dropout"] != 1+2*model.Layers {
		t.Errorf("the keys go to %v", users)
	}
}
