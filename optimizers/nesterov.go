package optimizers

import "thalweg/autograd"

// Nesterov is the accelerated gradient (Nesterov 1983) in the form of Sutskever
// et al. 2013, "On the Importance of Initialization and Momentum in Deep
// Learning". The stored weights are the look-ahead point.
//
//	m = momentum m + g
//	w = w - rate (g + momentum m)
type Nesterov struct {
	Momentum    float64
	WeightDecay float64 // an L2 penalty
}

// Validate implements [Rule].
func (r Nesterov) Validate() error { return Momentum(r).Validate() }

// StabilityLimit implements [Bounded].
func (r Nesterov) StabilityLimit() float64 { return 2 * (1 + r.Momentum) / (1 + 2*r.Momentum) }

// Update implements [Rule].
func (r Nesterov) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	g = group.WithDecay(g, w, r.WeightDecay)
	m := group.Accumulate("m", r.Momentum, g)
	return group.Descend(w, g.Add(m.Scale(r.Momentum)))
}
