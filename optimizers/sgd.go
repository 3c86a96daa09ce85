package optimizers

import "thalweg/autograd"

// SGD is stochastic gradient descent (Robbins and Monro 1951, "A Stochastic
// Approximation Method").
//
//	w = w - rate g
type SGD struct {
	WeightDecay float64 // an L2 penalty
}

// Validate implements [Rule].
func (r SGD) Validate() error { return NonNegative("weight decay", r.WeightDecay) }

// StabilityLimit implements [Bounded].
func (SGD) StabilityLimit() float64 { return 2 }

// Update implements [Rule].
func (r SGD) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	return group.Descend(w, group.WithDecay(g, w, r.WeightDecay))
}
