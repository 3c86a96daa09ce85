package models

import (
	"gorgonia.org/gorgonia"

	"thalweg/autograd"
	"thalweg/autograd/layers"
	"thalweg/internal/usage"
)

// network is a model's graph under construction.
type network struct {
	*layers.Builder
	weights map[string]*gorgonia.Node
}

func newNetwork(m Model) *network {
	net := &network{layers.NewBuilder(gorgonia.NewGraph()), map[string]*gorgonia.Node{}}
	for _, p := range m.Parameters() {
		net.weights[p.Name] = net.Input(p.Name, autograd.Float, p.Shape...)
	}
	return net
}

// denseParameters are those of PyTorch's Linear.
func denseParameters(name string, role autograd.Role, in, out int) []autograd.Parameter {
	return []autograd.Parameter{
		{Name: name + ".weight", Shape: autograd.Shape{out, in}, Role: role},
		{Name: name + ".bias", Shape: autograd.Shape{out}, Role: autograd.Bias},
	}
}

func (n *network) dense(name string, x *gorgonia.Node) *gorgonia.Node {
	return n.Dense(x, n.weights[name+".weight"], n.weights[name+".bias"])
}

// classify ends a classifier, whose inputs are then x and the labels, Int32
// [batch]. A negative label counts as 0 in the mean loss.
func (n *network) classify(x, logits *gorgonia.Node, batch int) (*Graph, error) {
	labels := n.Input("labels", autograd.Int, batch)
	loss := n.CrossEntropy(logits, labels)
	if err := n.Err(); err != nil {
		return nil, err
	}
	return &Graph{Weights: n.weights, Inputs: []*gorgonia.Node{x, labels}, Loss: loss, Logits: logits}, nil
}

// size is one of a model's sizes. Its limits keep every product of sizes far
// from overflow, and every index exact in a float32.
type size struct {
	name             string
	value, low, high int
}

func checkSizes(sizes ...size) error {
	for _, s := range sizes {
		if s.value < s.low || s.value > s.high {
			return usage.Errorf("%s is %d, and must be from %d to %d", s.name, s.value, s.low, s.high)
		}
	}
	return nil
}

func checkBatch(batch int) error {
	if batch < 1 {
		return usage.Errorf("batch is %d, and must be at least 1", batch)
	}
	return nil
}

func featureCount(n int) size { return size{"the number of features", n, 1, 1 << 24} }
func classCount(n int) size   { return size{"the number of classes", n, 2, 1 << 22} }
