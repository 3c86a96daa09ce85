package optimizers

import (
	"cmp"

	"thalweg/autograd"
)

// AdaGrad is the diagonal method of Duchi, Hazan and Singer 2011, "Adaptive
// Subgradient Methods for Online Learning and Stochastic Optimization".
//
//	v = v + g²
//	w = w - rate g / (sqrt(v) + eps)
type AdaGrad struct {
	Eps         float64
	WeightDecay float64 // an L2 penalty
}

// Validate implements [Rule].
func (r AdaGrad) Validate() error {
	return cmp.Or(NonNegative("eps", r.Eps), NonNegative("weight decay", r.WeightDecay))
}

// StabilityLimit implements [Bounded].
func (AdaGrad) StabilityLimit() float64 { return 2 }

// Update implements [Rule].
func (r AdaGrad) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	g = group.WithDecay(g, w, r.WeightDecay)
	v := group.State("v", g.Square().Add)
	return group.Descend(w, group.Precondition(g, v, r.Eps))
}
