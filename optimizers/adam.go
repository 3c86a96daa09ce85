package optimizers

import (
	"cmp"

	"thalweg/autograd"
)

// Adam is algorithm 1 of Kingma and Ba 2015, "Adam: A Method for Stochastic
// Optimization".
//
//	m = beta1 m + (1 - beta1) g
//	v = beta2 v + (1 - beta2) g²
//	m̂ = m / (1 - beta1^t)
//	v̂ = v / (1 - beta2^t)
//	w = w - rate m̂ / (sqrt(v̂) + eps)
type Adam struct {
	Beta1, Beta2, Eps float64
	WeightDecay       float64 // an L2 penalty; [AdamW] decouples it
	Uncorrected       bool    // m̂ = m and v̂ = v, as in most proofs
}

// Validate implements [Rule].
func (r Adam) Validate() error {
	return cmp.Or(Fraction("beta1", r.Beta1), Fraction("beta2", r.Beta2),
		NonNegative("eps", r.Eps), NonNegative("weight decay", r.WeightDecay))
}

// StabilityLimit implements [Bounded]: a heavy ball whose gradient counts 1 - beta1.
func (r Adam) StabilityLimit() float64 { return 2 * (1 + r.Beta1) / (1 - r.Beta1) }

// Update implements [Rule].
func (r Adam) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	m, v := r.moments(group, group.WithDecay(g, w, r.WeightDecay))
	return group.Descend(w, r.direction(group, m, v))
}

func (r Adam) moments(group *Group, g *autograd.Value) (m, v *autograd.Value) {
	m = group.Average("m", r.Beta1, g)
	v = group.Average("v", r.Beta2, g.Square())
	return m, v
}

func (r Adam) direction(group *Group, m, v *autograd.Value) *autograd.Value {
	if r.Uncorrected {
		return group.Precondition(m, v, r.Eps)
	}
	mHat := group.Unbias(m, r.Beta1)
	vHat := group.Unbias(v, r.Beta2)
	return group.Precondition(mHat, vHat, r.Eps)
}
