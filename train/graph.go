package train

import (
	"context"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/run"
)

// Graph is a Gorgonia graph of one's own, to train through [Options].
//
// The settings must give LR and Steps, and none of a named model or its data.
// The precision follows the weights' type unless Dtype is given, and nothing is
// written to disk unless Out is. Sharpness is probed only if SharpnessEvery is given.
type Graph struct {
	// Loss is a scalar.
	Loss *gorgonia.Node
	// Weights are the input nodes to train, each with a name of its own.
	// Training starts from their values, and leaves its result there.
	Weights []*gorgonia.Node
	// Roles tells optimizers what to decay and what to orthogonalize. A node that
	// it lacks is a hidden matrix if it has two axes longer than 1, and else a bias.
	Roles map[*gorgonia.Node]autograd.Role
	// Inputs are the nodes that change from step to step. Any other input node
	// keeps its value, so full-batch training needs neither Inputs nor Fill.
	Inputs []*gorgonia.Node
	// Fill writes a step's batch to tensors with the shapes and types of Inputs;
	// integers are Int32. It must depend on the step alone, for steps are
	// repeated when a run resumes or diverges.
	Fill func(step int, inputs []*tensor.Dense) error
}

// preset checks the graph, and the settings against it.
func (g *Graph) preset(s *Settings) (preset, error) {
	if err := g.check(); err != nil {
		return preset{}, usage.Errorf("the graph: %w", err)
	}
	batch := 1
	if len(g.Inputs) > 0 && g.Inputs[0].Dims() > 0 {
		batch = g.Inputs[0].Shape()[0]
	}
	fixed := Settings{Model: new(custom), Batch: &batch, MicroBatch: &batch, EvalEvery: new(0), SharpnessBatch: &batch}
	for _, f := range fields {
		given, only := f.in(s).Elem(), f.in(&fixed).Elem()
		foreign := only.IsValid() || f.Group == "Model" || f.Group == "Data" || f.Name == "tokens" || f.Name == "epochs"
		if foreign && given.IsValid() && !given.Equal(only) {
			return preset{}, usage.Errorf("the setting %s has no effect on a graph of your own: leave it out", f.Name)
		}
	}
	fixed.SharpnessBatch = nil // It is the batch, if there is a probe.
	if *s = s.Override(fixed); s.Steps == nil {
		return preset{}, usage.Errorf("a graph of your own has no default budget: set Steps")
	}
	precision := autograd.F32
	if g.Weights[0].Dtype() == tensor.Float64 {
		precision = autograd.F64
	}
	open := func(*opening) (task, error) { return &graphTask{graph: g, batch: batch}, nil }
	untuned := presets[0].tuning
	untuned.rates = nil
	return preset{name: custom, batch: batch, dtype: string(precision), open: open, tuning: untuned}, nil
}

func (g *Graph) check() error {
	switch {
	case g.Loss == nil || autograd.Shape(g.Loss.Shape()).Size() != 1:
		return fmt.Errorf("its Loss must be a node with one element")
	case len(g.Weights) == 0:
		return fmt.Errorf("it has no Weights to train")
	case (len(g.Inputs) == 0) != (g.Fill == nil):
		return fmt.Errorf("give both Inputs and Fill, or neither")
	}
	for i, node := range g.Inputs {
		if node == nil {
			return fmt.Errorf("its Inputs[%d] is nil", i)
		}
	}
	for i, node := range g.Weights {
		if node == nil || !node.IsVar() || node.Value() == nil {
			return fmt.Errorf("its Weights[%d] is not an input node with a value: make it with WithInit or WithValue", i)
		}
		if dtype := node.Dtype(); dtype != tensor.Float32 && dtype != tensor.Float64 {
			return fmt.Errorf("the weights %s hold %v, not float32 or float64", node.Name(), dtype)
		}
	}
	return nil
}

// graphTask is both the task and the model of a Graph.
type graphTask struct {
	graph  *Graph
	batch  int
	inputs []*tensor.Dense // in the nodes' types, which need not be the device's
}

