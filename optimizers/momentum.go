package optimizers

import (
	"cmp"

	"thalweg/autograd"
)

// Momentum is the heavy ball (Polyak 1964, "Some Methods of Speeding Up the
// Convergence of Iteration Methods").
//
//	m = momentum m + g
//	w = w - rate m
type Momentum struct {
	Momentum    float64
	WeightDecay float64 // an L2 penalty
}

// Validate implements [Rule].
func (r Momentum) Validate() error {
	return cmp.Or(Fraction("momentum", r.Momentum), NonNegative("weight decay", r.WeightDecay))
}

// StabilityLimit implements [Bounded].
func (r Momentum) StabilityLimit() float64 { return 2 * (1 + r.Momentum) }

// Update implements [Rule].
func (r Momentum) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	g = group.WithDecay(g, w, r.WeightDecay)
	m := group.Accumulate("m", r.Momentum, g)
	return group.Descend(w, m)
}
