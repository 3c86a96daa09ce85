package lifted

import (
	"thalweg/autograd"
	"thalweg/autograd/named"
)

// problem is a network and a batch. Activations are one value [hidden layers, batch, width].
type problem struct {
	Network
	x      *autograd.Value // [1, batch, features]
	labels *autograd.Value
	batch  int
}

// inputs is what each stack reads.
func (p problem) inputs(a *autograd.Value) []*autograd.Value {
	hidden := p.Model.Layers
	if hidden == 1 {
		return []*autograd.Value{p.x, a}
	}
	return []*autograd.Value{p.x, a.Slice(0, 0, hidden-1), a.Slice(0, hidden-1, hidden)}
}

// outputs is what each stack but the last should give.
func (p problem) outputs(a *autograd.Value) []*autograd.Value {
	if p.Model.Layers == 1 {
		return []*autograd.Value{a}
	}
	return []*autograd.Value{a.Slice(0, 0, 1), a.Slice(0, 1, p.Model.Layers)}
}

// affine applies every layer to the activations below it, all at once.
func (p problem) affine(w []stack, a *autograd.Value) (hidden, logits *autograd.Value) {
	var all []*autograd.Value
	for i, x := range p.inputs(a) {
		all = append(all, w[i].affine(x))
	}
	return autograd.Join(0, all[:len(all)-1]...), last(all)
}

// gaps is the constraints h = a - f(a, w), and the logits of the top activations.
func (p problem) gaps(w []stack, a *autograd.Value) (h, logits *autograd.Value) {
	z, logits := p.affine(w, a)
	return a.Sub(p.activate(z)), logits
}

func (p problem) meanLoss(logits *autograd.Value) *autograd.Value {
	return p.loss(logits).Scale(1 / float64(p.batch))
}

// loss is summed, so that an example's activations move alike in any batch.
func (p problem) loss(logits *autograd.Value) *autograd.Value {
	return named.CrossEntropy(logits.Reshape(p.batch, p.Model.Classes), p.labels).SumAll()
}

// lossCurvature bounds the second derivative of the cross-entropy by the logits.
const lossCurvature = 0.5

// stiffness is the curvature of loss + rho/2 |h|² by each layer's activations,
// [hidden layers, 1, 1]. Steps of its inverse stay stable as the weights grow.
// The layer above the top activations has the curvature top by its outputs.
func (p problem) stiffness(rho, top float64) *autograd.Value {
	var above []*autograd.Value
	w := p.stacks(p.Weights.Value())
	for _, middle := range w[1 : len(w)-1] {
		above = append(above, middle.gain().Scale(rho))
	}
	return autograd.Join(0, append(above, last(w).gain().Scale(top))...).Shift(rho)
}

func halfSquare(x *autograd.Value) *autograd.Value { return x.Square().SumAll().Scale(0.5) }

func rootMeanSquare(x *autograd.Value) *autograd.Value { return x.Square().MeanAll().Sqrt() }
