package models

import (
	"cmp"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// LogisticRegression is a linear classifier, with the tensors of a PyTorch
// module fc. For two classes it has one output, the log-odds of the second.
type LogisticRegression struct{ Features, Classes int }

// Validate reports a size that makes no model, as a usage error.
func (m LogisticRegression) Validate() error {
	return checkSizes(featureCount(m.Features), classCount(m.Classes))
}

// Parameters implements [Model].
func (m LogisticRegression) Parameters() []autograd.Parameter {
	if m.Classes == 2 {
		return denseParameters("fc", autograd.Outer, m.Features, 1)
	}
	return denseParameters("fc", autograd.Outer, m.Features, m.Classes)
}

// Initialize implements [Model] with PyTorch's defaults.
func (m LogisticRegression) Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense) {
	fillLikePyTorch(dst, m.Features, seed, p.Name)
}

// Graph implements [Model]. Its inputs are rows [batch, features] and labels,
// Int32 [batch]. It has a logit for every class: of two, the first is 0.
func (m LogisticRegression) Graph(batch int, _ bool) (*Graph, error) {
	if err := cmp.Or(m.Validate(), checkBatch(batch)); err != nil {
		return nil, err
	}
	net := newNetwork(m)
	rows := net.Input("rows", autograd.Float, batch, m.Features)
	logits := net.dense("fc", rows)
	if m.Classes == 2 {
		logits = net.Define("both logits", func(in []*autograd.Value) *autograd.Value { return in[0].Pad(1, 1, 0, 0) }, logits)
	}
	return net.classify(rows, logits, batch)
}
