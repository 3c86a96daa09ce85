package models

import (
	"cmp"
	"math"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// TanhNet is tanh(x w1) w2, with Width hidden units and no biases. Its loss is
// half the mean squared error.
type TanhNet struct{ Features, Width int }

// Validate reports a size that makes no model, as a usage error.
func (m TanhNet) Validate() error {
	return checkSizes(featureCount(m.Features), size{"width", m.Width, 1, 1 << 16})
}

// Parameters implements [Model].
func (m TanhNet) Parameters() []autograd.Parameter {
	return []autograd.Parameter{
		{Name: "w1", Shape: autograd.Shape{m.Features, m.Width}, Role: autograd.Hidden},
		{Name: "w2", Shape: autograd.Shape{m.Width, 1}, Role: autograd.Outer},
	}
}

// Initialize implements [Model]. Weights are normal, with variance 1 over their layer's inputs.
func (TanhNet) Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense) {
	fillNormal(dst, 0, 1/math.Sqrt(float64(p.Shape[0])), seed, p.Name)
}

// Graph implements [Model]. Its inputs are rows [batch, features] and targets [batch].
func (m TanhNet) Graph(batch int, _ bool) (*Graph, error) {
	if err := cmp.Or(m.Validate(), checkBatch(batch)); err != nil {
		return nil, err
	}
	net := newNetwork(m)
	rows, targets := net.Input("rows", autograd.Float, batch, m.Features), net.Input("targets", autograd.Float, batch)
	predictions := net.Define("tanh network", func(in []*autograd.Value) *autograd.Value {
		// With one output, the second layer is a weighted sum, which fuses with the tanh.
		return in[0].MatMul(in[1]).Tanh().Mul(in[2].Reshape(1, m.Width)).Sum(1)
	}, rows, net.weights["w1"], net.weights["w2"])
	loss := net.Define("half squared error", func(in []*autograd.Value) *autograd.Value {
		return in[0].Sub(in[1].Reshape(batch, 1)).Square().MeanAll().Scale(0.5)
	}, predictions, targets)
	if err := net.Err(); err != nil {
		return nil, err
	}
	return &Graph{Weights: net.weights, Inputs: []*gorgonia.Node{rows, targets}, Loss: loss}, nil
}