func (t *graphTask) facts() facts {
	return facts{model: t, unit: "examples", itemsPerExample: 1, microBatch: t.batch, whole: true, sameBatch: t.graph.Fill == nil}
}

func (t *graphTask) Parameters() (parameters []autograd.Parameter) {
	for _, node := range t.graph.Weights {
		role, given := t.graph.Roles[node]
		if !given {
			longAxes := 0
			for _, extent := range node.Shape() {
				longAxes += count(extent > 1)
			}
			if role = autograd.Bias; longAxes >= 2 {
				role = autograd.Hidden
			}
		}
		parameters = append(parameters, autograd.Parameter{Name: node.Name(), Shape: autograd.Shape(node.Shape().Clone()), Role: role})
	}
	return parameters
}

// Initialize copies the node's value, whatever the seed.
func (t *graphTask) Initialize(p autograd.Parameter, _ uint64, dst *tensor.Dense) {
	for _, node := range t.graph.Weights {
		if node.Name() != p.Name {
			continue
		}
		value := node.Value()
		if dense, ok := value.(*tensor.Dense); ok {
			value = dense.Materialize()
		}
		switch stored := value.Data().(type) {
		case float32:
			copyTo(dst, stored)
		case float64:
			copyTo(dst, stored)
		case []float32:
			copyTo(dst, stored...)
		case []float64:
			copyTo(dst, stored...)
		}
	}
}

func copyTo[T float32 | float64](dst *tensor.Dense, values ...T) {
	wide := dst.Dtype() == tensor.Float64
	for i, x := range values {
		if wide {
			dst.SetF64(i, float64(x))
		} else {
			dst.SetF32(i, float32(x))
		}
	}
}

func (t *graphTask) Graph(int, bool) (*models.Graph, error) {
	graph := &models.Graph{Weights: map[string]*gorgonia.Node{}, Inputs: t.graph.Inputs, Loss: t.graph.Loss}
	for _, node := range t.graph.Weights {
		graph.Weights[node.Name()] = node
	}
	return graph, nil
}

func (t *graphTask) initialize(n *Network) error { return n.Initialize(0) }

func (t *graphTask) fill(step, _ int, inputs []*tensor.Dense) error {
	if t.graph.Fill == nil {
		return nil
	}
	if t.inputs == nil {
		for i, node := range t.graph.Inputs {
			host := inputs[i]
			if host.Dtype() != tensor.Int32 && host.Dtype() != node.Dtype() {
				host = tensor.New(tensor.Of(node.Dtype()), tensor.WithShape(host.Shape()...))
			}
			t.inputs = append(t.inputs, host)
		}
	}
	copy(inputs, t.inputs)
	return t.graph.Fill(step, inputs)
}

func (t *graphTask) sample(inputs []*tensor.Dense) error { return t.fill(0, 0, inputs) }

// handOver writes into the tensors that the nodes hold, so other graphs that share them see the result too.
func (t *graphTask) handOver(n *Network) error {
	for i, slot := range n.slots() {
		node := t.graph.Weights[i]
		dense, isDense := node.Value().(*tensor.Dense)
		inPlace := isDense && !dense.IsMaterializable() && !dense.IsScalar()
		if !inPlace {
			dense = new(buffer).tensor(node.Dtype(), slot.Shape...)
		}
		if err := n.Device.Read(n.Weights, slot.Offset, dense); err != nil {
			return err
		}
		var value any = dense
		if node.IsScalar() {
			value = dense.Get(0)
		}
		if err := gorgonia.Let(node, value); err != nil {
			return fmt.Errorf("storing the weights %s: %w", slot.Name, err)
		}
	}
	return nil
}

func (*graphTask) validate(context.Context, *Network, int, *Step) error   { return nil }
func (*graphTask) conclude(context.Context, *Network, *run.Summary) error { return nil }
func (*graphTask) Close() error                                           { return nil }
