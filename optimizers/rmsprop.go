package optimizers

import (
	"cmp"

	"thalweg/autograd"
)

// RMSProp is from lecture 6.5 of Tieleman and Hinton 2012. Centering and momentum
// are from Graves 2013, "Generating Sequences With Recurrent Neural Networks".
//
//	v = beta2 v + (1 - beta2) g²
//	m = momentum m + g / (sqrt(v) + eps)
//	w = w - rate m
type RMSProp struct {
	Beta2, Eps, Momentum float64
	Centered             bool    // divide by the deviation of g, not its root mean square
	WeightDecay          float64 // an L2 penalty
}

// Validate implements [Rule].
func (r RMSProp) Validate() error {
	return cmp.Or(Fraction("beta2", r.Beta2), NonNegative("eps", r.Eps),
		Fraction("momentum", r.Momentum), NonNegative("weight decay", r.WeightDecay))
}

// StabilityLimit implements [Bounded]: the heavy ball's.
func (r RMSProp) StabilityLimit() float64 { return Momentum{Momentum: r.Momentum}.StabilityLimit() }

// Update implements [Rule].
func (r RMSProp) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	g = group.WithDecay(g, w, r.WeightDecay)
	v := group.Average("v", r.Beta2, g.Square())
	if r.Centered {
		// Under a steady gradient, rounding can take the variance below zero.
		v = v.Sub(group.Average("mean", r.Beta2, g).Square()).ReLU()
	}
	direction := group.Precondition(g, v, r.Eps)
	if r.Momentum > 0 {
		direction = group.Accumulate("m", r.Momentum, direction)
	}
	return group.Descend(w, direction)
}
