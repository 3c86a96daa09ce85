package models

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// GCN classifies the nodes of one graph by graph convolutions (Kipf and Welling,
// 2017): Layers hidden ones of Width ReLUs, and one for the logits. Each is
// Â x W' + b, with the tensors of PyTorch's Linear under the names conv1, conv2 and so on.
type GCN struct {
	Features, Layers, Width, Classes int

	// Adjacency is Â, and Smoothed is Â times the features, [nodes, Features],
	// which no step needs to compute again: see [Adjacency.Smooth]. Only Graph reads them.
	Adjacency *Adjacency
	Smoothed  []float64
}

func (m GCN) mlp() MLP { return MLP{m.Features, m.Layers, m.Width, m.Classes} }

// Validate reports a size that makes no model, as a usage error.
func (m GCN) Validate() error { return m.mlp().Validate() }

func gcnName(layer int) string { return fmt.Sprint("conv", layer+1) }

// Parameters implements [Model].
func (m GCN) Parameters() []autograd.Parameter {
	all := m.mlp().Parameters()
	for i := range all {
		all[i].Name = strings.Replace(all[i].Name, "fc", "conv", 1)
	}
	return all
}

// Initialize implements [Model] with PyTorch's defaults for Linear.
func (m GCN) Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense) {
	p.Name = strings.Replace(p.Name, "conv", "fc", 1)
	m.mlp().Initialize(p, seed, dst)
}

// Graph implements [Model]. Its inputs are nodes and their labels, each Int32
// [batch]. Whatever the batch, a pass goes over the whole graph.
func (m GCN) Graph(batch int, _ bool) (*Graph, error) {
	if err := cmp.Or(m.Validate(), checkBatch(batch)); err != nil {
		return nil, err
	}
	if m.Adjacency == nil || len(m.Smoothed) != m.Adjacency.Nodes()*m.Features {
		return nil, errors.New("a GCN needs an Adjacency, and a row of Smoothed for each node")
	}
	net := newNetwork(m)
	convolve := func(layer int, formula func(in []*autograd.Value) *autograd.Value, x ...*gorgonia.Node) *gorgonia.Node {
		name := gcnName(layer)
		return net.Add(net.Define("graph convolution", formula, append(x, net.weights[name+".weight"])...), net.weights[name+".bias"])
	}
	x := convolve(0, func(in []*autograd.Value) *autograd.Value {
		return autograd.NewTable(autograd.Float, m.Smoothed, m.Adjacency.Nodes(), m.Features).MatMul(in[0].T())
	})
	for layer := range m.Layers {
		x = convolve(layer+1, func(in []*autograd.Value) *autograd.Value { return m.Adjacency.Times(in[0].MatMul(in[1].T())) }, net.ReLU(x))
	}
	nodes := net.Input("nodes", autograd.Int, batch)
	return net.classify(nodes, net.Embedding(x, nodes), batch)
}
