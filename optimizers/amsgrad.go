package optimizers

import "thalweg/autograd"

// AMSGrad is [Adam] with the largest v so far in the place of v (Reddi, Kale and
// Kumar 2018, "On the Convergence of Adam and Beyond"). As in PyTorch, the bias
// correction comes after the maximum.
//
//	vmax = max(vmax, v)
type AMSGrad struct {
	Beta1, Beta2, Eps float64
	WeightDecay       float64 // an L2 penalty
	Uncorrected       bool    // no bias correction, as in the paper
}

// Validate implements [Rule].
func (r AMSGrad) Validate() error { return Adam(r).Validate() }

// StabilityLimit implements [Bounded].
func (r AMSGrad) StabilityLimit() float64 { return Adam(r).StabilityLimit() }

// Update implements [Rule].
func (r AMSGrad) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	m, v := Adam(r).moments(group, group.WithDecay(g, w, r.WeightDecay))
	return group.Descend(w, Adam(r).direction(group, m, largestSoFar(group, v)))
}

func largestSoFar(group *Group, v *autograd.Value) *autograd.Value { return group.State("vmax", v.Max) }
