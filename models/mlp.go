package models

import (
	"cmp"
	"fmt"
	"strings"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// MLP classifies rows of numbers, through Layers hidden layers of Width ReLUs.
// Its tensors have the names and shapes of PyTorch modules fc1, fc2 and so on,
// of which the last gives the logits.
type MLP struct{ Features, Layers, Width, Classes int }

// Validate reports a size that makes no model, as a usage error.
func (m MLP) Validate() error {
	return checkSizes(featureCount(m.Features), size{"layers", m.Layers, 1, 1 << 10}, size{"width", m.Width, 1, 1 << 16}, classCount(m.Classes))
}

func mlpName(layer int) string { return fmt.Sprint("fc", layer+1) }

// Parameters implements [Model].
func (m MLP) Parameters() (all []autograd.Parameter) {
	in := m.Features
	for layer := range m.Layers {
		all, in = append(all, denseParameters(mlpName(layer), autograd.Hidden, in, m.Width)...), m.Width
	}
	return append(all, denseParameters(mlpName(m.Layers), autograd.Outer, in, m.Classes)...)
}

// Initialize implements [Model] with PyTorch's defaults.
func (m MLP) Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense) {
	inputs := m.Width
	if strings.HasPrefix(p.Name, mlpName(0)+".") {
		inputs = m.Features
	}
	fillLikePyTorch(dst, inputs, seed, p.Name)
}

// Graph implements [Model]. Its inputs are rows [batch, features] and labels, Int32 [batch].
func (m MLP) Graph(batch int, _ bool) (*Graph, error) {
	if err := cmp.Or(m.Validate(), checkBatch(batch)); err != nil {
		return nil, err
	}
	net := newNetwork(m)
	rows := net.Input("rows", autograd.Float, batch, m.Features)
	x := rows
	for layer := range m.Layers {
		x = net.ReLU(net.dense(mlpName(layer), x))
	}
	return net.classify(rows, net.dense(mlpName(m.Layers), x), batch)
}
