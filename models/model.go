package models

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// Model is a network without its weights.
type Model interface {
	// Parameters lists the tensors of weights. A tied one appears once.
	Parameters() []autograd.Parameter
	// Initialize fills dst, a float32 or float64 tensor of the parameter's size.
	// The result depends on the seed and the parameter's name only. It is safe
	// to call concurrently.
	Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense)
	// Graph builds the network for a batch size. Unless training, nothing in it is random.
	Graph(batch int, training bool) (*Graph, error)
}

// Stateful is a model that also keeps running statistics, as batch norm does.
// Its examples affect each other in training, so a batch cannot be split.
type Stateful interface {
	Model
	// State lists the statistics. They lie end to end in one vector, in this order.
	State() []Statistic
}

// Statistic is a running average of something that training batches measure.
type Statistic struct {
	Name    string
	Size    int
	Initial float64
}

// StatisticShare is the weight of a step's measurement in a running average, as in PyTorch.
const StatisticShare = 0.1

// Graph names the nodes of a model's Gorgonia graph that training needs.
type Graph struct {
	// Weights has an input node for each parameter, by name.
	Weights map[string]*gorgonia.Node
	// Inputs are what a batch fills. Their first axis is the example.
	Inputs []*gorgonia.Node
	// Keys, Int32 [batch], takes a random key below 2^autograd.HashBits for each
	// example. It is nil if nothing is random.
	Keys *gorgonia.Node
	// Loss is a scalar: the mean over the batch.
	Loss *gorgonia.Node
	// Logits has a row of scores for each prediction. It may be nil.
	Logits *gorgonia.Node
	// A [Stateful] model measures its statistics in training, and otherwise reads
	// their running averages from the input State. Each is one vector, or nil.
	Measured, State *gorgonia.Node
}

// Lowered is a [Graph] in primitives.
type Lowered struct {
	// Weights are the values to differentiate by, in the order of the layout's slots.
	Weights                []*autograd.Value
	Inputs                 []*autograd.Variable
	Keys                   *autograd.Variable
	Loss, Logits, Measured *autograd.Value
}

// Lower binds the weights to their slots in a flat vector, and declares a
// variable for each input.
func (g *Graph) Lower(layout *autograd.Layout, weights *autograd.Value) (*Lowered, error) {
	return g.LowerWithState(layout, weights, nil)
}

// LowerWithState is [Graph.Lower] for a graph that may read running statistics.
func (g *Graph) LowerWithState(layout *autograd.Layout, weights, state *autograd.Value) (*Lowered, error) {
	bound, slots, err := bindWeights(g.Weights, layout, weights)
	if err != nil {
		return nil, err
	}
	if g.State != nil {
		bound[g.State] = state
	}
	lowered := &Lowered{Weights: slots}
	for _, input := range g.Inputs {
		lowered.Inputs = append(lowered.Inputs, bound.declare(input))
	}
	var keys *autograd.Value
	if g.Keys != nil {
		lowered.Keys = bound.declare(g.Keys)
		keys = lowered.Keys.Value()
	}
	outputs, results := []*gorgonia.Node{g.Loss}, []**autograd.Value{&lowered.Loss}
	if g.Logits != nil {
		outputs, results = append(outputs, g.Logits), append(results, &lowered.Logits)
	}
	if g.Measured != nil {
		outputs, results = append(outputs, g.Measured), append(results, &lowered.Measured)
	}
	values, err := autograd.LowerWithKeys(keys, bound, outputs...)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		*result = values[i]
	}
	return lowered, nil
}

// bindings gives input nodes their values.
type bindings map[*gorgonia.Node]*autograd.Value

// bindWeights also returns the values in the order of the slots.
func bindWeights(nodes map[string]*gorgonia.Node, layout *autograd.Layout, flat *autograd.Value) (bindings, []*autograd.Value, error) {
	if len(nodes) != len(layout.Slots()) {
		return nil, nil, fmt.Errorf("the graph has %d tensors of weights, and the layout has %d", len(nodes), len(layout.Slots()))
	}
	bound := bindings{}
	var values []*autograd.Value
	for _, slot := range layout.Slots() {
		node := nodes[slot.Name]
		if node == nil {
			return nil, nil, fmt.Errorf("the graph has no weights named %q", slot.Name)
		}
		if bound[node] != nil {
			return nil, nil, fmt.Errorf("the weights %q are one node with other weights: give each node its own name", slot.Name)
		}
		bound[node] = slot.In(flat)
		values = append(values, bound[node])
	}
	return bound, values, nil
}

// declare binds a node to a new variable.
func (b bindings) declare(node *gorgonia.Node) *autograd.Variable {
	variable := autograd.VariableFor(node)
	b[node] = variable.Value()
	return variable
}
