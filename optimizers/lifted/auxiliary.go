package lifted

import (
	"math"

	"thalweg/autograd"
)

// penaltyRise is the factor by which Auxiliary's penalty grows over a run.
const penaltyRise = 10

// auxiliary is the method of auxiliary coordinates (Carreira-Perpiñán and Wang 2014).
func (t *Trainer) auxiliary() formulas {
	hidden, logits := t.forward(t.x, 0)
	rho := t.progress().Scale(math.Log(penaltyRise)).Exp().Scale(t.settings.Penalty)

	// The a-step is a problem for each example.
	a := autograd.Join(0, hidden...).Detach()
	h, top := t.gaps(t.stacks(t.Weights.Value()), a)
	penalty := func(h *autograd.Value) *autograd.Value { return halfSquare(h).Mul(rho) }
	change := leastSquares{x: []*autograd.Value{a}, terms: []term{{h, penalty}, {top, t.loss}}, within: []int{0, 2}}.solve(t.settings.Inner)
	a = a.Add(change[0]).Detach()

	// The w-step is a problem for each layer.
	w, inputs := t.stacks(t.Weights.Value()), t.inputs(a)
	var changes []stack
	var gaps []*autograd.Value
	for i, target := range t.outputs(a) {
		gaps = append(gaps, target.Sub(t.activate(w[i].affine(inputs[i]))))
		changes = append(changes, t.fit(w[i], term{gaps[i], halfSquare}))
	}
	changes = append(changes, t.fit(last(w), term{last(w).affine(last(inputs)), t.loss}))
	return formulas{logits, rootMeanSquare(autograd.Join(0, gaps...)), t.towards(changes)}
}
