package optimizers

import "thalweg/autograd"

// AdamW is [Adam] with a weight decay that bypasses the moments (Loshchilov and
// Hutter 2019, "Decoupled Weight Decay Regularization").
//
//	w = w - rate (m̂ / (sqrt(v̂) + eps) + decay w)
type AdamW struct {
	Beta1, Beta2, Eps float64
	WeightDecay       float64
	AMSGrad           bool // use the largest v so far
}

func (r AdamW) adam() Adam {
	return Adam{Beta1: r.Beta1, Beta2: r.Beta2, Eps: r.Eps, WeightDecay: r.WeightDecay}
}

// Validate implements [Rule].
func (r AdamW) Validate() error { return r.adam().Validate() }

// StabilityLimit implements [Bounded].
func (r AdamW) StabilityLimit() float64 { return r.adam().StabilityLimit() }

// Update implements [Rule].
func (r AdamW) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	m, v := r.adam().moments(group, g)
	if r.AMSGrad {
		v = largestSoFar(group, v)
	}
	return group.Descend(w, group.WithDecay(r.adam().direction(group, m, v), w, r.WeightDecay))
}
